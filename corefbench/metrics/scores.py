"""Counts for each dialogue, and the precision, recall and F1 that pooling them gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from corefbench.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

CONLL_METRICS = ("muc", "b_cubed", "ceaf_e")


class Ratio(NamedTuple):
    """A numerator and a denominator, each with an element for each dialogue."""

    numerator: Floats
    denominator: Floats


class Counts(NamedTuple):
    recall: Ratio
    precision: Ratio

    @classmethod
    def of(cls, correct: ArrayLike, *, gold: ArrayLike, predicted: ArrayLike) -> Self:
        """Make the counts of a metric whose recall and precision have the same numerator."""
        return cls.from_table(np.array([correct, gold, correct, predicted], dtype=np.float64))

    @classmethod
    def from_table(cls, table: Floats) -> Self:
        return cls(Ratio(table[0], table[1]), Ratio(table[2], table[3]))

    @property
    def table(self) -> Floats:
        """The four counts as rows: [4, dialogues]."""
        return np.array([*self.recall, *self.precision])


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class Scores:
    """The counts of some dialogues. `a + b` and `sum(...)` pool them; nothing is ever averaged."""

    counts: Mapping[str, Counts]

    @property
    def dialogues(self) -> int:
        return len(next(iter(self.counts.values())).recall.numerator)

    @cached_property
    def metrics(self) -> dict[str, Score]:
        """Each metric's score over all dialogues, as fractions."""
        pooled = {name: counts.table.sum(axis=1) for name, counts in self.counts.items()}
        return {name: Score(*values.tolist()) for name, values in _formulas(pooled).items()}

    @property
    def conll_f1(self) -> float:
        """The mean F1 of MUC, B-cubed and CEAF-e."""
        return sum(self.metrics[name].f1 for name in CONLL_METRICS) / len(CONLL_METRICS)

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return CONLL_METRICS if "muc" in self.counts else tuple(self.counts)[:1]

    @property
    def headline(self) -> float:
        """The figure that ranks systems: CoNLL F1, or the F1 of another task's one metric."""
        names = self.headline_metrics
        return sum(self.metrics[name].f1 for name in names) / len(names)

    def weighted_headline(self, weights: Floats) -> Floats:
        """The headline of each resample. `weights` is [resamples, dialogues]: times drawn."""
        pooled = {name: self.counts[name].table @ weights.T for name in self.headline_metrics}
        mean: Floats = np.mean([values[2] for values in _formulas(pooled).values()], axis=0)
        return mean

    def select(self, dialogues: Sequence[int] | Ints) -> Self:
        """Keep the dialogues at these positions."""
        index = np.asarray(dialogues, dtype=np.int64)
        return type(self)({n: Counts.from_table(c.table[:, index]) for n, c in self.counts.items()})

    def to_dict(self) -> dict[str, Any]:
        return {
            "dialogues": self.dialogues,
            **({"conll_f1": self.conll_f1} if "muc" in self.counts else {}),
            "metrics": {name: dict(vars(score)) for name, score in self.metrics.items()},
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each metric, and a last for a headline that is a mean of several."""
        import pandas as pd

        rows = {name: vars(score) for name, score in self.metrics.items()}
        if len(self.headline_metrics) > 1:
            rows["conll"] = {"f1": self.headline}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Scores) or self.counts.keys() != other.counts.keys():
            return NotImplemented
        return type(self)(
            {
                name: Counts.from_table(np.hstack([counts.table, other.counts[name].table]))
                for name, counts in self.counts.items()
            }
        )

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        f1s = ", ".join(f"{name}={score.f1:.4f}" for name, score in self.metrics.items())
        return f"Scores(dialogues={self.dialogues}, headline={self.headline:.4f}, {f1s})"


def _formulas(pooled: Mapping[str, Floats]) -> dict[str, Floats]:
    """Turn pooled counts [4, ...] into precision, recall and F1 [3, ...]."""
    results = {}
    for name, counts in pooled.items():
        if name == "blanc_links":
            results["blanc"] = _blanc(counts, pooled["blanc_non_links"])
        elif name != "blanc_non_links":
            results[name] = _precision_recall_f1(counts)
    return results


def _precision_recall_f1(counts: Floats) -> Floats:
    recall, precision = _divide(counts[0], counts[1]), _divide(counts[2], counts[3])
    return np.array([precision, recall, _divide(2 * precision * recall, precision + recall)])


def _blanc(*halves: Floats) -> Floats:
    """Average the halves of which the key has any pair, as the reference scorer does."""
    present = [_precision_recall_f1(half) for half in halves if half[1] > 0]
    return np.mean(present, axis=0) if present else np.zeros(3)


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Nothing out of nothing scores 0, as in the reference scorer."""
    quotient: Floats = numerator / np.where(denominator == 0, 1, denominator)
    return quotient
