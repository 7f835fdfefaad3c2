"""One dialogue of an alignment, as mappings from mentions, for all that shows it to a reader."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import NamedTuple, TypeAlias

from corefbench.formats import Document
from corefbench.schema import Dialogue, Span

Key: TypeAlias = tuple[int, ...]
"""A mention's first word and its end, over the whole dialogue, which are equal if it has no word.

Where different mentions have the same two, all but the first have a number as a third element.
"""


class Side(NamedTuple):
    """The gold's or the predicted mentions. A paired one has the key of its gold mention."""

    entities: dict[Key, int]
    """Of the singular ones."""
    scored: set[Key]
    """Those that the rules leave, singular or plural."""
    plurals: dict[Key, list[int]]


@dataclass(frozen=True)
class AlignedDialogue:
    document: Document
    """The gold's, whose `entity_names` go with the numbers in `gold`."""
    gold: Side
    predicted: Side
    as_predicted: dict[Key, Key]
    """Where a predicted mention counts as a gold one with other words, its own."""
    discontinuous: Mapping[Key, Sequence[Span]]
    corpus: Sequence[Dialogue] = field(repr=False)
    index: int

    @property
    def dialogue(self) -> Dialogue:
        return self.corpus[self.index]

    @cached_property
    def tokens(self) -> list[str]:
        return self.document.tokens

    @cached_property
    def turn_offsets(self) -> list[int]:
        return self.document.turn_offsets

    def turn_of(self, key: Key) -> int:
        """A mention without words goes with the word before it."""
        word = key[0] if key[0] < key[1] else max(key[0] - 1, 0)
        return bisect_right(self.turn_offsets, word) - 1

    def parts(self, key: Key) -> list[Span]:
        return [*self.discontinuous.get(key, [(key[0], key[1])])]


def free_key(span: Span, *taken: Set[Key]) -> Key:
    keys: Iterable[Key] = (span + ((number,) if number else ()) for number in count())
    return next(key for key in keys if not any(key in others for others in taken))


def side_of(
    keys: Sequence[Key],
    entities: Sequence[int],
    scored: Sequence[bool],
    groups: Mapping[int, Sequence[int]],
) -> Side:
    rows = sorted(zip(keys, entities, scored, strict=True))
    return Side(
        entities={key: entity for key, entity, _ in rows if entity not in groups},
        scored={key for key, _, is_scored in rows if is_scored},
        plurals={key: [*groups[entity]] for key, entity, _ in rows if entity in groups},
    )
