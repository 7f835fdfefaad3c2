"""The metrics. They know nothing of files or corpora."""

from corefbench.metrics.clusters import Singletons, score
from corefbench.metrics.scores import Counts, Ratio, Score, Scores

__all__ = ["Counts", "Ratio", "Score", "Scores", "Singletons", "score"]
