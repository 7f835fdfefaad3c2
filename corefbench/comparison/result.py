"""The outcome of a comparison, and its forms for people and for programs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from corefbench.comparison.bootstrap import Interval
from corefbench.comparison.figures import (
    Figures,
    interval_column,
    interval_text,
    link_columns,
    mean_text,
    part_columns,
    score_column,
    usage_columns,
)
from corefbench.comparison.groups import Group, as_json, group_table
from corefbench.comparison.tables import CaptionedTables, Column, Table, to_csv
from corefbench.comparison.titles import conditions, metric_title, overlap_remark, percent
from corefbench.errors import counted
from corefbench.metrics import Score
from corefbench.tasks.evaluation import Signature

if TYPE_CHECKING:
    import pandas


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
    links_without_i_you: float | None = None
    training_overlap: int = 0
    """How many of the dialogues it is known to have trained on."""
    skipped_mentions: int = 0
    """Of its predictions, as unsupported."""
    metrics: dict[str, Score] = field(default_factory=dict)
    metric_deviations: dict[str, Score] | None = None
    usage: dict[str, float] = field(default_factory=dict)
    """The totals of one run, such as requests and tokens, if the system reports any."""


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
        self._captioned(metrics, self._difference_table()).print()

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench compare --json` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        tables = {
            name: {label: {**g["size"], "systems": g["systems"]} for label, g in table.items()}
            for name, table in fields.pop("by").items()
        }
        fields["systems"] = [{"name": system["name"], **system} for system in fields["systems"]]
        return fields | {"signature": str(self.signature)} | as_json(tables)

    def to_markdown(self, *, metrics: bool = False) -> str:
        return self._captioned(metrics).to_markdown()

    def to_latex(self, *, metrics: bool = False) -> str:
        """A `table` environment for each table. They need the booktabs package."""
        return self._captioned(metrics).to_latex()

    def to_csv(self, *, metrics: bool = False) -> str:
        return to_csv(self._records(metrics))

    def to_pandas(self, *, metrics: bool = False) -> "pandas.DataFrame":
        """The rows and columns of the CSV, indexed by system."""
        import pandas

        return pandas.DataFrame(self._records(metrics)).set_index("system")

    def _captioned(self, metrics: bool, *further: Table) -> CaptionedTables:
        tables = [self._system_table(), *further]
        tables += [metric_table(self.systems)] if metrics else []
        tables += [group_table(name, groups) for name, groups in self.by.items()]
        return CaptionedTables(tables, self.caption, [str(self.signature)])

    def _system_table(self) -> Table:
        systems = self.systems
        numbers = {system.name: str(n) for n, system in enumerate(systems, 1)}
        columns = [
            Column("#", [*numbers.values()], is_text=True),
            Column("System", [_with_remarks(s, self.signature) for s in systems], is_text=True),
            *part_columns(systems),
            score_column(metric_title(self.headline), systems),
            interval_column(systems),
            *link_columns([system.links_without_i_you for system in systems]),
            Column("Better than", [", ".join(numbers[n] for n in s.better_than) for s in systems]),
            *usage_columns([system.usage for system in systems]),
        ]
        return Table(columns)

    def _difference_table(self) -> Table:
        pairs = self.differences
        columns = [
            Column("System", [pair.first for pair in pairs], is_text=True),
            Column("Against", [pair.second for pair in pairs], is_text=True),
            Column("Difference", [percent(pair.difference) for pair in pairs]),
            Column("95% interval", [interval_text(pair.interval) for pair in pairs]),
            Column("p", [f"{pair.p_value:.2g}" for pair in pairs]),
            Column("Holm p", [f"{pair.p_adjusted:.2g}" for pair in pairs]),
            Column("Significant", ["yes" if pair.significant else "no" for pair in pairs]),
        ]
        return Table(columns)

    def _records(self, metrics: bool) -> list[dict[str, object]]:
        signature = {"signature": str(self.signature)}
        whole = {"by": "all", "group": "all", "dialogues": self.dialogues} if self.by else {}
        records: list[dict[str, object]] = [
            {
                "system": system.name,
                "rank": system.rank,
                **system.parts,
                **system.to_record(self.headline),
                "runs": len(system.runs),
                "deviation": system.deviation,
                "better_than": ", ".join(system.better_than),
                "online": system.online,
                "missing_turns": system.missing_turns,
                **signature,
                **{f"usage_{name}": total for name, total in system.usage.items()},
                **(_metric_record(system) if metrics else {}),
                **whole,
                "links_without_i_you": system.links_without_i_you,
                "training_overlap": system.training_overlap,
            }
            for system in self.systems
        ]
        return records + [
            {"system": system, "by": name, "group": label, **group.size, **signature}
            | (
                own.parts | own.to_record(group.headline) | {"deviation": own.deviation}
                if own
                else {}
            )
            for name, table in self.by.items()
            for label, group in table.items()
            for system, own in group.systems.items()
        ]


def metric_table(systems: Sequence[SystemResult], *, name_systems: bool = True) -> Table:
    rows = [(metric, system) for metric in systems[0].metrics for system in systems]
    columns = [Column("Metric", [metric_title(m) for m, _ in rows], is_text=True, style="name")]
    if name_systems:
        columns.append(Column("System", [system.name for _, system in rows], is_text=True))
    for figure in "precision", "recall", "f1":
        fields = [(_metric_record(system), f"{metric}_{figure}") for metric, system in rows]
        cells = [mean_text(own[key], own.get(f"{key}_deviation")) for own, key in fields]
        columns.append(Column(metric_title(figure), cells))
    return Table(columns, "Every metric.")


def _metric_record(system: SystemResult) -> dict[str, float]:
    return {
        f"{metric}_{figure}{suffix}": value
        for suffix, scores in (("", system.metrics), ("_deviation", system.metric_deviations or {}))
        for metric, score in scores.items()
        for figure, value in vars(score).items()
    }


def _with_remarks(system: SystemResult, signature: Signature) -> str:
    invalid = round(system.usage.get("invalid_answers", 0) * len(system.runs))
    remarks = [
        counted(len(system.runs), "run") if len(system.runs) > 1 else "",
        "offline" if system.online is False and not signature.lookahead else "",
        overlap_remark(system.training_overlap),
        counted(system.missing_turns, "missing turn") if system.missing_turns else "",
        counted(invalid, "invalid answer") if invalid else "",
        counted(system.skipped_mentions, "skipped mention") if system.skipped_mentions else "",
    ]
    return f"{system.name} ({', '.join(filter(None, remarks))})" if any(remarks) else system.name
