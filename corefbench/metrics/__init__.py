"""The metrics. They know nothing of files or corpora."""

from corefbench.metrics.clusters import Scorer, score
from corefbench.metrics.rules import Singletons
from corefbench.metrics.scores import Counts, Ratio, Score, Scores

__all__ = ["Counts", "Ratio", "Score", "Scorer", "Scores", "Singletons", "score"]
