"""An earlier name of `corefbench.tasks.reg`, which programs still import."""

from corefbench.tasks.reg import pronoun_or_name

__all__ = ["pronoun_or_name"]
