"""The report is tested on the systems that comparisons are tested on."""

from tests.comparison.conftest import files, gold

__all__ = ["files", "gold"]
