"""One table of several systems on several corpora: scores, their mean, latency and cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any

import msgspec

from corefbench.comparison import bootstrap
from corefbench.comparison.breakdown import links_without_i_you
from corefbench.comparison.figures import Figures, link_columns, usage_columns
from corefbench.comparison.tables import CaptionedTables, Column, Table, to_csv
from corefbench.comparison.titles import conditions, metric_title, percent
from corefbench.errors import counted
from corefbench.formats import Header
from corefbench.harness.runner import latency_summary
from corefbench.systems.usage import total_usage
from corefbench.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    import pandas

LINKS_NOTE = (
    "Links without I/you is the F1 of the links of all mentions but first- and second-person "
    "pronouns, as a mean over the English corpora"
)


@dataclass(frozen=True, kw_only=True)
class ScoredCorpus:
    title: str
    """Its name, with what sets it apart from the whole corpus."""
    signature: str
    conditions: list[str]


@dataclass(frozen=True, kw_only=True)
class BenchmarkFigures(Figures):
    """Of one corpus, or of all together."""

    latency_ms: dict[str, float] | None
    timed_alone: bool
    """False if some turns shared the system with others, in batches or concurrently."""
    usage: dict[str, int]
    links_without_i_you: float | None
    """Of all corpora together, it is the mean over the English ones."""
    training_overlap: int
    """How many of the dialogues the system is known to have trained on."""


@dataclass(frozen=True, kw_only=True)
class BenchmarkRow:
    name: str
    options: dict[str, str]
    remarks: list[str]
    corpora: dict[str, BenchmarkFigures]
    """By the columns' titles. A system that knows only English lacks those of other languages."""
    mean: BenchmarkFigures | None
    """The mean of the scores, the latency over all turns and the total usage, if it lacks none."""
    better_than: list[str] = field(default_factory=list)
    """The systems whose mean is significantly lower, after Holm's correction."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """What `benchmark` returns."""

    headline: str
    corpora: list[ScoredCorpus]
    systems: list[BenchmarkRow]
    """The highest mean first."""
    left_out: list[str]
    """The corpora of a suite, and their domains, that could not be had or run."""
    hardware: list[str]
    samples: int
    seed: int

    @property
    def caption(self) -> str:
        """The conditions and the method, which belong under the table."""
        machines = " and ".join(self.hardware)
        means = [system.mean for system in self.systems if system.mean]
        shared = any(mean.latency_ms and not mean.timed_alone for mean in means)
        sentences = [
            f"{metric_title(self.headline)}, with 95% intervals from {self.samples:,} bootstrap "
            f"samples of dialogues (seed {self.seed})",
            *(f"{column.title}: {', '.join(column.conditions)}" for column in self.corpora),
            "The mean weighs these corpora alike, and compares only with a mean over the same"
            if len(self.corpora) > 1
            else "",
            f"Left out: {'; '.join(self.left_out)}" if self.left_out else "",
            LINKS_NOTE if any(mean.links_without_i_you is not None for mean in means) else "",
            f"Latency is for a turn{machines and f', on {machines}'}",
            "Counts are totals over the corpora" if any(mean.usage for mean in means) else "",
            "Shared: timed with other dialogues under way" if shared else "",
        ]
        return ". ".join(filter(None, sentences)) + "."

    @property
    def signatures(self) -> list[str]:
        return [column.signature for column in self.corpora]

    def table(self) -> Table:
        systems, means = self.systems, [system.mean for system in self.systems]
        scores = {
            c.title: [system.corpora.get(c.title) for system in systems] for c in self.corpora
        }
        if len(scores) > 1:
            scores[f"Mean of {len(scores)}"] = means
        names = [f"{s.name} ({', '.join(s.remarks)})" if s.remarks else s.name for s in systems]
        columns = [
            Column("System", names, is_text=True),
            *(Column(title, [*map(_score_text, cells)]) for title, cells in scores.items()),
            *link_columns([mean.links_without_i_you if mean else None for mean in means]),
            Column("ms, p50 / p95", [*map(_latency_text, means)]),
            *usage_columns([mean.usage if mean else {} for mean in means]),
        ]
        return Table(columns)

    def print(self) -> None:
        """Print the table of `corefbench benchmark`."""
        self._captioned().print()

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench benchmark --json` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_markdown(self) -> str:
        return self._captioned().to_markdown()

    def to_latex(self) -> str:
        """A `table` environment, which needs the booktabs package."""
        return self._captioned().to_latex()

    def to_csv(self) -> str:
        """A row for each system and corpus, and one for each system's mean."""
        return to_csv(self._records())

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows of the CSV."""
        import pandas

        return pandas.DataFrame(self._records()).set_index(["system", "corpus"])

    def _captioned(self) -> CaptionedTables:
        return CaptionedTables([self.table()], self.caption, self.signatures)

    def _records(self) -> list[dict[str, object]]:
        counts = total_usage(system.mean.usage for system in self.systems if system.mean)
        titles = [column.title for column in self.corpora]
        places = [
            *zip(titles, self.signatures, strict=True),
            (f"mean of {', '.join(titles)}", None),
        ]
        return [
            {
                "system": system.name,
                "corpus": corpus,
                **figures.to_record(self.headline),
                **{f"{p}_ms": (figures.latency_ms or {}).get(p) for p in ("p50", "p95")},
                "timed_alone": figures.timed_alone,
                **{f"usage_{name}": figures.usage.get(name) for name in counts},
                "remarks": ", ".join(system.remarks),
                "signature": signature,
                "links_without_i_you": figures.links_without_i_you,
                "training_overlap": figures.training_overlap,
            }
            for system in self.systems
            for (corpus, signature), figures in zip(
                places, [*map(system.corpora.get, titles), system.mean], strict=True
            )
            if figures
        ]


def tabulate(
    cells: Mapping[str, Mapping[str, Evaluation | Sequence[Evaluation]]],
    titles: Sequence[str],
    *,
    left_out: Sequence[str] = (),
) -> Benchmark:
    """`cells` has each system's evaluation on each corpus, by its title among `titles`.

    Several in one cell are seeds. They give its score, and the first its latency and usage.
    """
    seeds = {
        name: {title: [c] if isinstance(c, Evaluation) else c for title, c in row.items()}
        for name, row in cells.items()
    }
    columns = {
        title: {n: row[title] for n, row in seeds.items() if title in row} for title in titles
    }
    first = {title: next(iter(column.values()))[0] for title, column in columns.items()}
    estimates = {title: bootstrap.resample(column) for title, column in columns.items()}
    rows = [
        _row(name, row, {t: estimates[t][name] for t in titles if t in row}, len(titles))
        for name, row in seeds.items()
    ]
    rows.sort(key=lambda row: -row.mean.score if row.mean else 1)
    pairs = [*combinations([row for row in rows if row.mean], 2)]
    p_values = [_p_value(*([estimates[t][row.name] for t in titles] for row in p)) for p in pairs]
    for (better, worse), p_value in zip(pairs, bootstrap.holm(p_values), strict=True):
        better.better_than.extend([worse.name] * (p_value < bootstrap.ALPHA))
    headers = [runs[0].header for row in seeds.values() for runs in row.values()]
    return Benchmark(
        headline=next(iter(first.values())).scores.headline_name,
        corpora=[_scored_corpus(title, evaluation) for title, evaluation in first.items()],
        systems=rows,
        left_out=[*left_out],
        hardware=sorted({header.hardware for header in headers if header and header.hardware}),
        samples=bootstrap.SAMPLES,
        seed=bootstrap.SEED,
    )


def _p_value(one: Sequence[bootstrap.Estimate], other: Sequence[bootstrap.Estimate]) -> float:
    if len(one) == 1:
        return bootstrap.p_value(one[0], other[0], bootstrap.SEED)
    return bootstrap.p_value_of_means(one, other)


def _scored_corpus(title: str, evaluation: Evaluation) -> ScoredCorpus:
    signature = evaluation.signature
    said = [*filter(None, [signature.split]), *conditions(signature, evaluation.scores.dialogues)]
    return ScoredCorpus(title=title, signature=str(signature), conditions=said)


def _row(
    name: str,
    seeds: Mapping[str, Sequence[Evaluation]],
    estimates: Mapping[str, bootstrap.Estimate],
    columns: int,
) -> BenchmarkRow:
    headers = {title: runs[0].header or Header() for title, runs in seeds.items()}
    mean = Figures(
        score=fmean(estimate.value for estimate in estimates.values()),
        interval=bootstrap.interval_of_mean([*estimates.values()]),
    )
    remarks = [
        "offline" * any(h.online is False and not h.lookahead for h in headers.values()),
        "replay skipped" * any(header.replay_skipped for header in headers.values()),
        *(
            f"trained on {counted(header.training_overlap, 'scored dialogue')} of {title}"
            for title, header in headers.items()
            if header.training_overlap
        ),
    ]
    return BenchmarkRow(
        name=name,
        options=next((header.options for header in headers.values() if header.options), {}),
        remarks=[*filter(None, remarks)],
        corpora={t: _with_cost(Figures.of(seeds[t], estimates[t]), [seeds[t]]) for t in estimates},
        mean=_with_cost(mean, [*seeds.values()]) if len(estimates) == columns else None,
    )


def _with_cost(figures: Figures, corpora: Sequence[Sequence[Evaluation]]) -> BenchmarkFigures:
    headers = [runs[0].header or Header() for runs in corpora]
    rows = [row for first, *_ in corpora if first.aligned for row in first.aligned.answered]
    links = [score for score in map(links_without_i_you, corpora) if score is not None]
    return BenchmarkFigures(
        **vars(figures),
        latency_ms=latency_summary(rows),
        timed_alone=all(header.is_timed_alone for header in headers),
        usage=total_usage(row.usage for row in rows),
        links_without_i_you=fmean(links) if links else None,
        training_overlap=sum(header.training_overlap or 0 for header in headers),
    )


def _score_text(figures: Figures | None) -> str:
    if figures is None:
        return "English only"
    if (interval := figures.interval) is None:
        return percent(figures.score)
    return f"{percent(figures.score)} ({100 * interval.low:.1f} to {100 * interval.high:.1f})"


def _latency_text(figures: BenchmarkFigures | None) -> str:
    if figures is None or (latency := figures.latency_ms) is None:
        return ""
    return f"{latency['p50']:.2f} / {latency['p95']:.2f}{'' if figures.timed_alone else ' shared'}"
