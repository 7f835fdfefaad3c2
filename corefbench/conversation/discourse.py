"""What a system's answers add up to in one dialogue: names, antecedents and speakers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from corefbench.conversation.names import Rank, describe, rank_of_speaker
from corefbench.conversation.rewriting import rewrite
from corefbench.language.pronouns import Pronoun, pronoun_of
from corefbench.schema import PredictedMention, Utterance

_QUOTATION = re.compile(r'"[^"]*+"|\u201c[^\u201c\u201d]*+\u201d')


class Antecedent(NamedTuple):
    """An earlier mention: the characters `[start, end)` of the turn numbered `turn`."""

    turn: int
    start: int
    end: int
    text: str


class TextMention(Struct, frozen=True, eq=False, repr_omit_defaults=True):
    """The characters `[start, end)` of a turn's text, and the entity that they refer to.

    Two are equal if they agree in that, whatever their `name` and `antecedent`.
    """

    start: int
    end: int
    text: str
    entity: str | int | None
    """None for a plural, which has `entities`."""
    name: str | None = None
    """The entity's best description by the end of this turn. None if it has only pronouns."""
    antecedent: Antecedent | None = None
    """The nearest earlier mention of the same entity, or for a plural of the same several."""
    entities: tuple[str | int, ...] = ()

    @property
    def referents(self) -> tuple[str | int, ...]:
        """The one entity, or the several."""
        return self.entities if self.entity is None else (self.entity,)

    def _identity(self) -> tuple[object, ...]:
        return self.start, self.end, self.text, self.referents

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TextMention):
            return NotImplemented
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


class ResolvedTurn(Struct, frozen=True, kw_only=True):
    """A turn, with what a system made of it."""

    turn: int
    speakers: list[str]
    text: str
    mentions: list[TextMention]
    rewritten: str
    """The text with each third-person pronoun that has a `name` replaced by it."""


class Discourse:
    """As in scoring, the entities `1` and `"1"` are the same."""

    def __init__(self) -> None:
        self.turns: list[ResolvedTurn] = []
        self._descriptions: dict[str, tuple[Rank, str]] = {}
        self._latest: dict[frozenset[str], Antecedent] = {}
        self._entities: dict[str, str | int] = {}
        self._called_i: dict[str, Counter[str]] = {}
        self._called: dict[str, str] = {}
        """The entity of the first mention that has these words, in lower case."""
        self._speakers: dict[str, str | None] = {}
        """The entity of each who has spoken."""

    def entity_of(self, speaker: str) -> str | int | None:
        key = self._entity_of(speaker)
        return None if key is None else self._entities[key]

    def _entity_of(self, speaker: str) -> str | None:
        if votes := self._called_i.get(speaker):
            return votes.most_common(1)[0][0]
        return self._called.get(speaker.casefold())

    def name_of(self, *entities: str | int) -> str | None:
        """Several entities have a name only if each has one."""
        names = [name for entity in entities if (name := self._name(str(entity)))]
        if len(names) < len(entities):
            return None
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

    def _name(self, key: str) -> str | None:
        found = [(rank_of_speaker(s), s) for s, entity in self._speakers.items() if entity == key]
        found += [self._descriptions[key]] if key in self._descriptions else []
        return max(found, key=lambda description: description[0])[1] if found else None

    def add(self, turn: Utterance, answer: Sequence[PredictedMention]) -> ResolvedTurn:
        answer = sorted(answer, key=lambda mention: (mention.start, mention.end))
        unquoted = _QUOTATION.sub(lambda quotation: " " * len(quotation[0]), turn.text)
        for mention in answer:
            self._learn(turn, mention, unquoted)
        self._speakers = {s: self._entity_of(s) for s in [*self._speakers, *turn.speakers]}
        mentions = [self._mention(turn, mention) for mention in answer]
        names = {(m.start, m.end): shown.name for m, shown in zip(answer, mentions, strict=True)}
        self.turns.append(
            ResolvedTurn(
                turn=turn.turn,
                speakers=turn.speakers,
                text=turn.text,
                mentions=mentions,
                rewritten=rewrite(turn, names),
            )
        )
        return self.turns[-1]

    def _learn(self, turn: Utterance, mention: PredictedMention, unquoted: str) -> None:
        if mention.entity is None:
            return
        key = str(mention.entity)
        self._entities.setdefault(key, mention.entity)
        start, end = turn.char_span(mention.start, mention.end)
        tokens = turn.tokens[mention.start : mention.end]
        if pronoun_of(tokens) == Pronoun(1, "singular"):
            if len(turn.speakers) == 1 and unquoted[start] != " ":
                self._called_i.setdefault(turn.speakers[0], Counter())[key] += 1
        elif description := describe(turn.text[start:end], tokens):
            self._called.setdefault(description[1].casefold(), key)
            if description[0] > self._descriptions.get(key, (0,))[0]:
                self._descriptions[key] = description

    def _mention(self, turn: Utterance, mention: PredictedMention) -> TextMention:
        start, end = turn.char_span(mention.start, mention.end)
        text, key = turn.text[start:end], frozenset(map(str, mention.referents))
        antecedent, self._latest[key] = (
            self._latest.get(key),
            Antecedent(turn.turn, start, end, text),
        )
        entities = tuple(mention.referents) if mention.is_plural else ()
        name = self.name_of(*mention.referents)
        return TextMention(start, end, text, mention.entity, name, antecedent, entities)
