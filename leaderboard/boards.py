"""Sorts valid submissions into boards, each a table of scores that may be compared."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import comb
from statistics import fmean
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from corefbench.comparison.benchmark_corpora import column_title
from corefbench.comparison.benchmark_table import Benchmark, tabulate
from corefbench.comparison.bootstrap import SAMPLES, Interval
from corefbench.comparison.figures import Figures
from corefbench.comparison.result import SystemResult
from corefbench.comparison.significance import compare
from corefbench.comparison.titles import conditions
from corefbench.harness.runner import latency_summary
from corefbench.leaderboard.reported import Reported, reported_figures
from corefbench.leaderboard.submission import Metadata
from corefbench.leaderboard.validation import CheckedResult, Validation
from corefbench.loaders import CORPORA
from corefbench.loaders.registry import OPEN_CORPORA
from corefbench.systems.usage import CACHED_REPLIES
from corefbench.tasks import TASKS, get_task
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.registry import DEFAULT_TASK

_Runs: TypeAlias = Mapping[str, Sequence[CheckedResult]]
"""Each system's results on one board, one for each seed."""


class Latency(Struct, frozen=True):
    """Self-reported milliseconds for each answer, at batch size 1."""

    hardware: str
    p50: float
    p95: float


class Entry(Struct, frozen=True, kw_only=True):
    submission: str
    """The name of its folder."""
    scores: dict[str, float]
    interval: Interval | None = None
    rank: int | None = None
    """The best place that the paired tests allow it."""
    tied_with: list[str] = []
    """The submissions that the paired test cannot separate from it."""
    latency: Latency | None = None
    runs: list[float] = []
    """The headline of each seed. `scores` are their means."""
    deviation: float | None = None
    usage: dict[str, int] = {}
    """Self-reported counts, such as tokens, for one run over the split."""

    @property
    def figures(self) -> Figures:
        (_, score), *parts = self.scores.items()
        interval, deviation = self.interval, self.deviation
        return Figures(score=score, interval=interval, parts=dict(parts), deviation=deviation)

    @property
    def places(self) -> str:
        if self.rank is None:
            return ""
        last = self.rank + len(self.tied_with)
        return f"{self.rank}\N{EN DASH}{last}" if self.tied_with else str(self.rank)


class Board(Struct, frozen=True, kw_only=True):
    title: str
    note: str
    signature: str
    online: bool
    gold_mentions: bool
    domains: list[str]
    """Empty for the whole corpus."""
    verified: bool
    ranked: bool
    columns: list[str]
    """The names of the scores, the headline first."""
    entries: list[Entry]


class Section(Struct, frozen=True, kw_only=True):
    """All that is known of one task on one corpus."""

    task: str
    corpus: str
    boards: list[Board]
    reported: list[Reported]

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [self.corpus, get_task(self.task).title]))


class Leaderboard(Struct, frozen=True, kw_only=True):
    """What leaderboard.json holds."""

    format_version: int = 1
    sections: list[Section]
    submissions: dict[str, Metadata]
    overall: Benchmark | None = None
    """The systems that have a result on each open corpus, by the names of their folders."""


class _BoardKey(NamedTuple):
    """What the results on one board share. Boards are shown in this order."""

    unverified: bool
    not_test: bool
    gold_mentions: bool
    offline: bool
    other_rules: bool
    signature: str
    title: str
    """Unverified, a signature is only a claim like the rest, which this holds."""

    @property
    def is_standard(self) -> bool:
        return not any(self[:5])


def arrange(validations: Sequence[Validation]) -> Leaderboard:
    groups: dict[tuple[str, str], dict[_BoardKey, dict[str, list[CheckedResult]]]]
    groups = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    # A row has the latency and usage of its first result, which must not be a further seed's.
    for validation in sorted(validations, key=lambda v: bool(v.metadata and v.metadata.seed_of)):
        system = (validation.metadata and validation.metadata.seed_of) or validation.folder.name
        in_earnest = [result for result in validation.results if not result.claim.is_practice]
        for result in in_earnest or validation.results:
            groups[result.claim.task, result.claim.corpus][_key(result)][system].append(result)
    figures = reported_figures()
    sections = [
        Section(
            task=task,
            corpus=corpus,
            boards=[_board(key, results) for key, results in sorted(groups[task, corpus].items())],
            reported=[r for r in figures if r.task == task and corpus in r.corpora],
        )
        for corpus in CORPORA
        for task in TASKS
    ]
    shown = [section for section in sections if section.boards or section.reported]
    return Leaderboard(
        sections=sorted(shown, key=lambda section: not section.boards),
        submissions={v.folder.name: v.metadata for v in validations if v.metadata},
        overall=_overall([groups[DEFAULT_TASK, corpus] for corpus in OPEN_CORPORA]),
    )


