"""The sparse key-by-response table from which every metric is read."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from corefbench.arrays import Flags, Floats, Ints, first_occurrence, pair_keys
from corefbench.errors import CorefbenchError

Singletons: TypeAlias = Literal["keep", "drop"]


@dataclass(frozen=True)
class Partition:
    """One side's mentions over all dialogues: an element of each array for each mention."""

    dialogue: Ints
    span: Ints
    """Equal on both sides for the same mention, and different for any other in any dialogue."""
    entity: Ints
    """Counted from 0, and never shared between dialogues."""

    def is_scored(self, singletons: Singletons) -> Flags:
        """Mark the mentions that the rule on singletons leaves."""
        if singletons not in ("keep", "drop"):
            raise CorefbenchError(f"singletons must be 'keep' or 'drop', not {singletons!r}.")
        return np.bincount(self.entity)[self.entity] > (singletons == "drop")

    def scored(self, singletons: Singletons) -> Self:
        kept = self.is_scored(singletons)
        return (
            self
            if kept.all()
            else type(self)(self.dialogue[kept], self.span[kept], self.entity[kept])
        )

    @property
    def singletons(self) -> int:
        return int((np.bincount(self.entity) == 1).sum())


@dataclass(frozen=True)
class Column:
    """A value for each of some items, which can be summed for each dialogue."""

    dialogue: Ints
    dialogues: int

    def total(self, values: Ints | Floats | None = None) -> Floats:
        """Sum `values`, one for each item, within each dialogue. Without values, count items."""
        return np.bincount(self.dialogue, values, self.dialogues).astype(np.float64)


@dataclass(frozen=True)
class Side(Column):
    """The entities of the key or of the response."""

    size: Ints
    found: Ints
    """How many of each entity's mentions the other side has too."""
    cell_entity: Ints
    """For each cell of the table, its entity on this side."""

    @property
    def mentions(self) -> Floats:
        return self.total(self.size)

    @property
    def cell_size(self) -> Ints:
        return self.size[self.cell_entity]


@dataclass(frozen=True)
class Overlap(Column):
    """A cell for each key entity and response entity that have mentions in common."""

    shared: Ints
    key: Side
    response: Side

    @classmethod
    def of(cls, key: Partition, response: Partition, dialogues: int) -> Self:
        first = first_occurrence(np.concatenate([key.span, response.span]))[len(key.span) :]
        in_response = np.flatnonzero(first < len(key.span))
        in_key = first[in_response]
        pairs = pair_keys(key.entity[in_key], response.entity[in_response])
        _, cells, shared = np.unique(pairs, return_index=True, return_counts=True)
        return cls(
            dialogue=key.dialogue[in_key[cells]],
            dialogues=dialogues,
            shared=shared,
            key=_side(key, in_key, cells, dialogues),
            response=_side(response, in_response, cells, dialogues),
        )


def _side(partition: Partition, common: Ints, cells: Ints, dialogues: int) -> Side:
    size = np.bincount(partition.entity)
    entity = (np.cumsum(size > 0) - 1)[partition.entity]
    size = size[size > 0]
    dialogue = np.zeros_like(size)
    dialogue[entity] = partition.dialogue
    found = np.bincount(entity[common], minlength=len(size))
    return Side(dialogue, dialogues, size, found, entity[common[cells]])
