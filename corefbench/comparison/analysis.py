"""Names what went wrong at each mention of an aligned dialogue."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import Literal, NamedTuple, TypeAlias

from corefbench.language.pronouns import pronoun_of
from corefbench.metrics.rules import Rules
from corefbench.tasks.coref.aligned_dialogue import AlignedDialogue, Key, Side
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.links import Links, find_links

Error: TypeAlias = Literal["missed", "spurious", "wrong link", "wrongly new", "wrong referents"]
LeftOut: TypeAlias = Literal["plural", "zero", "singleton", "gold singleton"]
KINDS = ("first person", "second person", "third person", "other")


class Verdict(NamedTuple):
    error: Error | None
    left_out: LeftOut | None
    """Why the scoring rules drop this mention from one side or from both."""


@dataclass(frozen=True)
class Analysis:
    """One system on one dialogue."""

    aligned: AlignedDialogue
    rules: Rules

    @cached_property
    def links(self) -> Links:
        gold, predicted = (
            {key: entity for key, entity in side.entities.items() if key in side.scored}
            for side in (self.aligned.gold, self.aligned.predicted)
        )
        return find_links(gold, predicted)

    @cached_property
    def verdicts(self) -> dict[Key, Verdict]:
        """For each mention that is predicted or is in the scored gold."""
        gold, predicted = self.aligned.gold, self.aligned.predicted
        in_gold, own = self.left_out(gold), self.left_out(predicted)

        def left_out(key: Key) -> LeftOut | None:
            if in_gold.get(key) == "singleton":
                return own.get(key, "gold singleton")
            return in_gold.get(key) or own.get(key)

        keys = sorted({*gold.scored, *predicted.entities, *predicted.plurals})
        return {key: Verdict(self._error(key), left_out(key)) for key in keys}

    @cached_property
    def matches(self) -> dict[int, int]:
        """For a predicted entity, the gold one that it shares most with, if that is still free.

        Plurals decide only between entities that have no singular mention.
        """
        gold, predicted = self.aligned.gold, self.aligned.predicted
        singular = Counter(
            (own, gold.entities[key])
            for key, own in predicted.entities.items()
            if key in gold.entities
        )
        named, gold_named = ({*side.entities.values()} for side in (predicted, gold))
        plural = Counter(
            (own, match)
            for key, entities in predicted.plurals.items()
            for own, match in product(entities, gold.plurals.get(key, ()))
            if own not in named and match not in gold_named
        )
        matches: dict[int, int] = {}
        taken = set()
        for (own, match), _ in chain(singular.most_common(), plural.most_common()):
            if own not in matches and match not in taken:
                matches[own] = match
                taken.add(match)
        return matches

    def kind_of(self, key: Key) -> str:
        pronoun = pronoun_of(self.aligned.tokens[key[0] : key[1]])
        return KINDS[pronoun.person - 1 if pronoun else -1]

    def left_out(self, side: Side) -> dict[Key, LeftOut]:
        """Why the rules drop each mention that they drop."""
        sizes = Counter(side.entities.values())

        def is_zero(key: Key) -> bool:
            alone = sizes[side.entities[key]] == 1 and self.rules.singletons == "drop"
            return self.rules.zeros == "drop" and (key[0] == key[1] or not alone)

        reasons: dict[Key, LeftOut] = {}
        for key in side.entities.keys() - side.scored:
            reasons[key] = "zero" if is_zero(key) else "singleton"
        for key in side.plurals.keys() - side.scored:
            reasons[key] = "plural" if self.rules.plurals == "drop" else "singleton"
        return reasons

    def _error(self, key: Key) -> Error | None:
        gold, predicted = self.aligned.gold, self.aligned.predicted
        if key not in gold.scored:
            return "spurious" if key in predicted.scored else None
        if key in gold.plurals or key in predicted.plurals:
            if key not in predicted.scored:
                return "missed"
            claimed = {self.matches.get(entity) for entity in predicted.plurals.get(key, ())}
            return None if claimed == set(gold.plurals.get(key, ())) else "wrong referents"
        if key in self.links.predicted:
            return None if self.links.predicted[key].right else "wrong link"
        if key in self.links.gold and key in predicted.entities:
            return "wrongly new"
        return None if key in predicted.scored else "missed"


def analyse(alignment: Alignment) -> list[Analysis]:
    return [Analysis(dialogue, alignment.rules) for dialogue in alignment.by_dialogue()]
