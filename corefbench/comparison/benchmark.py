"""Runs several systems on several corpora, and keeps their predictions in one folder."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corefbench.comparison.benchmark_corpora import CorpusLike, column_title, load_corpora
from corefbench.comparison.benchmark_systems import Systems, labelled_systems, repeated
from corefbench.comparison.benchmark_table import Benchmark, tabulate
from corefbench.conversation.step import DEFAULT_TIMEOUT
from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.formats import read_predictions
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.output import keep_mode, refuse_input, refuse_unwritable
from corefbench.formats.source import STANDARD_STREAM
from corefbench.harness.journal import AnswersVary, Journal, OtherRun, exclusive
from corefbench.harness.loop import OnInvalid, Plan
from corefbench.harness.runner import Run, make_header, run
from corefbench.schema import Gold
from corefbench.systems.faults import OtherLanguage, SystemFault
from corefbench.systems.loading import check_system
from corefbench.systems.spec import SystemSpec, spec_of
from corefbench.systems.usage import total_usage
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import find_gold
from corefbench.tasks.protocol import Task
from corefbench.tasks.registry import DEFAULT_TASK, task_with, with_corpus_rules
from corefbench.tasks.trial import first_dialogues


def benchmark(
    systems: Systems,
    corpora: Sequence[CorpusLike] | None = None,
    *,
    output: str | Path,
    suite: str | None = None,
    options: Mapping[str, str] | None = None,
    split: str | None = None,
    domains: Sequence[str] = (),
    data_dirs: Mapping[str, str | Path] | None = None,
    task: Task | None = None,
    gold_mentions: bool = False,
    lookahead: int = 0,
    concurrency: int = 1,
    workers: int = 1,
    cluster: str | None = None,
    max_dialogues: int | None = None,
    on_invalid: OnInvalid = "stop",
    timeout: float | None = DEFAULT_TIMEOUT,
    overwrite: bool = False,
    skip_replay: bool = False,
    progress: bool = False,
    **keywords: Any,
) -> Benchmark:
    """Run each system on each corpus, by default the open ones, and make one table of them.

    Args:
        systems: A list of what `run` takes, or a mapping from labels to that.
        corpora: Built-in names, paths, or what `load_gold` returns.
        output: The folder for the predictions. A file there is scored or resumed if its answers
            are the system's, and else kept under another name.
        suite: `english` or `all`, in place of `corpora`. What cannot be had is left out.
        options: Each goes to every system that takes it, or with the key `LABEL.KEY` to one.
        domains: Each cuts the corpora that have it.
        overwrite: Run every system again, whatever `output` holds.

    >>> result = benchmark(["rules"], ["sample"], output="runs")
    >>> [*result.systems[0].corpora]
    ['sample']
    """
    if Path(output) == STANDARD_STREAM:
        raise CorefbenchError(f"{argument('output')} must be a folder, for the predictions.")
    task = task_with(task, keywords)
    plan = Plan(
        task=task,
        gold_mentions=gold_mentions or task.gives_mentions,
        lookahead=lookahead,
        concurrency=concurrency,
        workers=workers,
        cluster=cluster,
        on_invalid=on_invalid,
        timeout=timeout,
        skip_replay=skip_replay,
    )
    chosen = labelled_systems(systems, options or {})
    named = [corpora] if isinstance(corpora, CorpusLike) else corpora or []
    golds, left_out = load_corpora(named, suite, split, domains, data_dirs or {}, keywords)
    golds = [find_gold(gold, keep_unlabelled=keywords.get("keep_unlabelled")) for gold in golds]
    cells = _cells(chosen, golds, Path(output), plan, max_dialogues)

    # Whatever can be refused is refused before hours are spent on the first system.
    waiting = [cell for cell in cells if overwrite or not cell.is_reusable()]
    for cell in waiting:
        refuse_unwritable(cell.path.parent)
        refuse_input(cell.path, [path for gold in golds for path in gold.inputs])
    for label, system in chosen:
        if isinstance(system, SystemSpec) and any(cell.label == label for cell in waiting):
            check_system(str(system.reference), system.options)

    for cell in cells if overwrite else ():
        cell.set_aside()

    results: dict[str, dict[str, Evaluation]] = {label: {} for label, _ in chosen}
    for cell in cells:
        evaluation = None
        if cell in waiting:
            try:
                evaluation = cell.run(progress=progress, overwrite=overwrite)
            except OtherLanguage:
                continue
        evaluation = evaluation or cell.plan.task.evaluate([read_predictions(cell.path)], cell.gold)
        results[cell.label][column_title(cell.gold)] = evaluation
    if unrun := [label for label, row in results.items() if not row]:
        raise OtherLanguage(f"{unrun[0]} knows only English, and none of the corpora is English.")
    titles = {column_title(cell.gold): cell.gold.corpus for cell in cells}
    foreign = [title for title in titles if not any(title in row for row in results.values())]
    left_out += [f"{titles[title]} (not English)" for title in foreign]
    return tabulate(results, [title for title in titles if title not in foreign], left_out=left_out)


@dataclass(eq=False)
class _Cell:
    """One system on one corpus."""

    label: str
    system: object
    plan: Plan
    whole: Gold
    gold: Gold
    path: Path

    @property
    def max_dialogues(self) -> int | None:
        return None if self.gold is self.whole else len(self.gold.dialogues)

    @property
    def old_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.old")

    def is_reusable(self) -> bool:
        """Whether the file is complete, and known without a replay to be this system's."""
        spec = spec_of(self.system)
        if not (self.path.exists() and spec.is_known):
            return False
        fields = spec.header_fields() | {"max_dialogues": self.max_dialogues}
        header = make_header(self.plan, self.gold, fields)
        journal = Journal(self.path, header, self.plan.task.row_type)
        counts = self.plan.row_counts(self.gold.dialogues)
        with suppress(OtherRun, SystemFault):
            finished = journal.finished(self.path, counts)
            if len(finished) == len(counts) and journal.is_same_code:
                usage = total_usage(row.usage for rows in finished.values() for row in rows)
                self.plan.refuse_unanswered(usage, sum(counts.values()))
                return True
        return False

    def set_aside(self) -> None:
        """If a run that overwrites is stopped, the next must not take the old files for its own."""
        if self.path.is_file():
            with exclusive(self.path):
                self.path.replace(self.old_path)

    def run(self, *, progress: bool, overwrite: bool) -> Evaluation | None:
        try:
            result = self._resume(progress) or self._run(progress=progress, overwrite=True)
        except (CorefbenchError, KeyboardInterrupt) as error:
            notes = getattr(error, "__notes__", [])
            how = f" without {argument('overwrite', True)}" if overwrite else ""
            error.__notes__ = [
                *(note for note in notes if argument("resume", True) not in note),
                f"That was {self.label} on {self.gold.label}. All finished dialogues are kept: "
                f"to go on, run the benchmark again{how}.",
                *["Until they are replaced, the earlier files are kept as *.old."] * overwrite,
            ]
            raise
        finally:
            keep_mode(self.old_path, self.path)
        self.old_path.unlink(missing_ok=True)
        return result.evaluation

    def _resume(self, progress: bool) -> Run | None:
        """The file of another run is copied, and stays in place until the new run has begun."""
        try:
            return self._run(progress=progress, resume=True)
        except AnswersVary:  # As a language model's do, which were paid for.
            raise
        except OtherRun as error:
            name = f"{self.path.name}.{fingerprint([self.path.read_bytes()])}.old"
            shutil.copy2(self.path, self.path.with_name(name))
            warn(f"{error} It is kept as {name}, and {self.label} runs anew.")
        return None

    def _run(self, **how: Any) -> Run:
        conditions = {"max_dialogues": self.max_dialogues, **vars(self.plan)}
        return run(self.system, self.whole, self.path, **conditions, **how)


