"""The outcome of a comparison, and its forms for people and for programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from corefbench.errors import counted
from corefbench.reports.bootstrap import Interval
from corefbench.reports.tables import Table, markdown_text, to_csv
from corefbench.reports.titles import conditions, headline_name, metric_title, percent
from corefbench.tasks.evaluation import Signature

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, kw_only=True)
class SystemResult:
    """Scores are fractions, and means over the system's runs."""

    name: str
    rank: int
    """One more than the number of systems that are significantly better."""
    score: float
    """The headline: CoNLL F1, or the F1 of another task."""
    interval: Interval | None
    parts: dict[str, float]
    """The three F1s behind CoNLL F1, or another task's precision and recall."""
    runs: list[float]
    """The headline of each run."""
    deviation: float | None
    """The sample standard deviation of `runs`, if there are several."""
    better_than: list[str]
    online: bool | None
    """None if a file does not say."""
    missing_turns: int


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
    signature: Signature
    dialogues: int
    samples: int
    seed: int
    alpha: float
    systems: list[SystemResult]
    """The highest score first."""
    differences: list[Difference]

    @property
    def headline(self) -> str:
        return headline_name(self.signature.task)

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

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench compare --json` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields | {"signature": str(self.signature)}

    def to_markdown(self) -> str:
        notes = f"{self.caption} Signature: {self.signature}"
        return f"{system_table(self).to_markdown()}\n{markdown_text(notes)}\n"

    def to_latex(self) -> str:
        """A `table` environment, which needs the booktabs package."""
        return system_table(self).to_latex(self.caption, f"Signature: {self.signature}")

    def to_csv(self) -> str:
        return to_csv(self._records())

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each system, with the columns of the CSV."""
        import pandas

        return pandas.DataFrame(self._records()).set_index("system")

    def _records(self) -> list[dict[str, object]]:
        return [
            {
                "system": system.name,
                "rank": system.rank,
                **system.parts,
                self.headline: system.score,
                "low": system.interval and system.interval.low,
                "high": system.interval and system.interval.high,
                "runs": len(system.runs),
                "deviation": system.deviation,
                "better_than": ", ".join(system.better_than),
                "online": system.online,
                "missing_turns": system.missing_turns,
                "signature": str(self.signature),
            }
            for system in self.systems
        ]


def system_table(comparison: Comparison) -> Table:
    numbers = {system.name: str(n) for n, system in enumerate(comparison.systems, 1)}
    titles = map(metric_title, [*comparison.systems[0].parts, comparison.headline])
    rows = [
        [
            numbers[system.name],
            _described(system),
            *map(percent, system.parts.values()),
            percent(system.score)
            + ("" if system.deviation is None else f" ± {percent(system.deviation)}"),
            interval_text(system.interval),
            ", ".join(numbers[name] for name in system.better_than),
        ]
        for system in comparison.systems
    ]
    return Table(["#", "System", *titles, "95% interval", "Better than"], rows, text_columns=2)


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


def interval_text(interval: Interval | None) -> str:
    return "none" if interval is None else f"{percent(interval.low)} to {percent(interval.high)}"


def _described(system: SystemResult) -> str:
    remarks = [
        counted(len(system.runs), "run") if len(system.runs) > 1 else "",
        "offline" if system.online is False else "",
        counted(system.missing_turns, "missing turn") if system.missing_turns else "",
    ]
    return f"{system.name} ({', '.join(filter(None, remarks))})" if any(remarks) else system.name
