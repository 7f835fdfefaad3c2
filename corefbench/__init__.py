"""A benchmark toolkit for online coreference in dialogue."""

__version__ = "0.1.0"
