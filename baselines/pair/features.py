"""The features of section 4.1.2 of Martin et al. (2020)."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from corefbench.baselines.pair.mentions import Candidate
from corefbench.tasks.pairs.subsets import PRONOUN_TYPES

Words: TypeAlias = tuple[str, ...]
"""Stands for the mean of these words' vectors."""
Features: TypeAlias = dict[str, float | tuple[bool, ...]]
"""A network knows a feature by its place. A tuple takes a place for each of its values."""

_PLURAL = {"we", "our", "ours", "they", "them", "their", "theirs", "these", "those"}
_FIRST_PERSON = {"i", "me", "my", "mine", "we", "our", "ours"}
_SECOND_PERSON = {"you", "your", "yours"}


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
