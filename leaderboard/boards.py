"""Sorts valid submissions into boards, each a table of scores that may be compared."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, TypeAlias

import msgspec
from msgspec import Struct

from corefbench.comparison.benchmark_corpora import column_title
from corefbench.comparison.benchmark_table import (
    Benchmark,
    BenchmarkFigures,
    BenchmarkRow,
    tabulate,
)
from corefbench.comparison.bootstrap import Interval
from corefbench.comparison.figures import Figures
from corefbench.comparison.result import SystemResult
from corefbench.comparison.significance import compare
from corefbench.comparison.titles import conditions, overlap_remark
from corefbench.errors import counted
from corefbench.formats import Header
from corefbench.leaderboard.explanations import OVERALL
from corefbench.leaderboard.latency import Latency, Plot, latency_of, latency_plots
from corefbench.leaderboard.reported import Reported, reported_figures
from corefbench.leaderboard.submission import Metadata
from corefbench.leaderboard.validation import CheckedResult, Validation
from corefbench.loaders import CORPORA
from corefbench.loaders.registry import OPEN_CORPORA, SUITES
from corefbench.systems.usage import CACHED_REPLIES
from corefbench.tasks import TASKS, get_task
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.registry import DEFAULT_TASK

_Ranked: TypeAlias = SystemResult | BenchmarkRow
_Runs: TypeAlias = Mapping[str, Sequence[CheckedResult]]
"""Each system's results on one board, one for each seed."""


class Entry(Struct, frozen=True, kw_only=True):
    submission: str
    """The name of its folder."""
    scores: dict[str, float]
    interval: Interval | None = None
    rank: int | None = None
    """As `compare` gives it."""
    tied_with: list[str] = []
    """The submissions that the paired test cannot separate from it."""
    latency: Latency | None = None
    untimed: str = ""
    """Why there is no latency."""
    links_without_i_you: float | None = None
    remarks: list[str] = []
    """Where its training data holds dialogues that it is scored on."""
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


class Board(Struct, frozen=True, kw_only=True):
    title: str
    note: str
    signature: str = ""
    """Empty for the table of a suite, whose `columns` after the mean are its corpora."""
    online: bool = True
    gold_mentions: bool = False
    domains: list[str] = []
    """Empty for the whole corpus."""
    verified: bool = True
    ranked: bool = False
    columns: list[str]
    """The names of the scores, the headline first."""
    entries: list[Entry]

    @property
    def is_overall(self) -> bool:
        return self.verified and not self.signature

    def plots(self) -> list[Plot]:
        return latency_plots((e.submission, e.figures.score, e.latency) for e in self.entries)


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
    suites: list[Board] = []
    """The overall tables."""
    overall: Benchmark | None = None
    """The first of them as `benchmark` gives it, by the names of the systems' folders."""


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
        results = [_with_overlap(result, validation.metadata) for result in validation.results]
        for result in [r for r in results if not r.claim.is_practice] or results:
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
    submissions = {v.folder.name: v.metadata for v in validations if v.metadata}
    suites = _suites({corpus: groups[DEFAULT_TASK, corpus] for corpus in CORPORA})
    return Leaderboard(
        sections=sorted(shown, key=lambda section: not section.boards),
        submissions=submissions,
        suites=[board for board, _ in suites],
        overall=suites[0][1] if suites else None,
    )


def _with_overlap(result: CheckedResult, metadata: Metadata | None) -> CheckedResult:
    """Put what the authors declare where a run of our own models states it: in the header."""
    corpus, run = CORPORA[result.claim.corpus], result.evaluation
    count = metadata.overlap.get(corpus.turns_of or corpus.name) if metadata else None
    if (
        not (run and count)
        or result.claim.split != "test"
        or (run.header or Header()).training_overlap
    ):
        return result
    header = msgspec.structs.replace(run.header or Header(), training_overlap=count)
    return replace(result, evaluation=replace(run, header=header))


