"""The metrics. They know nothing of files or corpora."""

from corefbench.metrics.clusters import score
from corefbench.metrics.overlap import Singletons
from corefbench.metrics.scores import Counts, Ratio, Score, Scores

__all__ = ["Counts", "Ratio", "Score", "Scores", "Singletons", "score"]
