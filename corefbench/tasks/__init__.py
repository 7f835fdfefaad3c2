"""The tasks. Each owns its questions, its rules, the alignment with the gold, and its scoring."""

from corefbench.tasks.registry import TASKS, get_task
from corefbench.tasks.scoring import evaluate

__all__ = ["TASKS", "evaluate", "get_task"]
