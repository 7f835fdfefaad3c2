"""Categorical evidence on whether a mention belongs to an entity: who speaks to whom, and words."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import attrgetter
from os.path import commonprefix
from typing import Any, TypeAlias

from corefbench.baselines.stream.markables import Kind, Markable, lemma
from corefbench.baselines.stream.memory import Entity, Memory, Occurrence

Features: TypeAlias = dict[str, int]
"""The linker knows a feature by its place, so a new one goes last."""
FEATURE_COUNTS = {"mention": 22, "entity": 41, "pair": 15}
VALUES = 12
"""Every feature's values lie below this. In most, 0 says that the feature does not apply."""
_STEPS = (1, 2, 3, 4, 6, 9, 16, 32)
_bucket = partial(bisect_right, _STEPS)
_GENDERS = {Kind.HE: 2, Kind.SHE: -2}
_POSITION = attrgetter("position")
Described = list[tuple[Markable, Any]]
"""A turn's header and mentions with their vectors, in the order of resolution."""


@dataclass(frozen=True, slots=True)
class Question:
    """Which entity is this? Choice 0 is a new one, and choice i is `candidates[i - 1]`."""

    markable: Markable
    vector: Any
    features: Features
    candidates: list[Entity]
    entity_features: list[Features]
    pairs: list[tuple[int, Occurrence, Features]]
    """The remembered occurrences of the candidates, each with its choice."""


def ask(memory: Memory, markable: Markable, vector: Any) -> Question:
    scene = _Scene(memory, markable)
    candidates = memory.candidates(markable)
    entity_features, pairs = [], []
    agreeing = 0
    for choice, entity in enumerate(candidates, 1):
        own = [(choice, other, scene.pair(other)) for other in entity.occurrences]
        agrees = entity.kinds[markable.kind] > 0
        agreeing += agrees
        match = max(features["match"] for _, _, features in own)
        overlap = max(features["overlap"] for _, _, features in own)
        entity_features.append(scene.entity(entity, choice, match, overlap, agreeing * agrees))
        pairs += own
    features = scene.mention(
        max((features["match"] for features in entity_features), default=0),
        max((features["overlap"] for features in entity_features), default=0),
    )
    return Question(markable, vector, features, candidates, entity_features, pairs)


