"""The one executor: takes a system through many dialogues, in turn, in batches or in threads."""

import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import islice

from corefbench.errors import counted
from corefbench.harness.loop import Answered, Loop, Plan
from corefbench.loaders.overlap import without_shared
from corefbench.schema import Dialogue, Gold
from corefbench.systems.faults import faults_at
from corefbench.systems.loading import load_system
from corefbench.systems.protocols import for_corpus, is_english_only
from corefbench.systems.sharing import running
from corefbench.systems.spec import spec_of
from corefbench.terminal import progress_bar

Submit = Callable[[Dialogue], Future[Answered]]
"""All that is needed of a pool: the `submit` of any `concurrent.futures` executor will do."""

_AHEAD = 4
"""Dialogues taken for each worker, so that in order one long one does not leave the rest idle."""
_WATCH_SECONDS = 0.05
_GRACE_SECONDS = 1.0
"""For turns under way at a stop. Python may abort if it exits while a thread is in native code."""


class Executor:
    """Loads what `find_system` gave, and tells it of `corpus`, whose dialogues it is not shown."""

    def __init__(self, system: object, plan: Plan, corpus: Gold, *, progress: bool) -> None:
        declared = {
            "spans": corpus.spans,
            "language": corpus.language,
            "given_plurals": plan.gives_plurals(corpus.dialogues),
            "leave_out": lambda dialogues: without_shared(dialogues, corpus.dialogues),
        }

        def adapted(loaded: object) -> object:
            with faults_at(corpus.label), redirect_stdout(sys.stderr):
                return for_corpus(loaded, corpus.corpus, corpus.scheme, **declared)

        spec = spec_of(system)
        loaded = load_system(spec) if system is spec else system
        self.plan, self.progress = plan, progress
        self.spec = spec.loaded_as(loaded)
        self._system = adapted(loaded)
        self._reload = (lambda: adapted(load_system(spec))) if system is spec else None
        self.is_english_only = is_english_only(self._system)
        self.is_online = Loop(self._system, plan).is_online

    def answer(
        self, dialogues: Iterable[Dialogue], title: str = ""
    ) -> Generator[Answered, None, None]:
        """Yield each dialogue with its rows. The first error ends all, as does closing this.

        Those of a list come as they are finished. Any other iterable is read as the work goes on,
        and keeps its order. `title` is that of the progress bar.
        """
        count, turns = self.plan.concurrency, None
        if isinstance(dialogues, list):
            count, turns = max(min(count, len(dialogues)), 1), sum(len(d.turns) for d in dialogues)
            if count > 1:  # So that no long one is left to run alone at the end.
                dialogues = sorted(dialogues, key=lambda dialogue: -len(dialogue.turns))
        title = title or self.spec.name
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(sys.stderr))  # Prints must not land in results.
            bar = stack.enter_context(progress_bar(enabled=self.progress))
            copies = running(self._system, count, self.plan.timeout, self._reload)
            loops = [Loop(system, self.plan) for system in stack.enter_context(copies)]
            if self.plan.batch_size > 1:
                results = loops[0].in_lanes(iter(dialogues))
            elif count == 1:  # The caller's thread, where a signal can end a turn.
                results = map(loops[0].answer, dialogues)
            else:
                submit = stack.enter_context(_threads(loops))
                results = _results(submit, iter(dialogues), loops, in_order=turns is None)
            shown = bar.add_task(title, total=turns)
            for number, (dialogue, rows) in enumerate(results, 1):
                yield dialogue, rows
                description = f"{title}: {counted(number, 'dialogue')}"
                bar.update(shown, advance=len(dialogue.turns), description=description)


def _results(
    submit: Submit, dialogues: Iterator[Dialogue], loops: Sequence[Loop], *, in_order: bool
) -> Iterator[Answered]:
    pending: deque[Future[Answered]] = deque()
    while True:
        pending.extend(map(submit, islice(dialogues, _AHEAD * len(loops) - len(pending))))
        if not (before := len(pending)):
            return
        done = [future for future in pending if future.done()]
        for future in done:  # What is finished comes before an error or a timeout.
            if not future.exception() and (future is pending[0] or not in_order):
                pending.remove(future)
                yield future.result()
        for future in done:
            future.result()
        for loop in loops:
            loop.raise_if_overdue()
        if len(pending) == before:
            wait({*pending} - {*done}, _WATCH_SECONDS, FIRST_COMPLETED)


@contextmanager
def _threads(loops: Sequence[Loop]) -> Iterator[Submit]:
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

    threads = [threading.Thread(target=serve, args=[loop], daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield submit
    finally:
        cancelled.set()
        for _ in threads:
            jobs.put(None)
        end = time.monotonic() + _GRACE_SECONDS
        for thread in threads:
            thread.join(max(end - time.monotonic(), 0))
