"""What the model is trained on: batches of passages, and the linker's questions and answers."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from corefbench.baselines.stream.augmentation import Augmenter, complete_names
from corefbench.baselines.stream.features import Described, Question, ask
from corefbench.baselines.stream.markables import Kind, markables_of
from corefbench.baselines.stream.memory import Entity, Memory
from corefbench.baselines.stream.reading import Reader, TurnInput
from corefbench.baselines.stream.settings import WIDEST, StreamSettings
from corefbench.baselines.training.batches import filled_batches
from corefbench.baselines.turns import split_turn
from corefbench.schema import Dialogue, Span, Utterance

_WIDTH_COVERAGE = 0.999
Label: TypeAlias = str | frozenset[str]


@dataclass(frozen=True)
class Passage:
    """A stretch of a dialogue, with its gold entities."""

    turns: list[TurnInput]
    entities: list[dict[Span, Label]]
    """For each turn, the gold entity of each mention. A plural's is the set of its members."""
    speakers: list[str | None]
    """For each turn, the gold entity of its speaker, where the annotation tells."""

    @property
    def pieces(self) -> int:
        return sum(len(turn.pieces) for turn in self.turns)


def make_passages(dialogue: Dialogue, new_reader: Callable[[], Reader], size: int) -> list[Passage]:
    """Cut a dialogue between turns into even parts, each to be read as a dialogue of its own."""
    utterances, entities = [], []
    for whole in dialogue.turns:
        gold: dict[Span, Label] = {
            (m.start, m.end): frozenset(m.entities) if m.is_plural else m.entities[0]
            for m in whole.plain_mentions
        }
        for offset, utterance in split_turn(Utterance.of(whole, gold_mentions=True, plurals=True)):
            spans = [(m.start, m.end) for m in utterance.mentions or []]
            utterances.append(utterance)
            entities.append({(a, b): gold[offset + a, offset + b] for a, b in spans})
    inputs = list(map(new_reader().read, utterances))
    speakers = _speaker_entities(utterances, inputs, entities)
    total = sum(len(turn.pieces) for turn in inputs)
    parts: defaultdict[int, list[int]] = defaultdict(list)
    done = 0
    for index, turn in enumerate(inputs):
        parts[done * math.ceil(total / size) // total].append(index)
        done += len(turn.pieces)
    return [
        Passage(list(map(new_reader().read, utterances[part])), entities[part], speakers[part])
        for part in (slice(indices[0], indices[-1] + 1) for indices in parts.values())
    ]


def _speaker_entities(
    utterances: list[Utterance], inputs: list[TurnInput], entities: list[dict[Span, Label]]
) -> list[str | None]:
    """A speaker is the entity that has their name as its id, or else what they mostly call "I"."""
    labels = {label for turn in entities for label in turn.values()}
    ids = labels.union(*(label for label in labels if isinstance(label, frozenset)))
    votes: defaultdict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for utterance, turn, gold in zip(utterances, inputs, entities, strict=True):
        selves = [gold[m.span] for m in markables_of(turn, gold) if m.kind is Kind.I]
        votes[frozenset(utterance.speakers)].update(s for s in selves if isinstance(s, str))

    def entity_of(names: list[str]) -> str | None:
        # Speakers and entities that are both merely numbered have nothing to do with each other.
        if len(names) == 1 and names[0] in ids and len(names[0]) > 2 and not names[0].isdigit():
            return names[0]
        return next((entity for entity, _ in votes[frozenset(names)].most_common(1)), None)

    return [entity_of(utterance.speakers) for utterance in utterances]


def make_batches(
    passages: Sequence[Passage], pieces: int, rng: random.Random
) -> list[list[Passage]]:
    return filled_batches(rng.sample(passages, len(passages)), attrgetter("pieces"), pieces)


def usual_max_width(dialogues: Iterable[Dialogue]) -> int:
    """Return a width in tokens that nearly all mentions keep to."""
    turns = (turn for dialogue in dialogues for turn in dialogue.turns)
    widths = sorted(m.end - m.start for turn in turns for m in turn.singular_mentions)
    return min(widths[int(_WIDTH_COVERAGE * len(widths))], WIDEST) if widths else 1


class Epochs:
    """Draws the batches of each epoch from several corpora."""

    def __init__(
        self,
        dialogues: Sequence[Dialogue],
        settings: StreamSettings,
        new_reader: Callable[..., Reader],
    ) -> None:
        self._settings, self._new_reader = settings, new_reader
        self._dialogues = complete_names(dialogues) if settings.complete_names else dialogues
        self._augmenter = Augmenter(self._dialogues, settings)

    def batches(self, rng: random.Random) -> list[list[Passage]]:
        settings = self._settings
        passages = []
        for dialogue in self._dialogues:
            if rng.random() < settings.shares.get(dialogue.corpus, 1):
                names = rng.random() >= settings.anonymity
                scheme = settings.source_schemes[dialogue.corpus]
                new_reader = partial(self._new_reader, scheme, names=names)
                varied = self._augmenter.vary(dialogue, rng)
                passages += make_passages(varied, new_reader, settings.passage)
        return make_batches(passages, settings.batch_pieces, rng)


class Example(NamedTuple):
    question: Question
    answer: int
    members: list[int]
    """The choices that a plural is made of."""


def teacher_force(
    passage: Passage, described: Sequence[Described], memory: Memory
) -> Iterator[Example]:
    """Ask each question as if all before it had been answered well."""
    known: dict[Label | None, Entity] = {}
    for turn, speaker, gold, markables in zip(
        passage.turns, passage.speakers, passage.entities, described, strict=True
    ):
        memory.begin_turn(turn)
        for markable, vector in markables:
            if memory.is_known_speaker(markable):
                memory.add(markable, vector, None)
                continue
            label = speaker if markable.kind is Kind.HEADER else gold.get(markable.span)
            question = ask(memory, markable, vector)
            choices = [None, *question.candidates]
            entity = known.get(label) if known.get(label) in choices else None
            parts = [known.get(part) for part in label] if isinstance(label, frozenset) else []
            members = [candidate for candidate in question.candidates if candidate in parts]
            yield Example(question, choices.index(entity), [*map(choices.index, members)])
            if members:
                memory.add_group(markable, vector, members)
            entity = memory.add(markable, vector, entity)
            if label is not None:
                known[label] = entity
