"""MuDoCo's `pairs` task."""

from corefbench.tasks.pairs.task import PairsTask, PairSystem

__all__ = ["PairSystem", "PairsTask"]
