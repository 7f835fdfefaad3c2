"""A classifier's precision and recall at every threshold, and the choice of one."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from corefbench.arrays import Floats


class Curve(NamedTuple):
    """A point for each distinct probability, from the highest to the lowest."""

    probabilities: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, probabilities: ArrayLike, answers: ArrayLike) -> Self:
        """An item is called positive when its probability is at least the threshold."""
        negated, rank = np.unique(-np.asarray(probabilities, np.float64), return_inverse=True)
        correct = np.cumsum(np.bincount(rank, weights=np.asarray(answers, np.float64)))
        return cls(-negated, correct / np.cumsum(np.bincount(rank)), correct / max(correct[-1], 1))

    def f_scores(self, beta: float = 1.0) -> Floats:
        """A `beta` under 1 favours precision."""
        blend = np.maximum(beta**2 * self.precision + self.recall, np.finfo(np.float64).tiny)
        scores: Floats = (1 + beta**2) * self.precision * self.recall / blend
        return scores

    def best_threshold(self, beta: float = 1.0) -> float:
        """It lies halfway to the next probability, so that no item sits on the edge."""
        best = self.f_scores(beta).argmax()
        return float(np.append(self.probabilities, 0.0)[best : best + 2].mean())

    def at(self, threshold: float) -> dict[str, float]:
        called = int((self.probabilities >= threshold).sum())
        columns = {"precision": self.precision, "recall": self.recall, "f1": self.f_scores()}
        scores = {name: float(c[called - 1]) if called else 0.0 for name, c in columns.items()}
        return {"threshold": threshold, **scores}
