"""A baseline without weights."""

from corefbench.baselines.rules.resolver import RuleResolver

__all__ = ["RuleResolver"]
