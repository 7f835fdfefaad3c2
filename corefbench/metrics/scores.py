"""Counts for each dialogue, and the precision, recall and F1 that pooling them gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from corefbench.arrays import Floats, Ints
from corefbench.errors import CorefbenchError, argument

if TYPE_CHECKING:
    import pandas as pd

CONLL_METRICS = ("muc", "b_cubed", "ceaf_e")
ZHOU_CHOI_METRICS = ("b_cubed", "ceaf_e", "blanc")
_BLANC_HALVES = ("blanc_links", "blanc_non_links")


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
        if self.headline_metrics == ZHOU_CHOI_METRICS:
            raise CorefbenchError(
                f"{argument('plurals', 'zhou-choi')} defines no MUC, and so no CoNLL F1. "
                "Use `headline`, the mean F1 of B-cubed, CEAF-e and BLANC."
            )
        return sum(self.metrics[name].f1 for name in CONLL_METRICS) / len(CONLL_METRICS)

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        if "muc" in self.counts:
            return CONLL_METRICS
        return ZHOU_CHOI_METRICS if "b_cubed" in self.counts else tuple(self.counts)[:1]

    @property
    def headline_counts(self) -> list[str]:
        """The names in `counts` that the headline is made from."""
        parts = (_BLANC_HALVES if name == "blanc" else [name] for name in self.headline_metrics)
        return [*chain.from_iterable(parts)]

    @property
    def headline_name(self) -> str:
        """`conll_f1`, or `mean_f1` where MUC is not defined, or `f1` for a task of one metric."""
        names: dict[tuple[str, ...], str] = {
            CONLL_METRICS: "conll_f1",
            ZHOU_CHOI_METRICS: "mean_f1",
        }
        return names.get(self.headline_metrics, "f1")

    @property
    def headline(self) -> float:
        """The figure that ranks systems: the mean F1 of `headline_metrics`."""
        names = self.headline_metrics
        return sum(self.metrics[name].f1 for name in names) / len(names)

    def weighted_headline(self, weights: Floats) -> Floats:
        """The headline of each resample. `weights` is [resamples, dialogues]: times drawn."""
        pooled = {name: self.counts[name].table @ weights.T for name in self.headline_counts}
        mean: Floats = np.mean([values[2] for values in _formulas(pooled).values()], axis=0)
        return mean

    def select(self, dialogues: Sequence[int] | Ints) -> Self:
        """Keep the dialogues at these positions."""
        index = np.asarray(dialogues, dtype=np.int64)
        return type(self)({n: Counts.from_table(c.table[:, index]) for n, c in self.counts.items()})

    def to_dict(self) -> dict[str, Any]:
        return {
            "dialogues": self.dialogues,
            **({self.headline_name: self.headline} if len(self.headline_metrics) > 1 else {}),
            "metrics": {name: dict(vars(score)) for name, score in self.metrics.items()},
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each metric, and a last for a headline that is a mean of several."""
        import pandas as pd

        rows = {name: vars(score) for name, score in self.metrics.items()}
        if len(self.headline_metrics) > 1:
            rows[self.headline_name.removesuffix("_f1")] = {"f1": self.headline}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Scores) or self.counts.keys() != other.counts.keys():
            return NotImplemented
        return type(self)(_Joined(self.counts, other.counts))

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        f1s = ", ".join(f"{name}={score.f1:.4f}" for name, score in self.metrics.items())
        return f"Scores(dialogues={self.dialogues}, headline={self.headline:.4f}, {f1s})"


class _Joined(Mapping[str, Counts]):
    """Counts that are copied side by side only when read, so that `sum(scores)` is linear."""

    def __init__(self, first: Mapping[str, Counts], second: Mapping[str, Counts]) -> None:
        self._names, self._parts = tuple(first), [first, second]

    def __getitem__(self, name: str) -> Counts:
        if len(self._parts) > 1:
            plain, waiting = [], self._parts[::-1]
            while waiting:
                if isinstance(part := waiting.pop(), _Joined):
                    waiting += part._parts[::-1]
                else:
                    plain.append(part)
            columns = {n: zip(*(chain(*p[n]) for p in plain), strict=True) for n in self._names}
            tables = {n: np.array([*map(np.concatenate, rows)]) for n, rows in columns.items()}
            self._parts = [{n: Counts.from_table(table) for n, table in tables.items()}]
        return self._parts[0][name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _formulas(pooled: Mapping[str, Floats]) -> dict[str, Floats]:
    """Turn pooled counts [4, ...] into precision, recall and F1 [3, ...]."""
    results = {}
    for name, counts in pooled.items():
        if name == "blanc_links":
            results["blanc"] = blanc(counts, pooled["blanc_non_links"])
        elif name != "blanc_non_links":
            results[name] = precision_recall_f1(counts)
    return results


def precision_recall_f1(counts: Floats) -> Floats:
    recall, precision = _divide(counts[0], counts[1]), _divide(counts[2], counts[3])
    return np.array([precision, recall, _divide(2 * precision * recall, precision + recall)])


def blanc(links: Floats, non_links: Floats) -> Floats:
    """Average the halves of which the key has any pair, as the reference scorer does."""
    present = np.array([links[1] > 0, non_links[1] > 0], dtype=np.float64)
    total = precision_recall_f1(links) * present[0] + precision_recall_f1(non_links) * present[1]
    return _divide(total, present.sum(axis=0))


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Nothing out of nothing scores 0, as in the reference scorer."""
    quotient: Floats = numerator / np.where(denominator == 0, 1, denominator)
    return quotient
