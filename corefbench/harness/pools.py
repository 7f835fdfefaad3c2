"""Where dialogues are answered side by side: in threads, in processes or on a Dask cluster."""

import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from corefbench.credentials import public_setting
from corefbench.errors import CorefbenchError, argument, warn
from corefbench.harness.loop import Answered, Loop
from corefbench.harness.workers import answer
from corefbench.schema import Dialogue
from corefbench.systems.faults import SystemFault

_GRACE_SECONDS = 1.0
"""For turns under way at a stop. Python may abort if it exits while a thread is in native code."""
_MAX_DEATHS = 3
"""Of workers in a row, with no dialogue finished between them."""
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
_DIED = "workers died again and again, as when the system crashes or runs out of memory."
_LOST = "the connection to the Dask scheduler was lost."


class Pool(NamedTuple):
    submit: Callable[[Dialogue], Future[Answered]]
    """A future that fails with `BrokenExecutor` is to be submitted again."""
    size: Callable[[], int]
    check: Callable[[], object] = lambda: None
    """Raises if a dialogue is overdue."""


@contextmanager
def threads(loops: Sequence[Loop]) -> Iterator[Pool]:
    """Daemons, unlike a ThreadPoolExecutor's: a system that hangs must not keep Python alive."""
    jobs: queue.SimpleQueue[tuple[Dialogue, Future[Answered]] | None] = queue.SimpleQueue()
    cancelled = threading.Event()

    def submit(dialogue: Dialogue) -> Future[Answered]:
        future: Future[Answered] = Future()
        jobs.put((dialogue, future))
        return future

    def serve(loop: Loop) -> None:
        loop.cancelled = cancelled
        for dialogue, future in iter(jobs.get, None):
            try:
                future.set_result(loop.answer(dialogue))
            except BaseException as error:
                future.set_exception(error)
                return

    def check() -> None:
        for loop in loops:
            loop.raise_if_overdue()

    started = [threading.Thread(target=serve, args=[loop], daemon=True) for loop in loops]
    for thread in started:
        thread.start()
    try:
        yield Pool(submit, lambda: len(loops), check)
    finally:
        cancelled.set()
        for _ in started:
            jobs.put(None)
        end = time.monotonic() + _GRACE_SECONDS
        for thread in started:
            thread.join(max(end - time.monotonic(), 0))


@contextmanager
def processes(job: bytes, count: int) -> Iterator[Pool]:
    """Unlike those of the standard library, loky's workers do not run the caller's script again."""
    from loky import ProcessPoolExecutor

    def start() -> Any:
        env = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
        return ProcessPoolExecutor(count, initializer=_begin, initargs=[os.getpid()], env=env)

    executor, deaths = start(), 0

    def note(future: Future[Answered]) -> None:
        nonlocal deaths
        if not (future.cancelled() or future.exception()):
            deaths = 0

    def submit(dialogue: Dialogue) -> Future[Answered]:
        nonlocal executor, deaths
        while deaths < _MAX_DEATHS:
            with suppress(BrokenExecutor):
                future: Future[Answered] = executor.submit(answer, job, dialogue)
                future.add_done_callback(note)
                return future
            executor.shutdown(kill_workers=True)
            executor, deaths = start(), deaths + 1
        raise SystemFault(f"at or soon after the dialogue {dialogue.dialogue_id}, {_DIED}")

    try:
        yield Pool(submit, lambda: count)
    finally:
        executor.shutdown(kill_workers=True)


def _begin(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    os.dup2(2, 1)  # Prints must not land in results.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    if os.name == "posix":  # Or a job that was killed would leave them waiting.
        threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def cluster(job: bytes, address: str) -> Iterator[Pool]:
    """Dask itself gives the dialogues of a worker that died to another."""
    if not find_spec("distributed"):
        raise CorefbenchError(
            f"{argument('cluster')} needs Dask. Install corefbench with its `cluster` extra: "
            "pip install '.[cluster]' in a clone."
        )
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CorefbenchError(
            f"cannot reach a Dask scheduler at {public_setting(address)}: {error}"
        ) from None

    @lru_cache(maxsize=1)
    def size(_: float) -> int:
        return int(sum(client.nthreads().values()))

    executor = client.get_executor(pure=False)
    try:
        if not size(0):
            warn(f"the cluster at {public_setting(address)} has no worker yet. Waiting for one.")
        yield Pool(
            lambda dialogue: executor.submit(answer, job, dialogue),
            lambda: max(size(time.monotonic() // _RECOUNT_SECONDS), 1),
            lambda: _check_connection(client),
        )
    except distributed.KilledWorker:
        raise SystemFault(f"on one dialogue, {_DIED}") from None
    except (CancelledError, distributed.comm.core.CommClosedError):
        raise CorefbenchError(_LOST) from None
    finally:
        client.close()


def _check_connection(client: Any) -> None:
    if client.status == "closed":
        raise CorefbenchError(_LOST)
