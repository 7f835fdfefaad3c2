"""MuDoCo's `reg` task: referring expression generation."""

from corefbench.tasks.reg.generation import pronoun_or_name
from corefbench.tasks.reg.items import RegContext
from corefbench.tasks.reg.task import RegSystem, RegTask

__all__ = ["RegContext", "RegSystem", "RegTask", "pronoun_or_name"]
