"""Holds one dialogue's predictions against its gold, and names what went wrong at each mention."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypeAlias

from corefbench.arrays import Ints
from corefbench.formats import Document
from corefbench.metrics import Singletons
from corefbench.metrics.links import Links, Span, find_links
from corefbench.pronouns import pronoun_of
from corefbench.schema import Dialogue

Error: TypeAlias = Literal["missed", "spurious", "wrong link", "wrongly new"]
LeftOut: TypeAlias = Literal["plural", "singleton", "gold singleton"]
ERRORS: dict[Error, str] = {
    "missed": "The gold has this mention, and the scored predictions do not.",
    "spurious": "The predictions have this mention, and the scored gold does not.",
    "wrong link": "The mention is right, but it is tied to one that is not of its entity.",
    "wrongly new": "It starts a new entity, though its own was mentioned before.",
}
KINDS = ("first person", "second person", "third person", "other")


class Verdict(NamedTuple):
    error: Error | None
    left_out: LeftOut | None
    """Why the scoring rules drop this span from one side or from both."""


@dataclass(frozen=True)
class Transcript:
    """A dialogue with its gold, by spans counted over the whole of it."""

    dialogue: Dialogue
    tokens: list[str]
    turn_offsets: list[int]
    entities: dict[Span, int]
    plurals: dict[Span, list[str]]
    singletons: Singletons

    @classmethod
    def of(cls, dialogue: Dialogue, document: Document, singletons: Singletons) -> Self:
        offsets = document.turn_offsets
        plurals = {
            (offset + mention.start, offset + mention.end): mention.entities
            for turn, offset in zip(dialogue.turns, offsets, strict=False)
            for mention in turn.mentions
            if mention.is_plural
        }
        entities = _entities(document.mentions)
        return cls(dialogue, document.tokens, offsets, entities, plurals, singletons)

    def turn_of(self, span: Span) -> int:
        return bisect_right(self.turn_offsets, span[0]) - 1

    def kind_of(self, span: Span) -> str:
        pronoun = pronoun_of(self.tokens[slice(*span)])
        return KINDS[pronoun.person - 1 if pronoun else -1]

    def scored(self, entities: Mapping[Span, int]) -> set[Span]:
        """The mentions of one side that the rule on singletons leaves."""
        sizes = Counter(entities.values())
        return {s for s, e in entities.items() if sizes[e] > 1 or self.singletons == "keep"}


@dataclass(frozen=True)
class Analysis:
    """One system on one dialogue."""

    transcript: Transcript
    entities: dict[Span, int]
    links: Links
    verdicts: dict[Span, Verdict]
    """For each span that is predicted or is in the scored gold."""

    @classmethod
    def of(cls, transcript: Transcript, mentions: Ints) -> Self:
        entities = _entities(mentions)
        links = find_links(transcript.entities, entities)
        key, response = transcript.scored(transcript.entities), transcript.scored(entities)

        def error(span: Span) -> Error | None:
            if span not in key:
                return "spurious" if span in response else None
            if span in links.predicted:
                return None if links.predicted[span].right else "wrong link"
            if span in links.gold and span in entities:
                return "wrongly new"
            return None if span in response else "missed"

        def left_out(span: Span) -> LeftOut | None:
            if span in transcript.plurals and span not in key:
                return "plural"
            if span in entities and span not in response:
                return "singleton"
            return "gold singleton" if span in transcript.entities and span not in key else None

        verdicts = {
            span: Verdict(error(span), left_out(span)) for span in sorted({*key, *entities})
        }
        return cls(transcript, entities, links, verdicts)


def _entities(mentions: Ints) -> dict[Span, int]:
    return {(start, end): entity for start, end, entity in mentions.tolist()}
