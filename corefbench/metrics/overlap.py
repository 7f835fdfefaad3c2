"""The sparse key-by-response table from which every metric is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from corefbench.arrays import Flags, Floats, Ints, first_occurrence, pair_keys
from corefbench.metrics.rules import Rules


@dataclass(frozen=True)
class Partition:
    """One side's mentions over all dialogues: an element of each array for each mention."""

    dialogue: Ints
    span: Ints
    """Equal on both sides for the same mention, and different for any other in any dialogue."""
    entity: Ints
    """Counted from 0, and never shared between dialogues."""
    referents: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """Plural mentions with the same referents are one entity here, and this names those."""

    def is_scored(self, rules: Rules) -> Flags:
        """Mark the mentions that the rule on singletons leaves."""
        size = np.bincount(self.entity)
        if self.referents and rules.singletons == "drop":
            size = self._sizes_with_plurals(rules)
        return size[self.entity] > (rules.singletons == "drop")

    def _sizes_with_plurals(self, rules: Rules) -> Ints:
        """A plural joins its referents' clusters, or a set of them makes both one larger."""
        pairs = [(plural, one) for plural, several in self.referents.items() for one in several]
        plural, referent = np.array(pairs).T
        size = np.bincount(self.entity, minlength=max(plural.max(), referent.max()) + 1)
        own = size.copy()
        np.add.at(size, referent, own[plural])
        if rules.plurals == "zhou-choi":
            np.maximum.at(size, plural, size[referent])
        else:
            np.add.at(size, plural, own[referent])
        return size

    def select(self, kept: Flags) -> Self:
        if kept.all():
            return self
        return replace(
            self, dialogue=self.dialogue[kept], span=self.span[kept], entity=self.entity[kept]
        )


@dataclass(frozen=True)
class Column:
    """A value for each of some items, which can be summed for each dialogue."""

    dialogue: Ints
    dialogues: int

    def total(self, values: Ints | Floats | Flags | None = None) -> Floats:
        """Sum `values`, one for each item, within each dialogue. Without values, count items."""
        return np.bincount(self.dialogue, values, self.dialogues).astype(np.float64)


@dataclass(frozen=True)
class Side(Column):
    """The entities of the key or of the response."""

    size: Ints
    found: Floats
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

    shared: Floats
    """How many. A set of split antecedents that is partly right counts as a fraction."""
    key: Side
    response: Side

    @classmethod
    def of(
        cls, key: Partition, response: Partition, dialogues: int, credit: Floats | None = None
    ) -> Self:
        """`credit` is what each of the key's mentions counts if it is found, by default 1."""
        first = first_occurrence(np.concatenate([key.span, response.span]))[len(key.span) :]
        in_response = np.flatnonzero(first < len(key.span))
        in_key = first[in_response]
        pairs = pair_keys(key.entity[in_key], response.entity[in_response])
        _, cells, counts = np.unique(pairs, return_index=True, return_counts=True)
        shared = counts.astype(np.float64)
        if credit is not None:
            shared[:] = np.bincount(np.searchsorted(pairs[cells], pairs), credit[in_key])
        return cls(
            dialogue=key.dialogue[in_key[cells]],
            dialogues=dialogues,
            shared=shared,
            key=_side(key, in_key[cells], shared, dialogues),
            response=_side(response, in_response[cells], shared, dialogues),
        )


def _side(partition: Partition, cell_mentions: Ints, shared: Floats, dialogues: int) -> Side:
    size = np.bincount(partition.entity)
    entity = (np.cumsum(size > 0) - 1)[partition.entity]
    size = size[size > 0]
    dialogue = np.zeros_like(size)
    dialogue[entity] = partition.dialogue
    cell_entity = entity[cell_mentions]
    found = np.bincount(cell_entity, shared, len(size)).astype(np.float64)
    return Side(dialogue, dialogues, size, found, cell_entity)
