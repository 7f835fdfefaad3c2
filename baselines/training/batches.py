"""Three ways to cut items into batches."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
_MIN_FILL = 0.7


def filled_batches(
    items: Iterable[Item], size: Callable[[Item], int], total: int
) -> list[list[Item]]:
    """Let each batch take items until their sizes add up to `total`."""
    batches: list[list[Item]] = []
    room = 0
    for item in items:
        if room <= 0:
            batches.append([])
            room = total
        batches[-1].append(item)
        room -= size(item)
    return batches


def equal_runs(items: Sequence[Item], longest: int) -> Iterator[Sequence[Item]]:
    """Cut into the fewest runs, of about equal length."""
    count = math.ceil(len(items) / longest)
    for run in range(count):
        yield items[run * len(items) // count : (run + 1) * len(items) // count]


def similar_lengths(lengths: list[int]) -> Iterator[list[int]]:
    """Group indices so that little of a padded batch is padding."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if group and lengths[index] < _MIN_FILL * lengths[group[0]]:
            yield group
            group = []
        group.append(index)
    if group:
        yield group
