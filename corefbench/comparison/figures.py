"""A system's figures, and their columns in any table of scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from corefbench.comparison.bootstrap import Estimate, Interval
from corefbench.comparison.tables import Column
from corefbench.comparison.titles import metric_title, percent, usage_title
from corefbench.metrics import Scores
from corefbench.tasks.evaluation import Evaluation


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Scores are fractions, and means over a system's runs."""

    score: float
    """The headline: as a rule CoNLL F1, or the F1 of another task or of links."""
    interval: Interval | None = None
    parts: dict[str, float] = field(default_factory=dict)
    """The three F1s behind the headline, or else precision and recall."""
    deviation: float | None = None
    """The sample standard deviation of the runs' headlines, if there are several."""

    @staticmethod
    def of(runs: Sequence[Evaluation], estimate: Estimate | None = None) -> "Figures":
        parts = [_parts(run.scores) for run in runs]
        headlines = [run.scores.headline for run in runs]
        return Figures(
            score=fmean(headlines),
            interval=estimate.interval() if estimate else None,
            parts={name: fmean(own[name] for own in parts) for name in parts[0]},
            deviation=stdev(headlines) if len(runs) > 1 else None,
        )

    def to_record(self, headline: str) -> dict[str, object]:
        """The headline and its interval, as CSV and a DataFrame name them."""
        return {
            headline: self.score,
            "low": self.interval and self.interval.low,
            "high": self.interval and self.interval.high,
        }


def _parts(scores: Scores) -> dict[str, float]:
    names = scores.headline_metrics
    if len(names) > 1:
        return {name: scores.metrics[name].f1 for name in names}
    only = scores.metrics[names[0]]
    return {"precision": only.precision, "recall": only.recall}


def mean_text(mean: float, deviation: float | None) -> str:
    return percent(mean) + ("" if deviation is None else f" ± {percent(deviation)}")


def interval_text(interval: Interval | None) -> str:
    return "none" if interval is None else f"{percent(interval.low)} to {percent(interval.high)}"


def score_column(title: str, rows: Sequence[Figures | None], style: str = "") -> Column:
    """In all these columns, a row that is None has no gold."""
    cells = [mean_text(row.score, row.deviation) if row else "no gold" for row in rows]
    values = [row.score if row else None for row in rows]
    return Column(title, cells, style=style, values=values, higher_is_better=True)


def interval_column(rows: Sequence[Figures | None]) -> Column:
    cells = [interval_text(row.interval) if row else "" for row in rows]
    lows = [row.interval.low if row and row.interval else None for row in rows]
    return Column("95% interval", cells, style="note", values=lows, higher_is_better=True)


def part_columns(
    rows: Sequence[Figures | None], title: Callable[[str], str] = metric_title
) -> list[Column]:
    columns = []
    for name in next((row.parts for row in rows if row), {}):
        values = [row.parts[name] if row else None for row in rows]
        cells = ["" if value is None else percent(value) for value in values]
        columns.append(Column(title(name), cells, values=values, higher_is_better=True))
    return columns


def link_columns(scores: Sequence[float | None]) -> list[Column]:
    """That of `breakdown.links_without_i_you`, if any row has such a score."""
    cells = ["" if score is None else percent(score) for score in scores]
    title = metric_title("links_without_i_you")
    return [Column(title, cells, style="wrapped", values=scores, higher_is_better=True)] * any(
        cells
    )


def usage_columns(rows: Sequence[Mapping[str, float]]) -> list[Column]:
    """A column for each count that any system reports. A mean over runs may have a decimal."""
    columns = []
    for name in sorted(set().union(*rows)):
        values = [row.get(name) for row in rows]
        cells = ["" if value is None else f"{value:,.1f}".removesuffix(".0") for value in values]
        columns.append(Column(usage_title(name), cells, style="wrapped", values=values))
    return columns
