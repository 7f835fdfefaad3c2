"""The gold of the `reg` task, and the part of a dialogue that a system sees for each item."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from corefbench.language.pronouns import pronoun_of
from corefbench.schema import Dialogue, Place, Turn

PERSON = "person"


class ContextMention(Struct, frozen=True):
    start: int
    end: int
    entity: int
    """Numbered by first appearance, since a corpus's own ids may spell out a name."""
    entity_types: list[str]
    reference_types: list[str]


class ContextTurn(Struct, frozen=True, kw_only=True):
    turn: int
    domain: str
    speakers: list[str]
    text: str
    tokens: list[str]
    token_offsets: list[tuple[int, int]]
    sentence_starts: list[int]
    mentions: list[ContextMention]


class RegContext(Struct, frozen=True):
    """All that precedes a mention of `entity`. The last turn stops where that mention begins."""

    turns: list[ContextTurn]
    entity: int


class RegItem(NamedTuple):
    place: Place
    entity: str
    pronoun: bool


def is_third_person_pronoun(tokens: Sequence[str]) -> bool:
    """Whether a mention is a form of he, she or they. "It" stands in for no person's name."""
    pronoun = pronoun_of(tokens)
    return pronoun is not None and pronoun.person == 3 and pronoun.gender != "neuter"


def is_participant(tokens: Sequence[str]) -> bool:
    """Whether a mention is a first- or second-person pronoun."""
    pronoun = pronoun_of(tokens)
    return pronoun is not None and pronoun.person != 3


def reg_items(dialogue: Dialogue) -> Iterator[RegItem]:
    """Yield each third-person mention of a person whose entity has a mention wholly before it."""
    first_end: dict[str, tuple[int, int]] = {}
    for turn in dialogue.turns:
        for mention in turn.singular_mentions:
            entity, tokens = mention.entities[0], turn.tokens[mention.start : mention.end]
            end = (turn.turn, mention.end)
            first_end[entity] = min(first_end.get(entity, end), end)
            is_later = first_end[entity] <= (turn.turn, mention.start)
            if is_later and PERSON in mention.entity_types and not is_participant(tokens):
                place = Place(turn.turn, mention.start, mention.end)
                yield RegItem(place, entity, is_third_person_pronoun(tokens))


def context_before(turns: Sequence[Turn], turn: int, start: int, entity: str) -> RegContext:
    """Copy what precedes token `start` of `turn`. The mention itself is not even an argument."""
    numbers: dict[str, int] = {}
    shown = [_cut(earlier, None, numbers) for earlier in turns[:turn]]
    shown.append(_cut(turns[turn], start, numbers))
    return RegContext(shown, numbers[entity])


def _cut(turn: Turn, stop: int | None, numbers: dict[str, int]) -> ContextTurn:
    offsets = turn.token_offsets[:stop]
    # Even the space before the mention says something about it.
    text = turn.text if stop is None else turn.text[: offsets[-1][1] if offsets else 0]
    return ContextTurn(
        turn=turn.turn,
        domain=turn.domain,
        speakers=[*turn.speakers],
        text=text,
        tokens=turn.tokens[:stop],
        token_offsets=offsets,
        sentence_starts=[start for start in turn.sentence_starts if start < len(offsets)],
        mentions=[
            ContextMention(
                m.start,
                m.end,
                numbers.setdefault(m.entities[0], len(numbers)),
                [*m.entity_types],
                [*m.reference_types],
            )
            for m in turn.singular_mentions
            if m.end <= len(offsets)
        ],
    )