class _Scene:
    """The latest turns and mentions as they look from one mention. Entities go by their ids."""

    def __init__(self, memory: Memory, markable: Markable) -> None:
        self.memory, self.markable = memory, markable
        floor = [*memory.floor, *([-1] if markable.kind is Kind.HEADER else [])]
        self.speaker = floor[-1]
        own = memory.entities.get(self.speaker)
        self.times_addressed = Counter(own.addressees if own else ())
        self.own_turns = own.kinds[Kind.HEADER] if own else 0
        self.own_topics = own.topics if own else {}
        self.own_ranks = {who: rank for rank, who in enumerate(reversed(self.own_topics), 1)}
        self.owner = memory.owner_of(markable)
        self.ranks = {who: rank for rank, who in enumerate(dict.fromkeys(reversed(floor)), 1)}
        spoke = sorted(
            ((e.header.turn, e.id) for e in memory.speakers.values() if e.header), reverse=True
        )
        self.floor_ranks = {who: rank for rank, (_, who) in enumerate(spoke, 1)}
        self.active = len(set(floor[-6:]))
        self.exchanges = Counter(
            a if b == self.speaker else b for a, b in pairwise(floor) if self.speaker in (a, b)
        )
        last = next((at for at in range(len(floor) - 2, -1, -1) if floor[at] == self.speaker), None)
        self.before = floor[last - 1] if last else None
        self.after = None if last is None else floor[last + 1]
        # The latest of each, by the entity and by whether this speaker said it.
        self.addressed: dict[tuple[int, bool], Occurrence] = {}
        self.described: dict[tuple[int, bool], Occurrence] = {}
        self.addressees: dict[int, tuple[Occurrence, int]] = {}
        self.topics: dict[int, int] = {}
        for other, entity in reversed(memory.recent):
            if other.markable.addresses:
                self.addressed.setdefault((entity, other.speaker == self.speaker), other)
                self.addressees.setdefault(other.speaker, (other, entity))
            elif other.markable.describes:
                self.described.setdefault((entity, other.speaker == self.speaker), other)
                self.topics.setdefault(entity, len(self.topics) + 1)

    def time(self, other: Occurrence | None) -> int:
        """Return 1 for this sentence, 2 for the next to it, 3 for this turn, then turns ago."""
        if other is None:
            return 0
        if other.turn == self.memory.turn:
            return 1 + min(abs(self.markable.sentence - other.markable.sentence), 2)
        return 3 + _bucket(self.memory.turn - other.turn)

    def mention(self, best_match: int, best_overlap: int) -> Features:
        markable, memory = self.markable, self.memory
        return {
            "is_vocative": markable.is_vocative,
            "is_quoted": markable.is_quoted,
            "determiner": markable.determiner,
            "width": _bucket(markable.span[1] - markable.span[0]),
            "turn": min(_bucket(memory.turn), 6),
            "sentence": min(markable.sentence, 3),
            "speakers": min(len(memory.speakers), 6),
            "active_speakers": self.active,
            "speaker_state": memory.speaker.is_new + 2 * memory.speaker.is_group,
            "last_addressed": self.time(self.addressees.get(self.speaker, (None, None))[0]),
            "best_match": best_match,
            "copula": markable.is_subject + 2 * markable.is_predicate,
            "ending": markable.ending,
            "turn_length": _bucket(memory.summary.length // 2),
            "act": memory.summary.act,
            "last_ending": memory.last_summary.ending,
            "last_act": memory.last_summary.act,
            "scheme": memory.scheme,
            "shape": _shape(markable) + 4 * markable.is_plural,
            "has_capitals": memory.has_capitals,
            # Whether the speaker also spoke the last turn.
            "keeps_floor": len(memory.floor) > 1 and memory.floor[-2] == self.speaker,
            "best_overlap": best_overlap,
        }

    def entity(
        self, entity: Entity, rank: int, match: int, overlap: int, agreeing_rank: int
    ) -> Features:
        who, kinds = entity.id, entity.kinds
        address, addressee = self.addressees.get(who, (None, None))
        own_address, own_addressee = self.addressees.get(self.speaker, (None, None))
        he, she = kinds[Kind.HE], kinds[Kind.SHE]
        summary = entity.summary if entity.header and who != self.speaker else None
        return {
            "speaking_rank": min(self.ranks.get(who, 6), 6) if entity.header else 0,
            "last_spoke": 1 + _bucket(self.memory.turn - entity.header.turn)
            if entity.header
            else 0,
            # How many of the latest changes of speaker were between it and the speaker.
            "exchanges": min(self.exchanges.get(who, 0), 6),
            # Whether it spoke just before and just after the speaker's last turn.
            "around_last_turn": (who == self.before) + 2 * (who == self.after),
            "addressed_by_speaker": self.time(self.addressed.get((who, True))),
            "is_speakers_addressee": self.time(own_address) if own_addressee == who else 0,
            "addressed_by_others": self.time(self.addressed.get((who, False))),
            "addressed_speaker": self.time(address) if addressee == self.speaker else 0,
            "addressed_another": self.time(address) if addressee != self.speaker else 0,
            "described_by_speaker": self.time(self.described.get((who, True))),
            "described_by_others": self.time(self.described.get((who, False))),
            "describing_rank": _bucket(self.topics.get(who, 0)),
            "rank": _bucket(rank),
            "size": min(_bucket(sum(kinds) - kinds[Kind.HEADER]), 5),
            "gender": 0 if he == she == 0 else 1 if he > she else 2 if she > he else 3,
            "gender_agreement": _gender_agreement(self.markable, entity),
            "other_pronouns": (kinds[Kind.IT] > 0)
            + 2 * (kinds[Kind.THEY] > 0)
            + 4 * (kinds[Kind.WE] > 0),
            "nouns": (kinds[Kind.NAME] > 0) + 2 * (kinds[Kind.NOMINAL] > 0),
            "match": match,
            # Its rank among the entities that have had a mention of this kind.
            "agreeing_rank": min(agreeing_rank, 4),
            "turns_spoken": _bucket(kinds[Kind.HEADER]),
            # Between this turn and its latest. The next three describe that turn too.
            "shared_words": 1 + min(len(summary.words & self.memory.summary.words), 3)
            if summary
            else 0,
            "ending": summary.ending if summary else 0,
            "turn_length": 1 + _bucket(summary.length // 2) if summary else 0,
            "act": summary.act if summary else 0,
            "called_another_so": not self.markable.is_pronoun
            and self.markable.stem in entity.stems,
            "times_addressed_by_speaker": min(_bucket(self.times_addressed[who]), 5),
            "times_addressed_speaker": min(_bucket(entity.addressees.count(self.speaker)), 5),
            # Like `speaking_rank`, however long ago it spoke.
            "floor_rank": min(self.floor_ranks.get(who, 0), 6),
            "overlap": overlap,
            # When it was last mentioned.
            "mentioned": self.time(
                max((*entity.nouns, *entity.pronouns), key=_POSITION, default=None)
            ),
            **self.topicality(entity),
            **self.membership(who),
        }

    def topicality(self, entity: Entity) -> Features:
        """What the speaker has been talking about outlasts the nouns of another's long answer."""
        topic, first, latest = self.own_topics.get(entity.id), entity.first, entity.latest
        return {
            "own_topic_rank": _bucket(self.own_ranks.get(entity.id, 0)),
            # In the speaker's own turns.
            "own_topic_age": 1 + min(self.own_turns - topic.own_turn, 4) + 5 * topic.by_pronoun
            if topic
            else 0,
            "own_topic_size": _bucket(topic.times) if topic else 0,
            "turns_mentioned": _bucket(entity.turns_mentioned),
            "introduced": 1 + min(_bucket(first.turn), 4) + 5 * (first.speaker == self.speaker)
            if first
            else 0,
            "rank_in_first_turn": 1 + _bucket(first.rank) if first else 0,
            "rank_in_latest_turn": 1 + _bucket(latest.rank) if latest else 0,
            "is_nested": 1 + min(sum(not n.markable.is_nested for n in entity.nouns), 2)
            if entity.nouns
            else 0,
        }

    def membership(self, who: int) -> Features:
        """When it was last one of a plural, and whether it was in the last one of this kind."""
        groups = self.memory.groups if self.markable.may_have_members else ()
        latest = next((other for other, members in reversed(groups) if who in members), None)
        alike = [group for group in groups if group[0].markable.kind is self.markable.kind]
        return {
            "grouped": self.time(latest),
            "in_last_group": 1 + (who in alike[-1][1]) + 2 * (alike[-1][0].speaker == self.speaker)
            if alike
            else 0,
        }

    def pair(self, other: Occurrence) -> Features:
        kind, rank = other.markable.kind, self.ranks.get(other.speaker)
        return {
            "kind": kind,
            "kind_if_same_speaker": 1 + kind if rank == 1 else 0,
            "kind_if_last_speaker": 1 + kind if rank == 2 else 0,
            "is_vocative": other.markable.is_vocative,
            "time": self.time(other),
            "mentions_between": _bucket(self.memory.position - other.position),
            "match": _match(self.markable, other.markable),
            "nesting": _nesting(self.markable, other.markable)
            if other.turn == self.memory.turn
            else 0,
            "copula": _copula(other.markable, self.markable)
            if other.turn == self.memory.turn
            else 0,
            "owners": self.owners(other),
            "overlap": _overlap(self.markable, other.markable),
            "determiners": other.markable.determiner + 4 * min(self.markable.determiner, 2),
            "numbers": other.markable.is_plural + 2 * self.markable.is_plural,
            "shape": _shape(other.markable),
            "prefix": _prefix(self.markable, other.markable),
        }

    def owners(self, other: Occurrence) -> int:
        """Tell "my mom" from "your mom" by whose they are, and not by the words."""
        if self.owner is None or other.owner is None:
            return 0
        return 1 + (self.owner == other.owner) + 2 * (self.markable.head == other.markable.head)


def _match(one: Markable, other: Markable) -> int:
    """Grade the likeness of two nouns or names, from 1 (two names that differ) to 8 (the same)."""
    if one.is_pronoun or other.is_pronoun or not one.words or not other.words:
        return 0
    if one.words == other.words:
        return 8
    if one.head == other.head:
        return 7
    if one.head in other.words or other.head in one.words:
        return 6
    if Kind.NOMINAL not in (one.kind, other.kind) or one.is_vocative:
        # A nickname mostly starts as the name does.
        shared = len(commonprefix([one.head, other.head]))  # noqa: RUF071
        if shared >= 2:
            return 5 if shared >= 3 else 4
    if any(len(word) > 3 and word in other.words for word in one.words):
        return 3
    return int(Kind.NOMINAL not in (one.kind, other.kind))


def _overlap(one: Markable, other: Markable) -> int:
    """Compare the content words: 1 for none in common up to 5 for all, and 6 more for one head."""
    own, others = one.lemmas, other.lemmas
    if not own or not others:
        return 0
    if own.isdisjoint(others):
        return 1
    grade = 5 if own == others else 4 if own < others else 3 if own > others else 2
    return grade + 6 * (lemma(one.head) == lemma(other.head))


def _prefix(one: Markable, other: Markable) -> int:
    """Count the letters that two head words begin with alike, whatever their capitals say."""
    if not one.lemmas or not other.lemmas or one.head[:1] != other.head[:1]:
        return 0
    return min(len(commonprefix([one.head, other.head])), 5)  # noqa: RUF071


def _shape(markable: Markable) -> int:
    return markable.is_initial + 2 * markable.is_nested


def _gender_agreement(markable: Markable, entity: Entity) -> int:
    """Grade the agreement from 1 (a clear clash) over 5 (no evidence) to 9."""
    own = _GENDERS.get(markable.kind, 0 if markable.is_pronoun else markable.gender_score)
    if not own:
        return 5
    pronouns = entity.kinds[Kind.HE] - entity.kinds[Kind.SHE]
    words = sum(
        other.markable.gender_score for other in entity.occurrences if not other.markable.is_pronoun
    )
    return 5 + own * max(-2, min(words + 2 * pronouns, 2))


def _copula(subject: Markable, predicate: Markable) -> int:
    """For "X is ... Y", return the number of tokens between the two."""
    gap = predicate.span[0] - subject.span[1]
    linked = subject.is_subject and subject.sentence == predicate.sentence
    return gap if linked and 0 < gap <= 6 else 0


def _nesting(one: Markable, other: Markable) -> int:
    """Place two mentions of one turn: overlapping, adjacent, one token apart, or further."""
    if other.kind is Kind.HEADER:
        return 0
    gap = max(one.span[0] - other.span[1], other.span[0] - one.span[1])
    return 2 + max(-1, min(gap, 3)) + 5 * (other.span > one.span)
