"""How sure a score is, and whether two systems differ."""

from corefbench.comparison.bootstrap import Interval, interval
from corefbench.comparison.groups import score_by
from corefbench.comparison.results import Comparison, Difference, SystemResult
from corefbench.comparison.systems import compare

__all__ = [
    "Comparison",
    "Difference",
    "Interval",
    "SystemResult",
    "compare",
    "interval",
    "score_by",
]
