"""MuDoCo's `reg` task: referring expression generation."""

import pkgutil
from typing import TYPE_CHECKING

from corefbench.tasks.reg.task import RegSystem

__all__ = ["RegSystem", "pronoun_or_name"]

if TYPE_CHECKING:
    from corefbench.tasks.live import pronoun_or_name
else:

    def __getattr__(name: str) -> object:
        """`tasks.live` builds on this package, so it is imported on first use."""
        if name not in __all__:
            raise AttributeError(name)
        return pkgutil.resolve_name(f"corefbench.tasks.live:{name}")
