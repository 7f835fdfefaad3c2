"""The outcome of a comparison, and its forms for people and for programs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from corefbench.comparison import groups
from corefbench.comparison.bootstrap import Interval
from corefbench.comparison.tables import Table, markdown_text, to_csv
from corefbench.comparison.titles import conditions, group_title, metric_title, percent, usage_title
from corefbench.errors import counted
from corefbench.metrics import Score
from corefbench.tasks.evaluation import Signature
from corefbench.terminal import print_table, printable

if TYPE_CHECKING:
    import pandas

_FIGURES = ("precision", "recall", "f1")


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Scores are fractions, and means over a system's runs."""

    score: float
    """The headline: as a rule CoNLL F1, or the F1 of another task or of links."""
    interval: Interval | None
    parts: dict[str, float]
    """The three F1s behind the headline, or else precision and recall."""
    deviation: float | None
    """The sample standard deviation of the runs' headlines, if there are several."""


@dataclass(frozen=True, kw_only=True)
class SystemResult(Figures):
    name: str
    rank: int
    """One more than the number of systems that are significantly better."""
    runs: list[float]
    """The headline of each run."""
    better_than: list[str]
    online: bool | None
    """None if a file does not say."""
    missing_turns: int
    skipped_mentions: int = 0
    """Of its predictions, as unsupported."""
    metrics: dict[str, Score] = field(default_factory=dict)
    metric_deviations: dict[str, Score] | None = None
    usage: dict[str, float] = field(default_factory=dict)
    """The totals of one run, such as requests and tokens, if the system reports any."""