def _key(result: CheckedResult) -> _BoardKey:
    claim, evaluation, rules = result.claim, result.evaluation, result.claim.other_rules()
    subset, domains = evaluation.signature.subset if evaluation else claim.subset, _domains(result)
    is_given = claim.gold_mentions and not get_task(claim.task).gives_mentions
    lookahead = evaluation and evaluation.signature.lookahead
    title = [
        f"lookahead {lookahead}" if lookahead else "online" if claim.online else "offline",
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


def _suites(corpora: Mapping[str, Mapping[_BoardKey, _Runs]]) -> list[tuple[Board, Benchmark]]:
    """Each corpus brings its best-filled board of online systems under its own rules."""
    standard = {
        corpus: _evaluations(max(filled, key=len))
        for corpus, boards in corpora.items()
        if (filled := [results for key, results in boards.items() if key.is_standard])
    }
    suites: list[tuple[Board, Benchmark]] = []
    for title, names in [
        ("Overall: the English suite", SUITES["english"]),
        ("Overall: all languages", SUITES["all"]),
        ("Overall: three corpora", OPEN_CORPORA),  # Only for a system that the others lack.
    ]:
        columns = [standard.get(corpus, {}) for corpus in names]
        systems = sorted(set.intersection(*map(set, columns)))
        shown = {entry.submission for board, _ in suites for entry in board.entries}
        if systems and not (names is OPEN_CORPORA and shown.issuperset(systems)):
            cells = {n: {column_title(c[n][0].signature): c[n] for c in columns} for n in systems}
            suites.append(_suite(title, cells))
    return suites


def _suite(title: str, cells: dict[str, dict[str, list[Evaluation]]]) -> tuple[Board, Benchmark]:
    timings = {name: latency_of([runs[0] for runs in row.values()]) for name, row in cells.items()}
    table = tabulate(cells, [*next(iter(cells.values()))])
    for index, row in enumerate(table.systems):
        if timings[row.name][1] == "cached":
            corpora = {name: _without_cost(figures) for name, figures in row.corpora.items()}
            table.systems[index] = replace(
                row, corpora=corpora, mean=row.mean and _without_cost(row.mean)
            )
    names = {column.title: column.title.partition(" ")[0] for column in table.corpora}
    entries = [
        Entry(
            submission=row.name,
            scores={
                table.headline: row.mean.score,
                **{names[t]: c.score for t, c in row.corpora.items()},
            },
            interval=row.mean.interval,
            rank=1 + sum(row.name in other.better_than for other in table.systems),
            tied_with=_ties(row, table.systems),
            latency=timings[row.name][0],
            untimed=timings[row.name][1],
            links_without_i_you=row.mean.links_without_i_you,
            remarks=[
                f"Trained on {counted(own.training_overlap, 'test dialogue')} of {names[corpus]}"
                for corpus, own in row.corpora.items()
                if own.training_overlap
            ],
        )
        for row in table.systems
        if row.mean
    ]
    partial = "; ".join(title for title, name in names.items() if title != name)
    note = OVERALL + (partial and f" Only some domains are scored: {partial}.")
    return Board(
        title=title, note=note, columns=[*entries[0].scores], entries=entries, ranked=True
    ), table


def _without_cost(figures: BenchmarkFigures) -> BenchmarkFigures:
    return replace(figures, latency_ms=None, usage={})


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
        comparison = compare(evaluations)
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


def _ties(system: _Ranked, ranking: Sequence[_Ranked]) -> list[str]:
    not_better = (other.name for other in ranking if system.name not in other.better_than)
    return [name for name in not_better if name not in (system.name, *system.better_than)]


def _entry(system: SystemResult, first_run: Evaluation, ranking: Sequence[SystemResult]) -> Entry:
    """`ranking` is empty where the board is not ranked."""
    usage, (latency, untimed) = first_run.usage, latency_of([first_run])
    usage.pop(CACHED_REPLIES, None)
    return Entry(
        submission=system.name,
        scores={first_run.scores.headline_name: system.score, **system.parts},
        interval=system.interval,
        rank=system.rank if ranking else None,
        tied_with=_ties(system, ranking),
        latency=latency,
        untimed=untimed,
        links_without_i_you=system.links_without_i_you,
        remarks=[*filter(None, [overlap_remark(system.training_overlap).capitalize()])],
        runs=system.runs,
        deviation=system.deviation,
        usage={} if untimed == "cached" else usage,
    )
