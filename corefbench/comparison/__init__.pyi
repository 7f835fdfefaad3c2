from .bootstrap import interval as interval
from .groups import score_by as score_by
