"""Completes a run's dialogues, in one process or several, and keeps each as it is finished."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from msgspec import structs

from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats import Header
from corefbench.formats.predictions import Row
from corefbench.harness import journal
from corefbench.harness.loop import Loop, Plan, predict
from corefbench.schema import Dialogue
from corefbench.systems.calls import OutOfStep
from corefbench.systems.workers import workers
from corefbench.terminal import progress_bar

_Finished = dict[str, Sequence[Row]]
_REPLAYED_QUESTIONS = 50


class ProcessGroup(Protocol):
    """The processes of one launch, as Accelerate's `PartialState` describes them."""

    process_index: int
    num_processes: int

    def wait_for_everyone(self) -> None: ...


@dataclass
class Job:
    system: object
    reload: Callable[[], object] | None
    plan: Plan
    header: Header
    """Changes when rows of an earlier attempt are taken over."""
    progress: bool
    resume: bool

    def recover(self, dialogues: Sequence[Dialogue], path: Path) -> _Finished:
        counts = self.plan.row_counts(dialogues)
        try:
            earlier, finished = journal.recover(path, self.header, self.plan.task.row_type, counts)
        except CorefbenchError as error:
            error.add_note("Choose another output file.")
            raise
        if journal.is_other_code(self.header, earlier):
            warn(
                f"the system's code or settings have changed since {path} was begun, or a file "
                "that it is given. If its answers have too, the file will mix two systems."
            )
        is_complete = all(name in finished for name, count in counts.items() if count)
        self.header = journal.joined_header(self.header, earlier, is_complete=is_complete)
        return finished

    def complete(self, dialogues: Sequence[Dialogue], path: Path | None) -> _Finished:
        if path is None:
            return self.predict(dialogues, {})
        with journal.exclusive(path):
            finished = self.recover(dialogues, path) if self.resume and path.exists() else {}
            before = len(finished)

            def keep(rows: Sequence[Row]) -> None:
                # An old file stays as it is until the system has shown that it works.
                if len(finished) == before:
                    journal.rewrite(path, self.header, [*finished.values(), rows])
                else:
                    journal.append(path, rows)

            try:
                self.predict(dialogues, finished, keep)
            except BaseException as error:
                if isinstance(error, OutOfStep) and len(finished) > before:
                    aside = path.replace(path.with_name(f"{path.name}.untrusted"))
                    error.add_note(f"So that they are not resumed, the answers are now in {aside}.")
                elif finished and before < len(dialogues):
                    error.add_note(
                        f"{path} holds {len(finished):,} of {counted(len(dialogues), 'dialogue')}. "
                        f"To go on, run again with that file as {argument('output')}, and "
                        f"{argument('resume', True)}."
                    )
                raise
            journal.rewrite(path, self.header, [finished[d.dialogue_id] for d in dialogues])
        return finished

    def predict(
        self,
        dialogues: Sequence[Dialogue],
        finished: _Finished,
        keep: Callable[[Sequence[Row]], None] = lambda rows: None,
    ) -> _Finished:
        """Check that `finished` is this system's work, and add the other dialogues to it."""
        remaining = [dialogue for dialogue in dialogues if dialogue.dialogue_id not in finished]
        if self.plan.concurrency > 1:  # So that no long one is left to run alone at the end.
            remaining.sort(key=lambda dialogue: -len(dialogue.turns))
        count = max(min(self.plan.concurrency, len(remaining)), 1)
        with (
            redirect_stdout(sys.stderr),  # A system's prints must not land in the results.
            progress_bar(enabled=self.progress) as bar,
            workers(self.system, count, timeout=self.plan.timeout, reload=self.reload) as pool,
        ):
            loops = [Loop(self.plan, worker) for worker in pool]
            if finished:
                _replay(loops[0], [d for d in dialogues if d.dialogue_id in finished], finished)
            total = sum(len(dialogue.turns) for dialogue in remaining)
            turns = bar.add_task(str(self.header.system), total=total)
            with closing(predict(loops, remaining)) as results:
                for dialogue, rows in results:
                    keep(rows)
                    finished[dialogue.dialogue_id] = rows
                    bar.advance(turns, len(dialogue.turns))
        return finished


def _replay(loop: Loop, dialogues: Sequence[Dialogue], finished: _Finished) -> None:
    """A name does not identify a system, so ask again for answers that the file already has."""
    dialogue = max(dialogues, key=lambda dialogue: len(finished[dialogue.dialogue_id]))
    rows = loop.answer(dialogue, _REPLAYED_QUESTIONS)
    now, before = map(loop.plan.task.canonical, (rows, finished[dialogue.dialogue_id]))
    for new, old in zip(now, before, strict=False):
        if structs.replace(new, ms=old.ms, usage=old.usage) != old:
            warn(
                f"the system answers {new.dialogue_id} turn {new.turn} otherwise than the file "
                "that is resumed. Unless its answers vary by chance, the file will mix two "
                f"systems: start again with {argument('overwrite', True)}."
            )
            return


def in_parts(
    job: Job, dialogues: Sequence[Dialogue], path: Path, processes: ProcessGroup
) -> _Finished:
    """Each process writes a file of its own beside `path`, so all must share that folder."""
    count, index = processes.num_processes, processes.process_index
    parts = [path.with_name(f"{path.name}.part{i + 1}of{count}") for i in range(count)]
    finished = job.recover(dialogues, path) if job.resume and path.exists() else {}
    if index == 0 and finished:
        job.predict([d for d in dialogues if d.dialogue_id in finished], finished)
    shares = [
        [d for d in dialogues[i::count] if d.dialogue_id not in finished] for i in range(count)
    ]
    job.complete(shares[index], parts[index])
    processes.wait_for_everyone()
    if index == 0:
        for share, part in zip(shares, parts, strict=True):
            finished |= job.recover(share, part)
        rows = [finished.setdefault(dialogue.dialogue_id, []) for dialogue in dialogues]
        journal.rewrite(path, job.header, rows)
        for part in parts:
            part.unlink()
    return finished
