"""Intervals, significance tests, breakdowns and benchmarks, and the tables that show them."""

import pkgutil
from typing import TYPE_CHECKING

__all__ = ["interval", "score_by"]

if TYPE_CHECKING:
    from corefbench.comparison.bootstrap import interval
    from corefbench.comparison.groups import score_by
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that a plain score table does not wait for the bootstrap."""
        modules = {"interval": "bootstrap", "score_by": "groups"}
        if name not in modules:
            raise AttributeError(name)
        return pkgutil.resolve_name(f"{__name__}.{modules[name]}:{name}")
