"""What the model remembers of one dialogue. Every part of it is bounded."""

from collections import deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from corefbench.baselines.stream.markables import Kind, Markable, lemma
from corefbench.baselines.stream.reading import Speaker, TurnInput, TurnSummary, summarise

_KEPT_PRONOUNS = 2
_KEPT_NOUNS = 3
_RECENT_MENTIONS = 48
_RECENT_TURNS = 12
_KEPT_STEMS = 32
_OLDER_FOR_PRONOUN = 4
_OLDER_FOR_NOUN = 8
_KEPT_ADDRESSEES = 32
_KEPT_TOPICS = 20
_KEPT_GROUPS = 6


@dataclass(frozen=True, slots=True, eq=False)
class Occurrence:
    """A markable with its vector and its place in the dialogue."""

    markable: Markable
    vector: Any
    turn: int
    position: int
    """How many mentions came before it."""
    speaker: int
    """The id of its speaker's entity. A reference would chain forgotten entities together."""
    owner: int | None = None
    """In "my sister", the id of the entity of "my"."""


class Topic(NamedTuple):
    own_turn: int
    """How many turns its speaker had taken when they last mentioned it."""
    by_pronoun: bool
    times: int


class Appearance(NamedTuple):
    """An entity's first mention in a turn."""

    turn: int
    speaker: int
    rank: int
    """How many third-person mentions came before it in that turn."""


@dataclass(slots=True, eq=False)
class Entity:
    id: int
    header: Occurrence | None = None
    """Of its latest turn, while it is among the speakers."""
    pronouns: deque[Occurrence] = field(default_factory=lambda: deque(maxlen=_KEPT_PRONOUNS))
    nouns: deque[Occurrence] = field(default_factory=lambda: deque(maxlen=_KEPT_NOUNS))
    lemmas: frozenset[str] = frozenset()
    """Of its remembered nouns."""
    kinds: list[int] = field(default_factory=lambda: [0] * len(Kind))
    """How often it has occurred as each kind."""
    summary: TurnSummary | None = None
    """Of its latest turn."""
    stems: deque[str] = field(default_factory=lambda: deque(maxlen=_KEPT_STEMS))
    """Of what it has lately called others, which is unlikely to be what it is called itself."""
    addressees: deque[int] = field(default_factory=lambda: deque(maxlen=_KEPT_ADDRESSEES))
    topics: dict[int, "Topic"] = field(default_factory=dict)
    """The entities that it has lately spoken of in the third person, the latest last."""
    first: "Appearance | None" = None
    latest: "Appearance | None" = None
    turns_mentioned: int = 0

    @property
    def occurrences(self) -> list[Occurrence]:
        return [*([self.header] if self.header else []), *self.nouns, *self.pronouns]


