"""Keeps several dialogues under way, each at its own pace, with a thread for each worker."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Generic, TypeVar

from corefbench.systems.calls import Watch

Worker = TypeVar("Worker")
Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 4
"""Items taken for each worker, so that in order one long dialogue does not leave the rest idle."""
_WATCH_SECONDS = 0.05
_GRACE_SECONDS = 1.0
"""For turns under way at a stop. Python may abort if it exits while a thread is in native code."""


def schedule(
    work: Callable[[Worker, Item], Result],
    items: Iterable[Item],
    workers: Sequence[Worker],
    *,
    in_order: bool = False,
) -> Generator[Result, None, None]:
    """Yield `work(worker, item)` for each item, as it is finished or else `in_order`.

    `items` is read in the caller's thread, at most four for each worker ahead of the results. The
    first error ends all, as does closing the generator. `work` must reach a system through `call`,
    which is how a timeout or a stop gets through to its thread. One worker needs no thread.

    >>> list(schedule(lambda worker, n: n * n, range(5), ["a", "b"], in_order=True))
    [0, 1, 4, 9, 16]
    """
    if len(workers) == 1:
        yield from (work(workers[0], item) for item in items)
        return
    numbered = enumerate(items)
    ready: dict[int, Result] = {}
    taken = given = 0
    threads = _Threads(work, workers)
    try:
        while True:
            for job in islice(numbered, _AHEAD * len(workers) - (taken - given)):
                threads.jobs.put(job)
                taken += 1
            if taken == given:
                return
            number, result = threads.next_result()
            ready[number if in_order else given] = result
            while given in ready:
                yield ready.pop(given)
                given += 1
    finally:
        threads.stop()


class _Threads(Generic[Worker, Item, Result]):
    """Daemons, unlike an executor's, so that a system that hangs cannot keep the process alive."""

    def __init__(self, work: Callable[[Worker, Item], Result], workers: Sequence[Worker]) -> None:
        self.work = work
        self.jobs: queue.SimpleQueue[tuple[int, Item] | None] = queue.SimpleQueue()
        self.results: queue.SimpleQueue[tuple[int, Result] | BaseException] = queue.SimpleQueue()
        self.stopped = threading.Event()
        self.watches = [Watch(self.stopped) for _ in workers]
        self.threads = [
            threading.Thread(target=self._serve, args=pair, daemon=True)
            for pair in zip(workers, self.watches, strict=True)
        ]
        for thread in self.threads:
            thread.start()

    def next_result(self) -> tuple[int, Result]:
        while True:
            outcome = None
            if self.results.empty():  # What is finished comes before a timeout.
                for watch in self.watches:
                    watch.raise_if_overdue()
            with suppress(queue.Empty):
                outcome = self.results.get(timeout=_WATCH_SECONDS)
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome is not None:
                return outcome

    def stop(self) -> None:
        self.stopped.set()
        for _ in self.threads:
            self.jobs.put(None)
        end = time.monotonic() + _GRACE_SECONDS
        for thread in self.threads:
            thread.join(max(end - time.monotonic(), 0))

    def _serve(self, worker: Worker, watch: Watch) -> None:
        watch.begin()
        try:
            while (job := self.jobs.get()) and not self.stopped.is_set():
                number, item = job
                self.results.put((number, self.work(worker, item)))
        except BaseException as error:
            self.results.put(error)
