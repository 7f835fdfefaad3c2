"""Runs a system over a split: predicts, keeps what is finished, and scores."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np

from corefbench.conversation.step import DEFAULT_TIMEOUT
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats import Header, PredictionFile, documents_of
from corefbench.formats.fingerprints import input_fingerprint
from corefbench.formats.output import refuse_input, write_chunks
from corefbench.formats.predictions import FORMAT_VERSION, Row, RunRows, encode_rows
from corefbench.formats.source import STANDARD_STREAM
from corefbench.harness.executor import Executor
from corefbench.harness.hardware import describe_hardware
from corefbench.harness.journal import Journal, refuse_unfinished
from corefbench.harness.loop import OnInvalid, Plan
from corefbench.harness.replay import check_by_replay
from corefbench.loaders.registry import CORPORA, SUITES
from corefbench.schema import Dialogue, Gold
from corefbench.systems.faults import OtherLanguage, OutOfStep
from corefbench.systems.loading import find_system, known_overlap
from corefbench.systems.protocols import ENGLISH_ONLY
from corefbench.systems.spec import SystemSpec, spec_of
from corefbench.systems.usage import CACHED_REPLIES, total_usage
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import CorpusSpec, find_gold
from corefbench.tasks.headers import turns_fingerprint
from corefbench.tasks.protocol import Task
from corefbench.tasks.registry import rules_of, task_with, with_corpus_rules
from corefbench.tasks.trial import first_dialogues

_Finished = dict[str, Sequence[Row]]


class ProcessGroup(Protocol):
    """The processes of one launch, as Accelerate's `PartialState` describes them."""

    process_index: int
    num_processes: int

    def wait_for_everyone(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Run:
    """What `run` returns: a row for each answer, in the gold's order, and their scores."""

    header: Header
    rows: list[Row]
    evaluation: Evaluation | None
    """None if the corpus has no labels, and in all but the first process of a group."""

    @property
    def latency_ms(self) -> dict[str, float] | None:
        return latency_summary(self.rows)

    @property
    def usage(self) -> dict[str, int]:
        """The totals of the counts that the system reported, such as requests and tokens."""
        return total_usage(row.usage for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench run --json` prints."""
        scores = self.evaluation.to_dict() if self.evaluation else {}
        header = self.header
        remarks = {
            "usage": self.usage,
            "concurrency": header.concurrency,
            "max_dialogues": header.max_dialogues,
        }
        return {**scores, "latency_ms": self.latency_ms, **{k: v for k, v in remarks.items() if v}}


def latency_summary(rows: Sequence[Row]) -> dict[str, float] | None:
    """The time of a reply from a cache is not the system's."""
    asked = (row for row in rows if not (row.usage and row.usage.get(CACHED_REPLIES)))
    if not (times := [row.ms for row in asked if row.ms is not None]):
        return None
    p50, p95 = np.percentile(times, [50, 95]).round(3).tolist()
    return {"p50": p50, "p95": p95, "max": max(times)}


def run(
    system: object,
    gold: Gold | CorpusSpec,
    output: str | Path | None = None,
    *,
    name: str | None = None,
    options: Mapping[str, str] | None = None,
    task: Task | None = None,
    gold_mentions: bool = False,
    lookahead: int = 0,
    batch_size: int = 1,
    concurrency: int = 1,
    workers: int = 1,
    cluster: str | None = None,
    max_dialogues: int | None = None,
    on_invalid: OnInvalid = "stop",
    timeout: float | None = DEFAULT_TIMEOUT,
    resume: bool = False,
    overwrite: bool = False,
    skip_replay: bool = False,
    rescue: bool = True,
    progress: bool = False,
    skip_unsupported: bool = False,
    provenance: Mapping[str, Any] | None = None,
    processes: ProcessGroup | None = None,
    **keywords: Any,
) -> Run:
    """Show `system` each turn of `gold` in order, time its answers, and score them.

    Args:
        gold: The corpus, from `load_gold` or as a `CorpusSpec`.
        output: The prediction file, which gets each dialogue as it is finished. `-` is stdout.
        name: What the file's header calls the system.
        batch_size: Advance so many dialogues at once, if the system is a `BatchResolver`.
        rescue: Without an `output`, leave the answers in a temporary file if the run fails.
        provenance: Fields to set in the file's header.
        processes: A group such as Accelerate's `PartialState`. Each process takes a share of the
            dialogues, and the first joins and scores them.

    >>> run("rules", load_gold("sample", "test")).evaluation.scores.dialogues
    8
    """
    path = None if output is None else Path(output)
    to_stdout, is_kept = path == STANDARD_STREAM, path not in (None, STANDARD_STREAM)
    if not is_kept and (resume or processes):
        raise CorefbenchError(
            f"resuming, or running in several processes, needs a file as {argument('output')}."
        )
    if path is not None and not (resume and path.is_file()):
        refuse_unfinished(path, overwrite=overwrite)
    if not is_kept:
        path = rescue_path() if rescue else None
    task = task_with(task, keywords)
    plan = Plan(
        task=task,
        gold_mentions=gold_mentions or task.gives_mentions,
        lookahead=lookahead,
        batch_size=batch_size,
        concurrency=concurrency,
        workers=workers,
        cluster=cluster,
        timeout=timeout,
        skip_replay=skip_replay,
        on_invalid=on_invalid,
    )
    whole = find_gold(gold, skip_unsupported=skip_unsupported, **keywords)
    gold = first_dialogues(whole, max_dialogues)
    plan = replace(plan, task=with_corpus_rules(task, gold))
    if check_gold := getattr(plan.task, "check_gold", None):
        check_gold(gold)
    system = find_system(system, options)
    if output is not None:
        refuse_input(Path(output), [*gold.inputs, *spec_of(system).files])
    executor = Executor(system, plan, gold, progress=progress)
    if executor.is_english_only and gold.language not in (None, "en"):
        raise OtherLanguage(f"{gold.corpus} is not in English. {ENGLISH_ONLY}")
    fields = executor.spec.header_fields() | {
        "online": executor.is_online and not lookahead,
        "max_dialogues": None if gold is whole else max_dialogues,
        **({"system": name} if name else {}),
        **(provenance or {}),
    }
    header = make_header(plan, gold, fields | {"training_overlap": _overlap(executor.spec, gold)})

    if path is None:
        finished = {d.dialogue_id: rows for d, rows in executor.answer([*gold.dialogues])}
    else:
        journal, resume = Journal(path, header, task.row_type), resume and not overwrite
        if processes is None:
            finished = _complete(executor, journal, gold.dialogues, resume=resume)
        else:
            finished = _in_parts(executor, journal, gold.dialogues, processes, resume=resume)
            if processes.process_index:
                return Run(header, [], None)
        header = journal.header
    rows = RunRows(row for dialogue in gold.dialogues for row in finished[dialogue.dialogue_id])
    rows.header = header
    plan.refuse_unanswered(total_usage(row.usage for row in rows), len(rows))
    if to_stdout:
        write_chunks(STANDARD_STREAM, [encode_rows(rows, header)])
    evaluation = _scored(plan.task, gold, header, rows, path)
    if path is not None and not is_kept:
        path.unlink()
    return Run(header, rows, evaluation)


def _overlap(spec: SystemSpec, gold: Gold) -> int | None:
    if gold.path or gold.corpus not in CORPORA or (known := known_overlap(spec)) is None:
        return None
    corpus = CORPORA[gold.corpus].turns_of or gold.corpus
    if corpus not in known and corpus in SUITES["all"]:
        warn(
            f"{corpus} was not on disk when {spec.name} was trained, so it is not known whether "
            "their texts overlap. `corefbench overlap` tells."
        )
    seen = {*known.get(corpus, ())}
    return sum(dialogue.dialogue_id in seen for dialogue in gold.dialogues) or None


def rescue_path() -> Path:
    return Path(tempfile.gettempdir(), f"corefbench-{os.urandom(6).hex()}.jsonl")


def _complete(
    executor: Executor, journal: Journal, dialogues: Sequence[Dialogue], *, resume: bool
) -> _Finished:
    with journal.writing():
        finished = _recover(executor, journal, dialogues) if resume else {}
        remaining = [d for d in dialogues if d.dialogue_id not in finished]
        try:
            with closing(executor.answer(remaining)) as results:
                for dialogue, rows in results if remaining else ():
                    journal.add(rows, finished.values())
                    finished[dialogue.dialogue_id] = rows
        except BaseException as error:
            if finished and remaining and not isinstance(error, OutOfStep):
                total = counted(len(dialogues), "dialogue")
                error.add_note(
                    f"{journal.path} holds {len(finished):,} of {total}. To go on, run again with "
                    f"that file as {argument('output')}, and {argument('resume', True)}."
                )
            raise
        if journal.added or not (finished and executor.plan.skip_replay):  # Or nothing was mixed.
            journal.rewrite(finished[dialogue.dialogue_id] for dialogue in dialogues)
    return finished


def _recover(executor: Executor, journal: Journal, dialogues: Sequence[Dialogue]) -> _Finished:
    if not journal.path.exists():
        return {}
    counts = executor.plan.row_counts(dialogues)
    if finished := journal.finished(journal.path, counts):
        is_complete = len(finished) == len(counts)
        stored = [(d, finished[d.dialogue_id]) for d in dialogues if d.dialogue_id in finished]
        check_by_replay(executor, journal, stored, is_complete=is_complete)
        journal.take_over(is_complete=is_complete, skip_replay=executor.plan.skip_replay)
    return finished


def _in_parts(
    executor: Executor,
    journal: Journal,
    dialogues: Sequence[Dialogue],
    processes: ProcessGroup,
    *,
    resume: bool,
) -> _Finished:
    """Each process writes a file of its own beside the journal, so all must share that folder."""
    count, index, path = processes.num_processes, processes.process_index, journal.path
    parts = [path.with_name(f"{path.name}.part{i + 1}of{count}") for i in range(count)]
    finished = _recover(executor, journal, dialogues) if resume else {}
    shares = [
        [d for d in dialogues[i::count] if d.dialogue_id not in finished] for i in range(count)
    ]
    own = Journal(parts[index], journal.header, journal.row_type)
    _complete(executor, own, shares[index], resume=resume)
    processes.wait_for_everyone()
    if index == 0:
        for share, part in zip(shares, parts, strict=True):
            finished |= journal.finished(part, executor.plan.row_counts(share))
            journal.take_over(is_complete=False, skip_replay=False)
        journal.rewrite(finished.setdefault(dialogue.dialogue_id, []) for dialogue in dialogues)
        for part in parts:
            part.unlink()
    return finished


def _scored(
    task: Task, gold: Gold, header: Header, rows: Sequence[Row], path: Path | None
) -> Evaluation | None:
    if not any(turn.mentions for dialogue in gold.dialogues for turn in dialogue.turns):
        warn(f"{gold.label} has no labels, so the predictions are not scored.")
        return None
    try:
        return task.evaluate([PredictionFile(path or Path("the run"), header, answers=rows)], gold)
    except BaseException as error:
        if path is not None and rows:
            error.add_note(f"The run is complete, and `corefbench eval` can score {path}.")
        raise


def make_header(plan: Plan, gold: Gold, fields: Mapping[str, Any]) -> Header:
    plurals, at_once = plan.gives_plurals(gold.dialogues), max(plan.concurrency, plan.workers)
    header = Header(
        format_version=FORMAT_VERSION,
        task=plan.task.name,
        subset=plan.task.subset,
        rules=rules_of(plan.task) or None,
        corpus=gold.path or gold.corpus,  # As it was named, so that `evaluate` finds it again.
        split=gold.split,
        domains=list(gold.domains),
        reading=gold.reading or None,
        fingerprint=turns_fingerprint(documents_of(gold.dialogues)),
        input_fingerprint=input_fingerprint(
            gold.dialogues, gold_mentions=plan.gold_mentions, plurals=plurals
        ),
        gold_mentions=plan.gold_mentions,
        gold_plurals=plurals or None,
        lookahead=plan.lookahead or None,
        batch_size=None if at_once > 1 or plan.cluster else plan.batch_size,
        concurrency=at_once if at_once > 1 else None,
        hardware=None if plan.cluster else describe_hardware(),
    )
    return msgspec.structs.replace(header, **fields).without_secrets()
