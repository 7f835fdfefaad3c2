"""What a system's answers add up to in one dialogue: names, antecedents and speakers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from corefbench.conversation.names import (
    Description,
    Name,
    Rank,
    as_definite,
    describe,
    of_speaker,
)
from corefbench.conversation.prose import unquoted
from corefbench.conversation.rewriting import is_replaceable, rewrite
from corefbench.errors import CorefbenchError, argument
from corefbench.language.identification import LanguageCheck
from corefbench.language.pronouns import PRONOUNS, Pronoun, pronoun_of
from corefbench.schema import PredictedMention, Utterance

MIN_CONFIDENCE = 0.7
"""Chosen with benchmarks/rewriting.py."""


class Antecedent(NamedTuple):
    """An earlier mention: the characters `[start, end)` of the turn numbered `turn`."""

    turn: int
    start: int
    end: int
    text: str


class TextMention(Struct, frozen=True, eq=False, repr_omit_defaults=True):
    """The characters `[start, end)` of a turn's text, and the entity that they refer to.

    Two are equal if they agree in that, whatever their other fields.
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
    confidence: float | None = None
    """The chance that its link is right. None from a system that gives none."""

    @property
    def referents(self) -> tuple[str | int, ...]:
        """The one entity, or the several."""
        return self.entities if self.entity is None else (self.entity,)

    def in_characters(self) -> PredictedMention:
        return PredictedMention(
            self.start, self.end, entities=self.referents, confidence=self.confidence
        )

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
    """The text with each third-person pronoun whose link is sure replaced by a name."""

    def to_row(self, dialogue_id: str) -> dict[str, object]:
        """As `resolve` writes it in JSON."""
        keys = ["start", "end", "text", "entity", "name", "confidence"]
        mentions = [
            {key: getattr(mention, key) for key in keys + ["entities"] * bool(mention.entities)}
            for mention in self.mentions
        ]
        return {"dialogue_id": dialogue_id, **asdict(self), "mentions": mentions}