def _key(result: CheckedResult) -> _BoardKey:
    claim, evaluation, rules = result.claim, result.evaluation, result.claim.other_rules()
    subset, domains = evaluation.signature.subset if evaluation else claim.subset, _domains(result)
    is_given = claim.gold_mentions and not get_task(claim.task).gives_mentions
    title = [
        "online" if claim.online else "offline",
        "gold mentions given" if is_given else "",
        f"subset {subset}" if subset else "",
        *(f"{rule} {value}" for rule, value in rules.items()),
        f"{claim.split} split",
        evaluation.signature.variant if evaluation else "unverified",
        f"only the domains {', '.join(domains)}" if domains else "",
    ]
    return _BoardKey(
        unverified=evaluation is None,
        not_test=claim.split != "test",
        gold_mentions=claim.gold_mentions,
        offline=not claim.online,
        other_rules=bool(rules),
        signature=claim.signature,
        title="; ".join(filter(None, title)).capitalize(),
    )


def _domains(result: CheckedResult) -> list[str]:
    return sorted((result.evaluation.signature if result.evaluation else result.claim).domains)


def _evaluations(results: _Runs) -> dict[str, list[Evaluation]]:
    return {name: [r.evaluation for r in runs if r.evaluation] for name, runs in results.items()}


def _overall(corpora: Sequence[Mapping[_BoardKey, _Runs]]) -> Benchmark | None:
    """Each corpus brings its best-filled board of online systems under its own rules."""
    columns = {}
    for boards in corpora:
        standard = [results for key, results in boards.items() if key.is_standard]
        if not standard:
            return None
        systems = _evaluations(max(standard, key=len))
        columns[column_title(next(iter(systems.values()))[0].signature)] = systems
    everywhere = sorted(set.intersection(*map(set, columns.values())))
    cells = {name: {title: columns[title][name] for title in columns} for name in everywhere}
    for row in cells.values():
        if any(map(_is_cached, chain(*row.values()))):  # Latency and usage are read from `aligned`.
            row |= {title: [replace(run, aligned=None) for run in row[title]] for title in row}
    return tabulate(cells) if cells else None


def _is_cached(run: Evaluation) -> bool:
    """Then it has the latency and the cost of its cache, so neither is published."""
    return bool(run.usage.get(CACHED_REPLIES))


def _board(key: _BoardKey, results: _Runs) -> Board:
    first = next(iter(results.values()))[0]
    corpus, headline = CORPORA[first.claim.corpus], first.claim.headline
    ranked = corpus.rankable and not key.unverified
    if key.unverified:
        note = f"Claimed and not ranked: {corpus.name} was not on disk to score these files again."
        entries = [
            Entry(submission=name, scores={headline: fmean(r.claim.scores[headline] for r in runs)})
            for name, runs in sorted(results.items())
        ]
    else:
        evaluations = _evaluations(results)
        # Holm's correction asks for a p-value below 0.05 / pairs, which takes enough samples.
        comparison = compare(evaluations, samples=max(SAMPLES, 50 * comb(len(results), 2)))
        caveat = comparison.caveat if ranked else "This corpus is a toy, and never ranked."
        note = f"{'; '.join(conditions(comparison.signature, comparison.dialogues))}. {caveat}"
        entries = [
            _entry(system, evaluations[system.name][0], comparison.systems if ranked else [])
            for system in comparison.systems
        ]
    return Board(
        title=key.title,
        note=note.strip(),
        signature=key.signature,
        online=not key.offline,
        gold_mentions=key.gold_mentions,
        domains=_domains(first),
        verified=not key.unverified,
        ranked=ranked,
        columns=[*entries[0].scores],
        entries=entries,
    )


def _entry(system: SystemResult, first_run: Evaluation, ranking: Sequence[SystemResult]) -> Entry:
    """`ranking` is empty where the board is not ranked."""
    usage, is_cached = first_run.usage, _is_cached(first_run)
    usage.pop(CACHED_REPLIES, None)
    not_better = (other.name for other in ranking if system.name not in other.better_than)
    return Entry(
        submission=system.name,
        scores={first_run.scores.headline_name: system.score, **system.parts},
        interval=system.interval,
        rank=system.rank if ranking else None,
        tied_with=[name for name in not_better if name not in (system.name, *system.better_than)],
        latency=None if is_cached else _latency(first_run),
        runs=system.runs,
        deviation=system.deviation,
        usage={} if is_cached else usage,
    )


def _latency(run: Evaluation) -> Latency | None:
    header, rows = run.header, [*run.aligned.answered] if run.aligned else []
    is_timed = all(row.ms is not None for row in rows)
    if not (header and header.is_timed_alone and header.hardware and is_timed):
        return None
    summary = latency_summary(rows)
    return Latency(header.hardware, summary["p50"], summary["p95"]) if summary else None
