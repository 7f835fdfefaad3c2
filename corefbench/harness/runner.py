"""Runs a system over a split: predicts, keeps what is finished, and scores."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np

from corefbench.atomic import refuse_existing
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.fingerprints import input_fingerprint
from corefbench.formats import Document, Header, PredictionFile
from corefbench.formats.predictions import FORMAT_VERSION, Row
from corefbench.harness import journal
from corefbench.harness.calls import OutOfStep
from corefbench.harness.command import CommandResolver
from corefbench.harness.coref import CorefTask
from corefbench.harness.hardware import describe_hardware
from corefbench.harness.task import Conditions, Task
from corefbench.schema import Dialogue, Gold
from corefbench.scoring import Evaluation
from corefbench.scoring.claims import turns_fingerprint
from corefbench.terminal import progress_bar

_Finished = dict[str, Sequence[Row]]


class ProcessGroup(Protocol):
    """The processes of one launch, as Accelerate's `PartialState` describes them."""

    process_index: int
    num_processes: int

    def wait_for_everyone(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Run:
    header: Header
    rows: list[Row]
    evaluation: Evaluation | None
    """None if the corpus has no labels, and in all but the first process of a group."""

    @property
    def latency_ms(self) -> dict[str, float] | None:
        return latency_summary([row.ms for row in self.rows if row.ms is not None])

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench run --json` prints."""
        scores = self.evaluation.to_dict() if self.evaluation else {}
        return {**scores, "latency_ms": self.latency_ms}


def latency_summary(times: Sequence[float]) -> dict[str, float] | None:
    if not times:
        return None
    p50, p95 = np.percentile(times, [50, 95]).round(3).tolist()
    return {"p50": p50, "p95": p95, "max": max(times)}


def run(
    system: object,
    gold: Gold,
    output: str | Path | None = None,
    *,
    name: str | None = None,
    task: Task | None = None,
    gold_mentions: bool = False,
    batch_size: int = 1,
    timeout: float | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    provenance: Mapping[str, Any] | None = None,
    processes: ProcessGroup | None = None,
) -> Run:
    """Show `system` each turn of `gold` in order, time its answers, and score them.

    `output` gets each dialogue as it is finished, and `resume` completes it after a stop.
    `timeout` is in seconds for each turn. `provenance` sets fields of the file's header. With
    `processes`, each takes a share of the dialogues, and the first joins and scores them.
    """
    task = task or CorefTask()
    conditions = Conditions(
        gold_mentions=gold_mentions or task.gives_mentions, batch_size=batch_size, timeout=timeout
    )
    header = _header(system, name, task, gold, conditions)
    header = msgspec.structs.replace(header, **(provenance or {}))
    path = None if output is None else Path(output)
    if path is None and (resume or processes):
        raise CorefbenchError("resuming, or running in several processes, needs an output file.")
    if path is not None and not (resume and path.is_file()):
        _guard(path, overwrite)
    job = _Job(system, task, header, conditions, progress, resume and not overwrite)

    if path is not None and processes is not None:
        finished = _in_parts(job, gold.dialogues, path, processes)
        if processes.process_index:
            return Run(header, [], None)
    else:
        finished = job.complete(gold.dialogues, path)
    rows = [row for dialogue in gold.dialogues for row in finished[dialogue.dialogue_id]]
    if not any(turn.mentions for dialogue in gold.dialogues for turn in dialogue.turns):
        warn(f"{gold.label} has no labels, so the predictions are not scored.")
        return Run(header, rows, None)
    numbered = list(enumerate(msgspec.to_builtins(rows), 2))
    file = PredictionFile(path or Path("the run"), header, numbered)
    return Run(header, rows, task.evaluate([file], gold))


def _guard(path: Path, overwrite: bool) -> None:
    try:
        refuse_existing(path, overwrite=overwrite)
    except CorefbenchError as error:
        if path.is_file():
            error.add_note("To complete an unfinished run, pass --resume.")
        raise


def _header(
    system: object, name: str | None, task: Task, gold: Gold, conditions: Conditions
) -> Header:
    return Header(
        format_version=FORMAT_VERSION,
        task=task.name,
        subset=task.subset,
        system=name or type(system).__name__,
        corpus=gold.corpus,
        split=gold.split,
        domains=list(gold.domains),
        fingerprint=turns_fingerprint(map(Document.of, gold.dialogues)),
        input_fingerprint=input_fingerprint(gold.dialogues, gold_mentions=conditions.gold_mentions),
        gold_mentions=conditions.gold_mentions,
        online=task.is_online(system, conditions),
        batch_size=conditions.batch_size,
        hardware=describe_hardware(),
    )


@dataclass(frozen=True)
class _Job:
    system: object
    task: Task
    header: Header
    conditions: Conditions
    progress: bool
    resume: bool

    def recover(self, dialogues: Sequence[Dialogue], path: Path) -> _Finished:
        counts = {dialogue.dialogue_id: self.task.row_count(dialogue) for dialogue in dialogues}
        return journal.recover(path, self.header, self.task.row_type, counts)

    def complete(self, dialogues: Sequence[Dialogue], path: Path | None) -> _Finished:
        if path is None:
            return self._predict(dialogues, {}, lambda rows: None)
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
                self._predict(dialogues, finished, keep)
            except BaseException as error:
                if isinstance(error, OutOfStep) and len(finished) > before:
                    aside = path.replace(path.with_name(f"{path.name}.untrusted"))
                    error.add_note(f"So that they are not resumed, the answers are now in {aside}.")
                elif 0 < len(finished) < len(dialogues):
                    error.add_note(
                        f"{path} holds {len(finished):,} of {counted(len(dialogues), 'dialogue')}. "
                        "To go on, run the same command with that file as -o, and --resume."
                    )
                raise
            journal.rewrite(path, self.header, [finished[d.dialogue_id] for d in dialogues])
        return finished

    def _predict(
        self,
        dialogues: Sequence[Dialogue],
        finished: _Finished,
        keep: Callable[[Sequence[Row]], None],
    ) -> _Finished:
        remaining = [dialogue for dialogue in dialogues if dialogue.dialogue_id not in finished]
        with ExitStack() as stack:
            # A system's prints must not land in the results.
            stack.enter_context(redirect_stdout(sys.stderr))
            bar = stack.enter_context(progress_bar(enabled=self.progress))
            turns = bar.add_task(
                str(self.header.system), total=sum(len(d.turns) for d in remaining)
            )
            conditions = self.conditions
            if isinstance(self.system, CommandResolver):
                stack.enter_context(self.system.running(conditions.timeout))
                conditions = Conditions(gold_mentions=conditions.gold_mentions)
            for dialogue, rows in self.task.predict(self.system, remaining, conditions):
                keep(rows)
                finished[dialogue.dialogue_id] = rows
                bar.advance(turns, len(dialogue.turns))
        return finished


def _in_parts(
    job: _Job, dialogues: Sequence[Dialogue], path: Path, processes: ProcessGroup
) -> _Finished:
    """Each process writes a file of its own beside `path`, so all must share that folder."""
    count, index = processes.num_processes, processes.process_index
    parts = [path.with_name(f"{path.name}.part{i + 1}of{count}") for i in range(count)]
    finished = job.recover(dialogues, path) if job.resume and path.exists() else {}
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
