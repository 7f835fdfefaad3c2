"""Sorts valid submissions into boards, each a table of scores that may be compared."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import comb
from statistics import fmean
from typing import TypeAlias

from msgspec import Struct

from corefbench.comparison.benchmark_table import Benchmark, tabulate
from corefbench.comparison.bootstrap import SAMPLES, Interval
from corefbench.comparison.result import Comparison
from corefbench.comparison.significance import compare
from corefbench.comparison.titles import conditions
from corefbench.leaderboard.reported import Reported, reported_figures
from corefbench.leaderboard.submission import Metadata
from corefbench.leaderboard.validation import CACHED, CheckedResult, Latency, Validation
from corefbench.loaders import CORPORA
from corefbench.loaders.registry import OPEN_CORPORA
from corefbench.tasks import TASKS, get_task
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.registry import DEFAULT_TASK

_Runs: TypeAlias = Mapping[str, Sequence[CheckedResult]]
"""Each system's results on one board, one for each seed."""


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


def arrange(validations: Sequence[Validation]) -> Leaderboard:
    groups: dict[tuple[str, str], dict[tuple[object, ...], dict[str, list[CheckedResult]]]]
    groups = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    # A row has the latency and usage of its first result, which must not be a further seed's.
    for validation in sorted(validations, key=lambda v: bool(v.metadata and v.metadata.seed_of)):
        system = (validation.metadata and validation.metadata.seed_of) or validation.folder.name
        for result in validation.results:
            claim = result.claim
            # Also the order of the boards. Unverified, a signature is only a claim like the rest.
            key = (
                result.status != "verified",
                claim.split != "test",
                claim.gold_mentions,
                not claim.online,
                bool(_other_rules(result)),
                claim.signature,
                *([] if result.evaluation else [claim.subset or "", *sorted(claim.domains)]),
            )
            groups[claim.task, claim.corpus][key][system].append(result)
    figures = reported_figures()
    sections = [
        Section(
            task=task,
            corpus=corpus,
            boards=[_board(results) for _, results in sorted(groups[task, corpus].items())],
            reported=[r for r in figures if r.task == task and corpus in r.corpora],
        )
        for corpus in CORPORA
        for task in TASKS
    ]
    shown = [section for section in sections if section.boards or section.reported]
    return Leaderboard(
        sections=sorted(shown, key=lambda section: not section.boards),
        submissions={v.folder.name: v.metadata for v in validations if v.metadata},
        overall=_overall(
            {corpus: [*groups[DEFAULT_TASK, corpus].values()] for corpus in OPEN_CORPORA}
        ),
    )


def _overall(boards: Mapping[str, Sequence[_Runs]]) -> Benchmark | None:
    """Each corpus brings its best-filled table of online systems under its own rules."""
    columns = {}
    for corpus, tables in boards.items():
        fitting = [table for table in tables if _is_standard(next(iter(table.values()))[0])]
        if not fitting:
            return None
        table = max(fitting, key=len)
        domains = next(iter(table.values()))[0].claim.domains
        columns[f"{corpus} ({', '.join(sorted(domains))})" if domains else corpus] = table
    everywhere = sorted(set.intersection(*map(set, columns.values())))
    cells = {
        name: {title: _evaluations(table[name]) for title, table in columns.items()}
        for name in everywhere
    }
    return tabulate(cells) if cells else None


def _is_standard(result: CheckedResult) -> bool:
    claim = result.claim
    plain = claim.online and claim.split == "test" and not claim.gold_mentions
    return plain and result.evaluation is not None and not _other_rules(result)


def _other_rules(result: CheckedResult) -> dict[str, str]:
    """The rules in its signature that are not a corpus's own, however they were asked for."""
    signed = dict(part.partition(":")[::2] for part in result.claim.signature.split("|"))
    if signed.get("singletons") == "drop":
        del signed["singletons"]
    return {n: signed[n] for n in ("singletons", "match", "zeros", "plurals") if n in signed}


def _evaluations(runs: Sequence[CheckedResult]) -> list[Evaluation]:
    return [run.evaluation for run in runs if run.evaluation]


def _usage(result: CheckedResult) -> dict[str, int]:
    usage = result.evaluation.usage if result.evaluation else {}
    return {} if usage.pop(CACHED, 0) else usage


def _board(results: _Runs) -> Board:
    first = next(iter(results.values()))[0]
    claim, evaluation = first.claim, first.evaluation
    corpus, headline = CORPORA[claim.corpus], claim.headline
    domains = [*evaluation.signature.domains] if evaluation else sorted(claim.domains)
    subset = evaluation.signature.subset if evaluation else claim.subset
    title = [
        "online" if claim.online else "offline",
        "gold mentions given"
        if claim.gold_mentions and not get_task(claim.task).gives_mentions
        else "",
        f"subset {subset}" if subset else "",
        *(f"{rule} {value}" for rule, value in _other_rules(first).items()),
        f"{claim.split} split",
        evaluation.signature.variant if evaluation else "unverified",
        f"only the domains {', '.join(domains)}" if domains else "",
    ]
    if evaluation:
        comparison = _compared(results)
        caveat = comparison.caveat if corpus.rankable else "This corpus is a toy, and never ranked."
        note = f"{'; '.join(conditions(comparison.signature, comparison.dialogues))}. {caveat}"
        entries = _entries(comparison, results, ranked=corpus.rankable)
    else:
        note = f"Claimed and not ranked: {corpus.name} was not on disk to score these files again."
        entries = [
            Entry(
                submission=name,
                scores={headline: fmean(r.claim.scores[headline] for r in results[name])},
            )
            for name in sorted(results)
        ]
    return Board(
        title="; ".join(filter(None, title)).capitalize(),
        note=note.strip(),
        signature=claim.signature,
        online=claim.online,
        gold_mentions=claim.gold_mentions,
        domains=domains,
        verified=evaluation is not None,
        ranked=evaluation is not None and corpus.rankable,
        columns=[*entries[0].scores],
        entries=entries,
    )


def _compared(results: _Runs) -> Comparison:
    evaluations = {name: _evaluations(runs) for name, runs in results.items()}
    # Holm's correction asks for a p-value below 0.05 / pairs, which takes enough samples.
    return compare(evaluations, samples=max(SAMPLES, 50 * comb(len(results), 2)))


def _entries(comparison: Comparison, results: _Runs, *, ranked: bool) -> list[Entry]:
    ties = {(p.first, p.second) for p in comparison.differences if ranked and not p.significant}
    names = [system.name for system in comparison.systems]
    return [
        Entry(
            submission=system.name,
            scores={results[system.name][0].claim.headline: system.score, **system.parts},
            interval=system.interval,
            rank=system.rank if ranked else None,
            tied_with=[n for n in names if (n, system.name) in ties or (system.name, n) in ties],
            latency=results[system.name][0].latency,
            runs=system.runs,
            deviation=system.deviation,
            usage=_usage(results[system.name][0]),
        )
        for system in comparison.systems
    ]
