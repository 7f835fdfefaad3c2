"""A given mention, and its features in section 4.1.2 of Martin et al. (2020)."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from corefbench.language.pronouns import Pronoun, pronoun_of
from corefbench.schema import GivenMention, Place, Utterance
from corefbench.tasks.pairs.subsets import PRONOUN_TYPES

WINDOW = 5
Words: TypeAlias = tuple[str, ...]
"""Stands for the mean of these words' vectors."""
Features: TypeAlias = dict[str, float | tuple[bool, ...]]
"""A network knows a feature by its place. A tuple takes a place for each of its values."""

_PLURAL = {"we", "our", "ours", "they", "them", "their", "theirs", "these", "those"}
_FIRST_PERSON = {"i", "me", "my", "mine", "we", "our", "ours"}
_SECOND_PERSON = {"you", "your", "yours"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A given mention, with all that its own turn says about it."""

    utterance: Utterance
    mention: GivenMention
    to_head: int
    """How many mentions further on its phrase ends: 2 for "the" in "the third song"."""
    phrase: tuple[int, int]
    """The tokens of that whole phrase."""

    @cached_property
    def place(self) -> Place:
        return Place(self.utterance.turn, self.mention.start, self.mention.end)

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return self.between(self.mention.start, self.mention.end)

    @cached_property
    def text(self) -> str:
        return " ".join(self.tokens).lower()

    @cached_property
    def pronoun(self) -> Pronoun | None:
        return pronoun_of(self.tokens)

    @cached_property
    def window(self) -> tuple[str, ...]:
        _, start, end = self.place
        return self.between(start - WINDOW, start) + self.between(end, end + WINDOW)

    def between(self, start: int, end: int) -> tuple[str, ...]:
        """The tokens `[start, end)`, as far as the turn has them."""
        return tuple(self.utterance.tokens[max(start, 0) : max(end, 0)])


def candidates(turn: Utterance) -> list[Candidate]:
    """Adjacent mentions that both have a reference type are taken for parts of one phrase."""
    mentions = sorted(turn.mentions or [], key=lambda mention: (mention.start, mention.end))
    heads = list(range(len(mentions)))
    part_at: dict[int, int] = {}
    phrase_starts = {}
    for index, mention in reversed(list(enumerate(mentions))):
        if mention.reference_types:
            heads[index] = heads[part_at.get(mention.end, index)]
            part_at[mention.start] = index
        phrase_starts[heads[index]] = mention.start
    return [
        Candidate(turn, mention, head - index, (phrase_starts[head], mentions[head].end))
        for index, (mention, head) in enumerate(zip(mentions, heads, strict=True))
    ]


@dataclass(frozen=True)
class FeatureSet:
    """`pair` gets the mentions in text order, and the positions of the earlier and the later."""

    words: Callable[[Candidate], dict[str, Words]]
    mention: Callable[[Candidate], Features]
    pair: Callable[[Sequence[Candidate], int, int], Features]


def word_features(mention: Candidate) -> dict[str, Words]:
    return {"start": mention.tokens[:1], "end": mention.tokens[-1:], "window": mention.window}


def mention_features(mention: Candidate) -> Features:
    text = mention.text
    return {
        "animacy": "person" in mention.mention.entity_types,
        "plurality": text in _PLURAL,
        "pronominality": not PRONOUN_TYPES.isdisjoint(mention.mention.reference_types),
        "person": 1 if text in _FIRST_PERSON else 2 if text in _SECOND_PERSON else 3,
    }


def pair_features(mentions: Sequence[Candidate], earlier: int, later: int) -> Features:
    one, other = mentions[earlier], mentions[later]
    # The paper bases its two "certain" features on who speaks, and they hold for one speaker only.
    same_speaker = one.utterance.speakers == other.utterance.speakers
    first_persons = (one.text in _FIRST_PERSON) + (other.text in _FIRST_PERSON)
    return {
        "type_compatibility": set(one.mention.entity_types) == set(other.mention.entity_types),
        "exact_match": one.text == other.text,
        "partial_match": one.text in other.text or other.text in one.text,
        "certainly_coreferent": same_speaker and first_persons == 2,
        "certainly_not_coreferent": same_speaker and first_persons == 1,
        "turn_difference": binned(other.place.turn - one.place.turn, (0, 1, 5)),
        "intervening_mentions": binned(later - earlier - 1, (0, 1, 5, 10)),
    }


def binned(value: int, upper_bounds: Sequence[int]) -> tuple[bool, ...]:
    """One-hot, with a last bin for all that is above the last bound."""
    found = bisect_left(upper_bounds, value)
    return (False,) * found + (True,) + (False,) * (len(upper_bounds) - found)


PAPER_FEATURES = FeatureSet(word_features, mention_features, pair_features)
