"""The one executor: takes a system through many dialogues, in turn, in batches or in a pool."""

import inspect
import sys
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, redirect_stdout
from functools import partial
from itertools import islice
from typing import Any

from corefbench.errors import counted, current_spelling
from corefbench.harness import pools
from corefbench.harness.loop import Answered, Loop, Plan
from corefbench.harness.workers import Job
from corefbench.loaders.overlap import without_shared
from corefbench.schema import Dialogue, Gold, Scheme
from corefbench.systems.command import CommandResolver
from corefbench.systems.faults import faults_at
from corefbench.systems.loading import load_system, portable
from corefbench.systems.protocols import CorpusAware, for_corpus, is_english_only
from corefbench.systems.sharing import running
from corefbench.systems.spec import spec_of
from corefbench.terminal import progress_bar

_AHEAD = 4
"""Dialogues taken for each worker, so that in order one long one does not leave the rest idle."""
_WATCH_SECONDS = 0.05


class Executor:
    """Loads what `find_system` gave, and tells it of `corpus`, whose dialogues it is not shown."""

    def __init__(self, system: object, plan: Plan, corpus: Gold, *, progress: bool) -> None:
        spec = spec_of(system)
        loaded = load_system(spec) if system is spec else system
        declared: dict[str, Any] = {
            "spans": corpus.spans,
            "language": corpus.language,
            "given_plurals": plan.gives_plurals(corpus.dialogues),
        }
        # It holds the whole corpus, which no worker is sent without need.
        if isinstance(loaded, CorpusAware) and "leave_out" in _parameters(loaded):
            declared["leave_out"] = lambda dialogues: without_shared(dialogues, corpus.dialogues)
        adapt = partial(_adapted, corpus.label, corpus.corpus, corpus.scheme, declared)
        self.plan, self.progress = plan, progress
        self.spec = spec.loaded_as(loaded)
        if plan.workers > 1 or plan.cluster:
            is_described = system is spec or isinstance(system, CommandResolver)
            load = portable(spec) if is_described else lambda: system
            self._job = Job(spec.name, load, adapt, plan, current_spelling()).pickled()
        self._system = adapt(loaded)
        self._reload = (lambda: adapt(load_system(spec))) if system is spec else None
        self.is_english_only = is_english_only(self._system)
        self.is_online = Loop(self._system, plan).is_online

    def answer(
        self, dialogues: Iterable[Dialogue], title: str = ""
    ) -> Generator[Answered, None, None]:
        """Yield each dialogue with its rows. The first error ends all, as does closing this.

        Those of a list come as they are finished. Any other iterable is read as the work goes on,
        and keeps its order. `title` is that of the progress bar.
        """
        count, turns = max(self.plan.concurrency, self.plan.workers), None
        if isinstance(dialogues, list):
            count, turns = max(min(count, len(dialogues)), 1), sum(len(d.turns) for d in dialogues)
            if count > 1 or self.plan.cluster:  # So that no long one runs alone at the end.
                dialogues = sorted(dialogues, key=lambda dialogue: -len(dialogue.turns))
        title = title or self.spec.name
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(sys.stderr))  # Prints must not land in results.
            bar = stack.enter_context(progress_bar(enabled=self.progress))
            results = self._start(stack, iter(dialogues), count, in_order=turns is None)
            shown = bar.add_task(title, total=turns)
            for number, (dialogue, rows) in enumerate(results, 1):
                yield dialogue, rows
                description = f"{title}: {counted(number, 'dialogue')}"
                bar.update(shown, advance=len(dialogue.turns), description=description)

    def _start(
        self, stack: ExitStack, dialogues: Iterator[Dialogue], count: int, *, in_order: bool
    ) -> Iterator[Answered]:
        if self.plan.cluster:
            pool = pools.cluster(self._job, self.plan.cluster)
        elif self.plan.workers > 1:
            pool = pools.processes(self._job, count)
        else:
            copies = running(self._system, count, self.plan.timeout, self._reload)
            loops = [Loop(system, self.plan) for system in stack.enter_context(copies)]
            if self.plan.batch_size > 1:
                return loops[0].in_lanes(dialogues)
            if count == 1:  # The caller's thread, where a signal can end a turn.
                return map(loops[0].answer, dialogues)
            pool = pools.threads(loops)
        return _results(stack.enter_context(pool), dialogues, in_order=in_order)


def _parameters(system: CorpusAware) -> Iterable[str]:
    return inspect.signature(system.for_corpus).parameters


def _adapted(
    label: str, corpus: str, scheme: Scheme | None, declared: dict[str, Any], system: object
) -> object:
    with faults_at(label), redirect_stdout(sys.stderr):
        return for_corpus(system, corpus, scheme, **declared)


def _results(
    pool: pools.Pool, dialogues: Iterator[Dialogue], *, in_order: bool
) -> Iterator[Answered]:
    pending: dict[Future[Answered], Dialogue] = {}
    while True:
        taken = islice(dialogues, max(_AHEAD * pool.size() - len(pending), 0))
        pending |= {pool.submit(dialogue): dialogue for dialogue in taken}
        if not (before := len(pending)):
            return
        errors = {future: future.exception() for future in pending if future.done()}
        for future, error in errors.items():  # What is finished comes before an error or a timeout.
            if not error and (future is next(iter(pending)) or not in_order):
                del pending[future]
                yield future.result()
        lost = {future for future, error in errors.items() if isinstance(error, BrokenExecutor)}
        for future in errors:
            if future not in lost:
                future.result()
        pending = {pool.submit(d) if f in lost else f: d for f, d in pending.items()}
        pool.check()
        if len(pending) == before:
            wait(pending.keys() - errors.keys(), _WATCH_SECONDS, FIRST_COMPLETED)
