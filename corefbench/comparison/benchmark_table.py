"""One table of several systems on several corpora: scores, their mean, latency and cost."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from corefbench.comparison import bootstrap
from corefbench.comparison.bootstrap import Estimate, Interval
from corefbench.comparison.significance import refuse_incomparable
from corefbench.comparison.tables import Table, markdown_text, to_csv
from corefbench.comparison.titles import conditions, metric_title, percent, usage_title
from corefbench.formats.document import base_name
from corefbench.harness.runner import latency_summary
from corefbench.systems.usage import total_usage
from corefbench.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, kw_only=True)
class Column:
    """A corpus as it was scored."""

    title: str
    """Its name, with what sets it apart from the whole corpus."""
    signature: str
    conditions: list[str]


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Of one corpus, or of all together. Scores are fractions."""

    score: float
    interval: Interval | None
    latency_ms: dict[str, float] | None
    timed_alone: bool
    """False if some turns shared the system with others, in batches or concurrently."""
    usage: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class BenchmarkRow:
    name: str
    options: dict[str, str]
    remarks: list[str]
    corpora: dict[str, Figures]
    """By the columns' titles."""
    mean: Figures
    """The mean of the scores, the latency over all turns, and the total usage."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """What `benchmark` returns."""

    headline: str
    corpora: list[Column]
    systems: list[BenchmarkRow]
    """The highest mean first."""
    left_out: list[str]
    """The open corpora, and their domains, that could not be had."""
    hardware: list[str]
    samples: int
    seed: int

    @property
    def caption(self) -> str:
        """The conditions and the method, which belong under the table."""
        machines = " and ".join(self.hardware)
        shared = any(s.mean.latency_ms and not s.mean.timed_alone for s in self.systems)
        sentences = [
            f"{metric_title(self.headline)}, with 95% intervals from {self.samples:,} bootstrap "
            f"samples of dialogues (seed {self.seed})",
            *(f"{column.title}: {', '.join(column.conditions)}" for column in self.corpora),
            "The mean weighs these corpora alike, and compares only with a mean over the same"
            if len(self.corpora) > 1
            else "",
            f"Not at hand, and left out: {'; '.join(self.left_out)}" if self.left_out else "",
            f"Latency is for a turn{machines and f', on {machines}'}",
            "Counts are totals over the corpora" if self._counts() else "",
            "Shared: timed with other dialogues under way" if shared else "",
        ]
        return ". ".join(filter(None, sentences)) + "."

    @property
    def signatures(self) -> list[str]:
        return [column.signature for column in self.corpora]

    def table(self) -> Table:
        means = [f"Mean of {len(self.corpora)}"] if len(self.corpora) > 1 else []
        counts = self._counts()
        rows = [
            [
                f"{s.name} ({', '.join(s.remarks)})" if s.remarks else s.name,
                *map(_score_text, [*s.corpora.values(), *(s.mean for _ in means)]),
                _latency_text(s.mean),
                *(f"{s.mean.usage[name]:,}" if name in s.mean.usage else "" for name in counts),
            ]
            for s in self.systems
        ]
        titles = map(usage_title, counts)
        corpora = [column.title for column in self.corpora]
        return Table(["System", *corpora, *means, "ms, p50 / p95", *titles], rows)

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench benchmark --json` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_markdown(self) -> str:
        notes = f"{self.caption} Signatures: {', '.join(self.signatures)}"
        return f"{self.table().to_markdown()}\n{markdown_text(notes)}\n"

    def to_latex(self) -> str:
        """A `table` environment, which needs the booktabs package."""
        return self.table().to_latex(self.caption, f"Signatures: {', '.join(self.signatures)}")

    def to_csv(self) -> str:
        """A row for each system and corpus, and one for each system's mean."""
        return to_csv(self._records())

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows of the CSV."""
        import pandas

        return pandas.DataFrame(self._records()).set_index(["system", "corpus"])

    def _counts(self) -> list[str]:
        return [*total_usage(system.mean.usage for system in self.systems)]

    def _records(self) -> list[dict[str, object]]:
        titles = [column.title for column in self.corpora]
        places = [
            *zip(titles, self.signatures, strict=True),
            (f"mean of {', '.join(titles)}", None),
        ]
        return [
            {
                "system": system.name,
                "corpus": corpus,
                self.headline: figures.score,
                "low": figures.interval and figures.interval.low,
                "high": figures.interval and figures.interval.high,
                **{f"{p}_ms": (figures.latency_ms or {}).get(p) for p in ("p50", "p95")},
                "timed_alone": figures.timed_alone,
                **{f"usage_{name}": figures.usage.get(name) for name in self._counts()},
                "remarks": ", ".join(system.remarks),
                "signature": signature,
            }
            for system in self.systems
            for (corpus, signature), figures in zip(
                places, [*system.corpora.values(), system.mean], strict=True
            )
        ]


def tabulate(
    cells: Mapping[str, Mapping[str, Evaluation | Sequence[Evaluation]]],
    *,
    remarks: Mapping[str, Sequence[str]] | None = None,
    left_out: Sequence[str] = (),
    samples: int = bootstrap.SAMPLES,
    seed: int = bootstrap.SEED,
) -> Benchmark:
    """`cells` has each system's evaluation on each corpus, by the title of its column.

    Several in one cell are seeds. They give its score, and the first its latency and usage.
    """
    seeds = {
        name: {title: [c] if isinstance(c, Evaluation) else c for title, c in row.items()}
        for name, row in cells.items()
    }
    results = {name: {title: c[0] for title, c in row.items()} for name, row in seeds.items()}
    first = next(iter(results.values()))
    estimates = {}
    for title in first:
        column = {name: row[title] for name, row in seeds.items()}
        refuse_incomparable(column)
        scores = [[*map(bootstrap.in_name_order, runs)] for runs in column.values()]
        drawn = bootstrap.resample(scores, samples=samples, seed=seed)
        estimates[title] = dict(zip(column, drawn, strict=True))
    standings = [
        _standing(name, row, {t: estimates[t][name] for t in first}, (remarks or {}).get(name, []))
        for name, row in results.items()
    ]
    headers = [evaluation.header for row in results.values() for evaluation in row.values()]
    return Benchmark(
        headline=next(iter(first.values())).headline_name,
        corpora=[
            Column(
                title=title,
                signature=str(evaluation.signature),
                conditions=[
                    *filter(None, [evaluation.signature.split]),
                    *conditions(evaluation.signature, evaluation.scores.dialogues),
                ],
            )
            for title, evaluation in first.items()
        ],
        systems=sorted(standings, key=lambda standing: -standing.mean.score),
        left_out=[*left_out],
        hardware=sorted({header.hardware for header in headers if header and header.hardware}),
        samples=samples,
        seed=seed,
    )


def _standing(
    name: str,
    row: Mapping[str, Evaluation],
    estimates: Mapping[str, Estimate],
    remarks: Sequence[str],
) -> BenchmarkRow:
    headers = [evaluation.header for evaluation in row.values() if evaluation.header]
    mean = _mean([(estimates[title], row[title]) for title in estimates])
    return BenchmarkRow(
        name=name,
        options=next((header.options for header in headers if header.options), {}),
        remarks=[*(["offline"] if any(h.online is False for h in headers) else []), *remarks],
        corpora={title: _figures(estimates[title], [row[title]]) for title in estimates},
        mean=_figures(mean, [*row.values()]),
    )


def _mean(parts: Sequence[tuple[Estimate, Evaluation]]) -> Estimate:
    """Corpora vary apart from each other, unless they are two labellings of the same dialogues.

    All were resampled from one seed, as `compare` does it, so each one's draws are shuffled.
    """
    value = fmean(estimate.value for estimate, _ in parts)
    if not all(len(estimate.deviations) for estimate, _ in parts):
        return Estimate(value, np.zeros(0))
    deviations = []
    for estimate, evaluation in parts:
        names = "\n".join(sorted(map(base_name, evaluation.dialogue_ids)))
        rng = np.random.default_rng(zlib.crc32(names.encode(errors="replace")))
        deviations.append(rng.permutation(estimate.deviations))
    return Estimate(value, np.mean(deviations, axis=0))


def _figures(estimate: Estimate, evaluations: Sequence[Evaluation]) -> Figures:
    rows = [row for e in evaluations if e.aligned for row in e.aligned.answered]
    return Figures(
        score=estimate.value,
        interval=estimate.interval(),
        latency_ms=latency_summary([row.ms for row in rows if row.ms is not None]),
        timed_alone=all(e.header is not None and e.header.is_timed_alone for e in evaluations),
        usage=total_usage(row.usage for row in rows),
    )


def _score_text(figures: Figures) -> str:
    if (interval := figures.interval) is None:
        return percent(figures.score)
    return f"{percent(figures.score)} ({100 * interval.low:.1f} to {100 * interval.high:.1f})"


def _latency_text(figures: Figures) -> str:
    if (latency := figures.latency_ms) is None:
        return ""
    return f"{latency['p50']:.2f} / {latency['p95']:.2f}{'' if figures.timed_alone else ' shared'}"