class Discourse:
    """As in scoring, the entities `1` and `"1"` are the same."""

    def __init__(self, min_confidence: float = MIN_CONFIDENCE) -> None:
        self.min_confidence = checked_confidence(min_confidence)
        self.turns: list[ResolvedTurn] = []
        self.is_english = True
        """Of the last turn."""
        self._language = LanguageCheck()
        self._names: dict[str, Name] = {}
        self._genders: dict[str, str | None] = {}
        """Of the first sure third-person pronoun of each entity. "They" and "it" have None."""
        self._in_turn: dict[str, Description] = {}
        """What this turn has called each entity."""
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
        names = [self._name(str(entity)) for entity in entities]
        return _listed([name and name.description.text for name in names])

    def _name(self, key: str) -> Name | None:
        found = [Name(of_speaker(s)) for s, entity in self._speakers.items() if entity == key]
        found += [self._names[key]] if key in self._names else []
        return max(found, key=lambda name: name.description.rank, default=None)

    def add(
        self, turn: Utterance, answer: Sequence[PredictedMention], *, english_only: bool = False
    ) -> ResolvedTurn:
        """`english_only` drops the answer if the turn is in another language."""
        self.is_english = self._language.is_english(turn.text)
        answer = [] if english_only and not self.is_english else answer
        answer = sorted(answer, key=lambda mention: (mention.start, mention.end))
        spoken = unquoted(turn.text)
        self._speakers = dict.fromkeys(turn.speakers) | self._speakers
        words = {m.start: str(m.entity) for m in answer if m.end == m.start + 1 and not m.is_plural}
        phrases, self._in_turn = {}, {}
        for mention in answer:
            agrees = self._agrees(turn, mention)
            self._learn(turn, mention, spoken, words.get(mention.start))
            phrases[mention.start, mention.end] = self._phrase(turn, mention) if agrees else None
        self._speakers = {speaker: self._entity_of(speaker) for speaker in self._speakers}
        self.turns.append(
            ResolvedTurn(
                turn=turn.turn,
                speakers=turn.speakers,
                text=turn.text,
                mentions=[self._mention(turn, mention) for mention in answer],
                rewritten=rewrite(turn, phrases) if self.is_english else turn.text,
            )
        )
        return self.turns[-1]

    def _agrees(self, turn: Utterance, mention: PredictedMention) -> bool:
        """Whether it is a pronoun to replace, and no "they" for someone who was "he"."""
        word = turn.tokens[mention.start]
        if mention.end > mention.start + 1 or not is_replaceable(word):
            return False
        gender = PRONOUNS[word.lower()].gender
        if mention.is_plural:
            return gender is None
        own = None if gender == "neuter" else gender
        is_sure = _confidence(mention) >= self.min_confidence
        return is_sure and self._genders.setdefault(str(mention.entity), own) == own

    def _learn(
        self, turn: Utterance, mention: PredictedMention, spoken: str, owner: str | None
    ) -> None:
        if mention.entity is None:
            return
        key = str(mention.entity)
        self._entities.setdefault(key, mention.entity)
        if pronoun_of(turn.tokens[mention.start : mention.end]) == Pronoun(1, "singular"):
            if len(turn.speakers) == 1 and spoken[turn.token_offsets[mention.start][0]] != " ":
                self._called_i.setdefault(turn.speakers[0], Counter())[key] += 1
            return
        if description := describe(turn, (mention.start, mention.end)):
            self._in_turn[key] = description = description._replace(owner=owner)
            self._called.setdefault(description.text.casefold(), key)
        if key in self._names:
            self._names[key] = self._names[key].after(
                description, _confidence(mention), self.min_confidence
            )
        elif description:
            self._names[key] = Name(description)

    def _phrase(self, turn: Utterance, mention: PredictedMention) -> str | None:
        """What this turn's speaker could say in the mention's place, if its link is sure."""
        if _confidence(mention) < self.min_confidence:
            return None
        names = [self._sure_name(str(entity)) for entity in mention.referents]
        return _listed([name and self._as_said_by(turn.speakers, name) for name in names])

    def _sure_name(self, key: str | None) -> Description | None:
        if key is None or not (name := self._name(key)) or name.confidence < self.min_confidence:
            return None
        # After "Chen" in the same turn, "Mia Chen" would sound like someone else.
        own = self._in_turn.get(key, name.description)
        is_short_form = own.rank is Rank.PROPER_NAME and own.words < name.description.words
        return own if is_short_form else name.description

    def _as_said_by(self, speakers: list[str], name: Description) -> str | None:
        """Turn "a bike" into "the bike", and "my bike" into "your bike" or "Ann's bike"."""
        word, rest = as_definite(name)
        if word in ("", "the"):
            return f"{word} {rest}".lstrip()
        if word in ("my", "your", "our") and tuple(speakers) == name.speakers:
            return f"{word} {rest}"
        if word in ("my", "your") and len(self._speakers) == 2:
            return f"{'your' if word == 'my' else 'my'} {rest}"
        owner = self._sure_name(name.owner)
        is_named = owner is not None and owner.rank >= Rank.PROPER_NAME
        return f"{owner.text}'s {rest}" if owner and is_named else f"the {rest}"

    def _mention(self, turn: Utterance, mention: PredictedMention) -> TextMention:
        start, end = turn.char_span(mention.start, mention.end)
        text, key = turn.text[start:end], frozenset(map(str, mention.referents))
        antecedent, self._latest[key] = (
            self._latest.get(key),
            Antecedent(turn.turn, start, end, text),
        )
        entities = tuple(mention.referents) if mention.is_plural else ()
        name = self.name_of(*mention.referents)
        return TextMention(
            start, end, text, mention.entity, name, antecedent, entities, mention.confidence
        )


def checked_confidence(min_confidence: float) -> float:
    if not 0 <= min_confidence <= 1:
        raise CorefbenchError(f"{argument('min_confidence')} is from 0 to 1, not {min_confidence}.")
    return min_confidence


def _confidence(mention: PredictedMention) -> float:
    """A system that gives none is taken at its word."""
    return 1.0 if mention.confidence is None else mention.confidence


def _listed(names: Sequence[str | None]) -> str | None:
    known = [name for name in names if name]
    if len(known) < len(names):
        return None
    return " and ".join(filter(None, [", ".join(known[:-1]), known[-1]]))