@dataclass(frozen=True, kw_only=True)
class Group:
    """Some of the dialogues, or some of the links."""

    size: dict[str, int]
    """The number of its `dialogues`, or of its gold `links`."""
    headline: str
    systems: dict[str, Figures | None]
    """None where the group has no gold."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The paired test of two systems. `first` has the higher score, or the same."""

    first: str
    second: str
    difference: float
    interval: Interval | None
    """Not corrected for the number of pairs."""
    p_value: float
    p_adjusted: float
    """After Holm's correction over all pairs."""
    significant: bool


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What `compare` returns. With `metrics`, a form also has each metric's P, R and F1."""

    signature: Signature
    dialogues: int
    samples: int
    seed: int
    alpha: float
    systems: list[SystemResult]
    """The highest score first."""
    differences: list[Difference]
    headline: str = "conll_f1"
    """The name of the figure that ranks the systems."""
    by: dict[str, dict[str, Group]] = field(default_factory=dict)
    """The tables that were asked for. `mention` gives two: `kind` and `distance`."""

    @property
    def caption(self) -> str:
        """The conditions and the method, which belong under any table of these results."""
        sentences = [
            "; ".join(conditions(self.signature, self.dialogues)),
            f"Intervals and paired tests from {self.samples:,} bootstrap samples of dialogues "
            f"(seed {self.seed})",
            f"Better than: p < {self.alpha:g} after Holm's correction for "
            f"{counted(len(self.differences), 'pair')}",
        ]
        if any(system.deviation is not None for system in self.systems):
            sentences.append("Several runs give a mean ± standard deviation")
        return f"{'. '.join(sentences)}. {self.caveat}".strip()

    @property
    def caveat(self) -> str:
        """Says so if even a win on every dialogue would not be significant."""
        if len(self.differences) * 2.0 ** (1 - self.dialogues) < self.alpha:
            return ""
        return "With so few dialogues, no test can separate this many systems."

    def print(self, *, metrics: bool = False) -> None:
        """Print the tables of `corefbench compare`."""
        first, *others = self._tables(metrics).values()
        for table in first, difference_table(self.differences), *others:
            if table.rows:
                print_table(table.header, table.rows, text_columns=table.text_columns)
                print()
        print(printable(f"{self.caption}\nSignature: {self.signature}"))

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench compare --json` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        tables = {
            name: {label: {**g["size"], "systems": g["systems"]} for label, g in table.items()}
            for name, table in fields.pop("by").items()
        }
        fields["systems"] = [{"name": system["name"], **system} for system in fields["systems"]]
        return fields | {"signature": str(self.signature)} | groups.as_json(tables)

    def to_markdown(self, *, metrics: bool = False) -> str:
        notes = markdown_text(f"{self.caption} Signature: {self.signature}")
        return "\n".join([*map(Table.to_markdown, self._tables(metrics).values()), f"{notes}\n"])

    def to_latex(self, *, metrics: bool = False) -> str:
        """A `table` environment for each table. They need the booktabs package."""
        return "\n".join(
            table.to_latex(title + self.caption, f"Signature: {self.signature}")
            for title, table in self._tables(metrics).items()
        )

    def to_csv(self, *, metrics: bool = False) -> str:
        return to_csv(self._records(metrics))

    def to_pandas(self, *, metrics: bool = False) -> "pandas.DataFrame":
        """The rows and columns of the CSV, indexed by system."""
        import pandas

        return pandas.DataFrame(self._records(metrics)).set_index("system")

    def _tables(self, metrics: bool) -> dict[str, Table]:
        """Each under the words that start its caption."""
        return {
            "": system_table(self),
            **({"Every metric. ": _metric_table(self.systems)} if metrics else {}),
            **{f"By {name}. ": _group_table(name, table) for name, table in self.by.items()},
        }

    def _records(self, metrics: bool) -> list[dict[str, object]]:
        signature = {"signature": str(self.signature)}
        whole = {"by": "all", "group": "all", "dialogues": self.dialogues} if self.by else {}
        records: list[dict[str, object]] = [
            {
                "system": system.name,
                "rank": system.rank,
                **_record(system, self.headline),
                "runs": len(system.runs),
                "deviation": system.deviation,
                "better_than": ", ".join(system.better_than),
                "online": system.online,
                "missing_turns": system.missing_turns,
                **signature,
                **{f"usage_{name}": total for name, total in system.usage.items()},
                **(_metric_record(system) if metrics else {}),
                **whole,
            }
            for system in self.systems
        ]
        records += [
            {"system": system, "by": name, "group": label, **group.size, **signature}
            | ({**_record(own, group.headline), "deviation": own.deviation} if own else {})
            for name, table in self.by.items()
            for label, group in table.items()
            for system, own in group.systems.items()
        ]
        columns = dict.fromkeys(column for record in records for column in record)
        return [columns | record for record in records]


def _record(figures: Figures, headline: str) -> dict[str, object]:
    return {
        **figures.parts,
        headline: figures.score,
        "low": figures.interval and figures.interval.low,
        "high": figures.interval and figures.interval.high,
    }


def _metric_record(system: SystemResult) -> dict[str, object]:
    return {
        f"{metric}_{figure}{suffix}": value
        for suffix, scores in (("", system.metrics), ("_deviation", system.metric_deviations or {}))
        for metric, score in scores.items()
        for figure, value in vars(score).items()
    }


def system_table(comparison: Comparison) -> Table:
    systems = comparison.systems
    numbers = {system.name: str(n) for n, system in enumerate(systems, 1)}
    titles = map(metric_title, [*systems[0].parts, comparison.headline])
    used = sorted({name for system in systems for name in system.usage})
    rows = [
        [
            numbers[system.name],
            _described(system),
            *_cells(system),
            ", ".join(numbers[name] for name in system.better_than),
            *(_total(system.usage[name]) if name in system.usage else "" for name in used),
        ]
        for system in systems
    ]
    header = ["#", "System", *titles, "95% interval", "Better than", *map(usage_title, used)]
    return Table(header, rows, text_columns=2)


def difference_table(differences: Sequence[Difference]) -> Table:
    rows = [
        [
            pair.first,
            pair.second,
            percent(pair.difference),
            interval_text(pair.interval),
            f"{pair.p_value:.2g}",
            f"{pair.p_adjusted:.2g}",
            "yes" if pair.significant else "no",
        ]
        for pair in differences
    ]
    header = ["System", "Against", "Difference", "95% interval", "p", "Holm p", "Significant"]
    return Table(header, rows, text_columns=2)


def _metric_table(systems: Sequence[SystemResult]) -> Table:
    def cell(system: SystemResult, metric: str, figure: str) -> str:
        deviations = system.metric_deviations
        deviation = getattr(deviations[metric], figure) if deviations else None
        return _mean(getattr(system.metrics[metric], figure), deviation)

    rows = [
        [metric_title(metric), system.name, *(cell(system, metric, f) for f in _FIGURES)]
        for metric in systems[0].metrics
        for system in systems
    ]
    return Table(["Metric", "System", *map(metric_title, _FIGURES)], rows, text_columns=2)


def _group_table(name: str, table: dict[str, Group]) -> Table:
    first = next(iter(table.values()))
    if name == "dialogue":
        rows = [
            [label, *(_mean(f.score, f.deviation) if f else "no gold" for f in g.systems.values())]
            for label, g in table.items()
        ]
        return Table([f"{metric_title(first.headline)} of", *first.systems], rows)
    parts = next((f.parts for g in table.values() for f in g.systems.values() if f), {})
    titles = [*map(metric_title, [*first.size, *parts, first.headline]), "95% interval"]
    empty = ["no gold", *[""] * (len(parts) + 1)]
    rows = [
        [label, system, *(f"{n:,}" for n in group.size.values()), *(_cells(f) if f else empty)]
        for label, group in table.items()
        for system, f in group.systems.items()
    ]
    return Table([group_title(name), "System", *titles], rows, text_columns=2)


def interval_text(interval: Interval | None) -> str:
    return "none" if interval is None else f"{percent(interval.low)} to {percent(interval.high)}"


def _cells(figures: Figures) -> list[str]:
    headline = _mean(figures.score, figures.deviation)
    return [*map(percent, figures.parts.values()), headline, interval_text(figures.interval)]


def _mean(mean: float, deviation: float | None) -> str:
    return percent(mean) + ("" if deviation is None else f" ± {percent(deviation)}")


def _total(mean: float) -> str:
    return f"{mean:,.1f}".removesuffix(".0")


def _described(system: SystemResult) -> str:
    invalid = round(system.usage.get("invalid_answers", 0) * len(system.runs))
    remarks = [
        counted(len(system.runs), "run") if len(system.runs) > 1 else "",
        "offline" if system.online is False else "",
        counted(system.missing_turns, "missing turn") if system.missing_turns else "",
        counted(invalid, "invalid answer") if invalid else "",
        counted(system.skipped_mentions, "skipped mention") if system.skipped_mentions else "",
    ]
    return f"{system.name} ({', '.join(filter(None, remarks))})" if any(remarks) else system.name
