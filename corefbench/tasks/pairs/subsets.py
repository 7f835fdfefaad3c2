"""The gold of the `pairs` task: labelled mentions, in the eight subsets of Martin et al. (2020)."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Self

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, excerpt
from corefbench.schema import Dialogue, Mention, Place, Turn

SUBSETS = tuple(f"{d}-{r}-{e}" for d, e, r in product(("core", "ext"), repeat=3))
"""Domains, reference types and entity types, in the order of the rows of the paper's Figure 9."""
FULL_SUBSET = SUBSETS[-1]
PRONOUN_TYPES = frozenset({"personal_pronoun", "location_pronoun", "demonstrative_pronoun"})
_CORE_DOMAINS = frozenset({"calling", "messaging", "reminders", "weather"})
_CORE_ENTITY_TYPES = frozenset({"person", "location"})


@dataclass(frozen=True)
class Subset:
    """The values that count, by the paper's Figure 8. None, for extended, lets any value count."""

    domains: frozenset[str] | None
    reference_types: frozenset[str] | None
    entity_types: frozenset[str] | None

    @classmethod
    def named(cls, name: str) -> Self:
        if name not in SUBSETS:
            raise CorefbenchError(
                f"unknown subset {excerpt(name)}. A subset is `core` or `ext` for domains, "
                f"reference types and entity types in turn: {', '.join(SUBSETS)}."
            )
        cores = zip(
            name.split("-"), (_CORE_DOMAINS, PRONOUN_TYPES, _CORE_ENTITY_TYPES), strict=True
        )
        return cls(*(core if choice == "core" else None for choice, core in cores))

    def covers(self, dialogue: Dialogue) -> bool:
        return _any_counts([turn.domain for turn in dialogue.turns], self.domains)

    def apply(self, dialogue: Dialogue) -> Dialogue:
        """Join non-head parts to their heads, then keep only this subset's mentions."""
        sizes = Counter(m.entities[0] for turn in dialogue.turns for m in turn.singular_mentions)
        turns = [
            replace(turn, mentions=[m for m in _joined(turn, sizes) if self._keeps(turn, m)])
            for turn in dialogue.turns
        ]
        return replace(dialogue, turns=turns)

    def _keeps(self, turn: Turn, mention: Mention) -> bool:
        return _any_counts([turn.domain], self.domains) and (
            _any_counts(mention.reference_types, self.reference_types)
            or _any_counts(mention.entity_types, self.entity_types)
        )


def entities_by_place(dialogue: Dialogue) -> dict[Place, int]:
    """Number the entities by first appearance."""
    numbers: dict[str, int] = {}
    return {
        Place(turn.turn, m.start, m.end): numbers.setdefault(m.entities[0], len(numbers))
        for turn in dialogue.turns
        for m in turn.singular_mentions
    }


def _any_counts(values: list[str], counted: frozenset[str] | None) -> bool:
    return bool(values) if counted is None else not counted.isdisjoint(values)


def _joined(turn: Turn, entity_sizes: Counter[str]) -> list[Mention]:
    """MuDoCo links only the head of "the third song". Give the other two its entity."""
    linked_at: dict[int, list[str]] = {}
    mentions = []
    for mention in sorted(turn.singular_mentions, key=lambda m: (-m.start, m.end)):
        if mention.reference_types:
            if entity_sizes[mention.entities[0]] == 1 and mention.end in linked_at:
                mention = replace(mention, entities=linked_at[mention.end])
            if entity_sizes[mention.entities[0]] > 1:
                linked_at.setdefault(mention.start, mention.entities)
        mentions.append(mention)
    return sorted(mentions, key=lambda m: (m.start, m.end))
