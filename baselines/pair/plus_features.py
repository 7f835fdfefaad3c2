"""The features of `pair-plus`: who speaks to whom, the heads of phrases, and what competes."""

from collections.abc import Sequence
from functools import lru_cache
from math import log1p
from typing import NamedTuple, Self

from corefbench.baselines.pair.features import (
    WINDOW,
    Candidate,
    Features,
    FeatureSet,
    Words,
    binned,
)

_ENTITY_TYPES = ("person", "location", "entity", "time")
_REFERENCE_TYPES = (
    "personal_pronoun",
    "location_pronoun",
    "demonstrative_pronoun",
    "definite_determiner",
    "content_reference",
    "ordinal_reference",
)
_COPULAS = {"is", "was", "are", "were", "'s", "be", "called", "named", "titled"}
_MAX_RIVALS = 3


class _Form(NamedTuple):
    """What a mention's pairs all need, worked out once."""

    stem: str
    words: frozenset[str]
    trigrams: frozenset[str]
    context: frozenset[str]
    before: str
    after: str
    types: frozenset[str]
    plural: bool

    @classmethod
    @lru_cache(1024)
    def of(cls, mention: Candidate) -> Self:
        _, start, end = mention.place
        words = mention.text.removesuffix(" 's").split() or [""]
        padded = f" {mention.text} "
        return cls(
            stem=words[-1].removesuffix("s"),
            words=frozenset(words),
            trigrams=frozenset(padded[i : i + 3] for i in range(len(padded) - 2)),
            context=frozenset(word.lower() for word in mention.window if len(word) > 2),
            before="".join(mention.between(start - 1, start)).lower(),
            after="".join(mention.between(end, end + 1)).lower(),
            types=frozenset(mention.mention.entity_types),
            plural=mention.pronoun.number == "plural"
            if mention.pronoun
            else words[-1] in ("these", "those") or (words[-1][-1:] == "s" and words[-1] != "this"),
        )


def word_features(mention: Candidate) -> dict[str, Words]:
    start, end = mention.phrase
    return {
        "first": mention.tokens[:1],
        "last": mention.tokens[-1:],
        "before_phrase": mention.between(start - 1, start),
        "two_before_phrase": mention.between(start - 2, start - 1),
        "after_phrase": mention.between(end, end + 1),
        "left_window": mention.between(start - WINDOW, start),
        "right_window": mention.between(end, end + WINDOW),
        "phrase_head": mention.between(end - 1, end),
        "phrase_start": mention.between(start, start + 1),
    }


def mention_features(mention: Candidate) -> Features:
    pronoun, utterance, given = mention.pronoun, mention.utterance, mention.mention
    person = pronoun and pronoun.person
    return {
        "speaker": person == 1,
        "addressee": person == 2,
        "third_person": person == 3,
        "gendered": _gender(mention) in ("male", "female"),
        "plural": _Form.of(mention).plural,
        "is_head": mention.to_head == 0,
        "has_modifier": mention.phrase[0] < given.start,
        "by_system": utterance.speakers == ["system"],
        "in_first_turn": utterance.turn == 0,
        "in_question": utterance.tokens[-1] == "?",
        "capitalised": given.start > 0 and mention.tokens[0][:1].isupper(),
        "length": log1p(len(mention.tokens) - 1),
        "turn": log1p(min(utterance.turn, 10)) / 2,
        "position": given.start / len(utterance.tokens),
        "labels": (
            *(name in given.entity_types for name in _ENTITY_TYPES),
            *(name in given.reference_types for name in _REFERENCE_TYPES),
        ),
    }


def pair_features(mentions: Sequence[Candidate], earlier: int, later: int) -> Features:
    one, other = mentions[earlier], mentions[later]
    first, second = earlier + one.to_head, later + other.to_head
    head, other_head = mentions[first], mentions[second]
    form, other_form = _Form.of(head), _Form.of(other_head)
    between = [_Form.of(m) for m in mentions[max(first + 1, second - 30) : second] if not m.to_head]

    turns_apart = other.place.turn - one.place.turn
    gap = other.between(one.phrase[1], other.phrase[0]) if not turns_apart else None
    same_speaker = one.utterance.speakers == other.utterance.speakers
    persons = {mention.pronoun.person if mention.pronoun else 3 for mention in (one, other)}
    # Between two speakers, one's "I" is the other's "you".
    same_participant = 3 not in persons and same_speaker == (len(persons) == 1)
    genders = {_gender(head), _gender(other_head)}
    return {
        "same_speaker": same_speaker,
        "same_participant": same_participant,
        "other_participant": 3 not in persons and not same_participant,
        "exact_match": one.text == other.text,
        "same_phrase": first == second,
        "nested": not turns_apart and other.place.start < one.place.end,
        # From here on, each mention stands for the head of its phrase.
        "head_match": head.text == other_head.text,
        "stem_match": form.stem == other_form.stem,
        "contained": form.words <= other_form.words or other_form.words <= form.words,
        "shared_words": _overlap(form.words, other_form.words),
        "spelling": _overlap(form.trigrams, other_form.trigrams),
        "same_types": form.types == other_form.types,
        "shared_type": not form.types.isdisjoint(other_form.types),
        "same_number": form.plural == other_form.plural,
        "gender_clash": len(genders) == 2 and None not in genders,
        "same_word_before": form.before == other_form.before,
        "same_word_after": form.after == other_form.after,
        "shared_context": _overlap(form.context, other_form.context),
        "earlier_in_context": not form.words.isdisjoint(other_form.context),
        "later_in_context": not other_form.words.isdisjoint(form.context),
        "side_by_side": gap is not None and first != second and not any(map(str.isalnum, gap)),
        "copula_between": gap is not None and len(gap) <= 3 and not _COPULAS.isdisjoint(gap),
        "rivals_of_earlier": _rivals(form, between),
        "rivals_of_later": _rivals(other_form, between),
        "repeated_between": any(rival.stem == form.stem for rival in between),
        "distances": (
            *binned(turns_apart, (0, 1, 2, 3, 5)),
            *binned(second - first, (0, 1, 2, 3, 5, 8, 13)),
        ),
    }


def _gender(mention: Candidate) -> str | None:
    return mention.pronoun.gender if mention.pronoun else None


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)


def _rivals(form: _Form, between: Sequence[_Form]) -> float:
    """How many other things of the same types were mentioned in between, from 0 to 1."""
    stems = {rival.stem for rival in between if rival.types == form.types} - {form.stem}
    return min(len(stems), _MAX_RIVALS) / _MAX_RIVALS


PLUS_FEATURES = FeatureSet(word_features, mention_features, pair_features)
