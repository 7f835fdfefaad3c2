"""Intervals, significance tests, breakdowns and benchmarks, and the tables that show them."""

import lazy_loader

# A plain score table need not wait for the bootstrap.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