class Memory:
    """The speakers, and the entities that were mentioned last, each with a few of its mentions."""

    def __init__(
        self, max_entities: int, recent_entities: int = 0, topic_entities: int = 0
    ) -> None:
        self.scheme = 0
        self.has_capitals = False
        self._recent_entities, self._topic_entities = recent_entities, topic_entities
        self._described = 0
        self.groups: deque[tuple[Occurrence, frozenset[int]]] = deque(maxlen=_KEPT_GROUPS)
        """The latest plural mentions, with their members."""
        self.turn = -1
        self.position = 0
        self.speaker = Speaker(0, (), is_new=False, is_group=False)
        self.summary = self.last_summary = TurnSummary()
        self.speakers: dict[int, Entity] = {}
        self.entities: dict[int, Entity] = {}  # The longest unmentioned comes first.
        self.floor: deque[int] = deque(maxlen=_RECENT_TURNS)
        """Who spoke the latest turns, this one included once its header is added."""
        self.recent: deque[tuple[Occurrence, int]] = deque(maxlen=_RECENT_MENTIONS)
        self._max_entities = max_entities
        self._ids = count()
        self._restored: dict[str, Entity] = {}

    def begin_turn(self, turn: TurnInput) -> None:
        self.turn += 1
        self.scheme, self._described = turn.scheme, 0
        self.has_capitals = any(token[:1].isupper() for token in turn.tokens)
        self.speaker = speaker = turn.speaker
        self.last_summary, self.summary = self.summary, summarise(turn.tokens)
        if speaker.is_new and speaker.number in self.speakers:
            self.speakers.pop(speaker.number).header = None

    def is_known_speaker(self, markable: Markable) -> bool:
        """A speaker's entity is chosen once, at their first turn."""
        return markable.kind is Kind.HEADER and not self.speaker.is_new

    def candidates(self, markable: Markable) -> list[Entity]:
        """Return the entities that `markable` may join, the latest first."""
        entities = [
            e for e in reversed(self.entities.values()) if e.header or e.nouns or e.pronouns
        ]
        if markable.kind is Kind.HEADER:
            entities = [entity for entity in entities if entity.header is None]
        if not (recent := self._recent_entities):
            return entities
        topics: Container[int] = ()
        if markable.is_anaphor and self._topic_entities:
            recent += self._topic_entities
            topics = self.speakers[self.speaker.number].topics
        older = entities[recent:]
        if markable.is_pronoun or markable.kind is Kind.HEADER:
            kind = markable.kind if markable.is_pronoun else Kind.YOU
            likely = [entity for entity in older if entity.kinds[kind]][:_OLDER_FOR_PRONOUN]
        else:
            alike = [entity for entity in older if not entity.lemmas.isdisjoint(markable.lemmas)]
            head = lemma(markable.head)
            likely = sorted(alike, key=lambda entity: head not in entity.lemmas)[:_OLDER_FOR_NOUN]
        return entities[:recent] + [e for e in older if e.header or e in likely or e.id in topics]

    def owner_of(self, markable: Markable) -> int | None:
        """Guess the owner: a linked mention at its start, or at most one token before it."""
        start, end = markable.span
        for other, entity in reversed(self.recent) if markable.is_possessed else ():
            if other.turn != self.turn:
                break
            first, stop = other.markable.span
            if 0 <= start - stop <= 1 or (first == start and stop < end):
                return entity
        return None

    def restored(self, saved: str, guess: Entity | None) -> Entity:
        """Return the entity that stands for a saved one. `guess` may, if it stands for no other."""
        if saved not in self._restored:
            free = None if guess in self._restored.values() else guess
            self._restored[saved] = free or Entity(next(self._ids))
        return self._restored[saved]

    def restored_group(self, saved: list[str], guesses: list[Entity]) -> list[Entity]:
        """A member may be a speaker whom nothing has mentioned yet, so none is made anew."""
        new = [member for member in saved if member not in self._restored]
        free = [guess for guess in guesses if guess not in self._restored.values()]
        if len(new) == len(free):
            self._restored.update(zip(new, free, strict=True))
        return [self._restored[m] for m in saved] if self._restored.keys() >= {*saved} else []

    def add_group(self, markable: Markable, vector: Any, members: Iterable[Entity]) -> None:
        speaker = self.speakers[self.speaker.number].id
        occurrence = Occurrence(markable, vector, self.turn, self.position, speaker)
        self.groups.append((occurrence, frozenset(member.id for member in members)))

    def _note_topic(self, speaker: Entity, entity: Entity, markable: Markable) -> None:
        if entity.latest is None or entity.latest.turn != self.turn:
            entity.latest = Appearance(self.turn, speaker.id, self._described)
            entity.first = entity.first or entity.latest
            entity.turns_mentioned += 1
        self._described += 1
        times = speaker.topics.pop(entity.id, Topic(0, False, 0)).times + 1
        speaker.topics[entity.id] = Topic(speaker.kinds[Kind.HEADER], markable.is_pronoun, times)
        if len(speaker.topics) > _KEPT_TOPICS:
            del speaker.topics[next(iter(speaker.topics))]

    def add(self, markable: Markable, vector: Any, entity: Entity | None) -> Entity:
        """Record `markable` as part of `entity`, or with None as the start of a new one."""
        if self.is_known_speaker(markable):
            entity = self.speakers[self.speaker.number]
        entity = entity or Entity(next(self._ids))
        if markable.kind is Kind.HEADER:
            entity.header = Occurrence(markable, vector, self.turn, self.position, entity.id)
            entity.summary = self.summary
            self.speakers[self.speaker.number] = entity
            self.floor.append(entity.id)
        else:
            speaker, owner = self.speakers[self.speaker.number], self.owner_of(markable)
            occurrence = Occurrence(markable, vector, self.turn, self.position, speaker.id, owner)
            if not markable.is_pronoun and entity is not speaker:
                speaker.stems.append(markable.stem)
            if markable.describes:
                self._note_topic(speaker, entity, markable)
            if markable.addresses:
                speaker.addressees.append(entity.id)
            (entity.pronouns if markable.is_pronoun else entity.nouns).append(occurrence)
            entity.lemmas = frozenset().union(*(noun.markable.lemmas for noun in entity.nouns))
            self.recent.append((occurrence, entity.id))
            self.position += 1
        entity.kinds[markable.kind] += 1
        self.entities.pop(entity.id, None)
        self.entities[entity.id] = entity
        while len(self.entities) > self._max_entities + len(self.speakers):
            del self.entities[next(e.id for e in self.entities.values() if e.header is None)]
        return entity
