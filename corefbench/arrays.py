"""The few array operations that let a whole corpus be handled without a loop over its mentions."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


def run_starts(values: Ints) -> Flags:
    """Mark each element that differs from the one before it."""
    starts = np.ones(len(values), dtype=np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def first_occurrence(values: Ints) -> Ints:
    """For each element, the index of the first element that equals it."""
    order = np.argsort(values, kind="stable")
    starts = run_starts(values[order])
    first = np.empty_like(order)
    first[order] = order[starts][np.cumsum(starts) - 1]
    return first


def renumber(values: Ints) -> Ints:
    """Replace values by 0, 1, 2 and so on, in order of first appearance."""
    first = first_occurrence(values)
    numbers: Ints = np.cumsum(first == np.arange(len(values))) - 1
    return numbers[first]


def pair_keys(major: Ints, minor: Ints) -> Ints:
    """One number for each pair of non-negative numbers, which sorts as the pairs do."""
    return major * (int(minor.max(initial=0)) + 1) + minor


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Join `arange(start, start + length)` for all starts and lengths."""
    ends = np.cumsum(lengths)
    indices: Ints = np.repeat(starts - ends + lengths, lengths)
    indices += np.arange(len(indices))
    return indices
