"""The error report: one HTML page that works offline."""

from corefbench.reporting.error_report import report

__all__ = ["report"]