def _cells(
    chosen: Sequence[tuple[str, object]],
    golds: Sequence[Gold],
    folder: Path,
    plan: Plan,
    max_dialogues: int | None,
) -> list[_Cell]:
    parts = [(whole, first_dialogues(whole, max_dialogues)) for whole in golds]
    plans = [replace(plan, task=with_corpus_rules(plan.task, gold)) for gold in golds]
    names = [_file_name(gold, own) for (_, gold), own in zip(parts, plans, strict=True)]
    if name := repeated(_safe(label) for label, _ in chosen):
        raise CorefbenchError(
            f"two systems would be kept as {excerpt(name)}. Give each a label, as in LABEL=SYSTEM."
        )
    if name := repeated(names) or repeated(column_title(gold) for _, gold in parts):
        raise CorefbenchError(f"two corpora are both {excerpt(name)}. Rename one, or leave it out.")
    return [
        _Cell(label, system, own, whole, gold, folder / _safe(label) / name)
        for label, system in chosen
        for (whole, gold), own, name in zip(parts, plans, names, strict=True)
    ]


def _file_name(gold: Gold, plan: Plan) -> str:
    """Runs under other conditions, such as a trial, lie side by side."""
    task = plan.task
    given = "gold-mentions" if plan.gold_mentions and not task.gives_mentions else None
    given = "gold-mentions-plurals" if plan.gives_plurals(gold.dialogues) else given
    kind = None if task.name == DEFAULT_TASK else task.name
    parts = [gold.corpus, kind, task.subset, gold.split, *gold.domains, gold.variant, given]
    parts.append(f"lookahead-{plan.lookahead}" if plan.lookahead else None)
    return _safe("-".join(filter(None, parts))) + ".jsonl"


def _safe(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip(".-") or "system"
