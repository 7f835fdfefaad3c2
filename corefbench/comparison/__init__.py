"""The public names of comparisons. Their code is in `corefbench.reports`."""

from corefbench.reports.bootstrap import Interval, interval
from corefbench.reports.comparison import Comparison, Difference, Figures, Group, SystemResult
from corefbench.reports.groups import score_by
from corefbench.reports.significance import compare

__all__ = [
    "Comparison",
    "Difference",
    "Figures",
    "Group",
    "Interval",
    "SystemResult",
    "compare",
    "interval",
    "score_by",
]
