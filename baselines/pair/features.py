"""The features of section 4.1.2 of Martin et al. (2020)."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from corefbench.baselines.pair.mentions import Candidate
from corefbench.tasks.pairs.subsets import PRONOUN_TYPES

Words: TypeAlias = tuple[str, ...]
"""Stands for the mean of these words' vectors."""

_PLURAL = {"we", "our", "ours", "they", "them", "their", "theirs", "these", "those"}
_FIRST_PERSON = {"i", "me", "my", "mine", "we", "our", "ours"}
_SECOND_PERSON = {"you", "your", "yours"}


@dataclass(frozen=True)
class FeatureSet:
    """`pair` gets the mentions in text order, and the positions of the earlier and the later."""

    words: Callable[[Candidate], Sequence[Words]]
    mention: Callable[[Candidate], Sequence[float]]
    pair: Callable[[Sequence[Candidate], int, int], Sequence[float]]


class WordFeatures(NamedTuple):
    start: Words
    end: Words
    window: Words


class MentionFeatures(NamedTuple):
    animacy: bool
    plurality: bool
    pronominality: bool
    person: int


class PairFeatures(NamedTuple):
    type_compatibility: bool
    exact_match: bool
    partial_match: bool
    certainly_coreferent: bool
    certainly_not_coreferent: bool
    turn_difference: tuple[bool, ...]
    intervening_mentions: tuple[bool, ...]

    def flat(self) -> tuple[bool, ...]:
        return (*self[:5], *self.turn_difference, *self.intervening_mentions)


def word_features(mention: Candidate) -> WordFeatures:
    return WordFeatures(mention.tokens[:1], mention.tokens[-1:], mention.window)


def mention_features(mention: Candidate) -> MentionFeatures:
    text = mention.text
    return MentionFeatures(
        animacy="person" in mention.mention.entity_types,
        plurality=text in _PLURAL,
        pronominality=not PRONOUN_TYPES.isdisjoint(mention.mention.reference_types),
        person=1 if text in _FIRST_PERSON else 2 if text in _SECOND_PERSON else 3,
    )


def pair_features(mentions: Sequence[Candidate], earlier: int, later: int) -> PairFeatures:
    one, other = mentions[earlier], mentions[later]
    # The paper bases its two "certain" features on who speaks, and they hold for one speaker only.
    same_speaker = one.utterance.speakers == other.utterance.speakers
    first_persons = (one.text in _FIRST_PERSON) + (other.text in _FIRST_PERSON)
    return PairFeatures(
        type_compatibility=set(one.mention.entity_types) == set(other.mention.entity_types),
        exact_match=one.text == other.text,
        partial_match=one.text in other.text or other.text in one.text,
        certainly_coreferent=same_speaker and first_persons == 2,
        certainly_not_coreferent=same_speaker and first_persons == 1,
        turn_difference=binned(other.place.turn - one.place.turn, (0, 1, 5)),
        intervening_mentions=binned(later - earlier - 1, (0, 1, 5, 10)),
    )


def binned(value: int, upper_bounds: Sequence[int]) -> tuple[bool, ...]:
    """One-hot, with a last bin for all that is above the last bound."""
    found = bisect_left(upper_bounds, value)
    return (False,) * found + (True,) + (False,) * (len(upper_bounds) - found)


PAPER_FEATURES = FeatureSet(
    word_features, mention_features, lambda *pair: pair_features(*pair).flat()
)
