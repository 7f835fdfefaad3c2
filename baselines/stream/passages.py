"""Training examples: stretches of a dialogue with their gold entities."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from corefbench.baselines.stream.markables import Kind, markables_of
from corefbench.baselines.stream.reading import Reader, TurnInput
from corefbench.baselines.stream.settings import WIDEST
from corefbench.schema import Dialogue, Span, Utterance

_WIDTH_COVERAGE = 0.999


@dataclass(frozen=True)
class Passage:
    turns: list[TurnInput]
    entities: list[dict[Span, str]]
    """For each turn, the gold entity of each singular mention."""
    speakers: list[str | None]
    """For each turn, the gold entity of its speaker, where the annotation tells."""

    @property
    def pieces(self) -> int:
        return sum(len(turn.pieces) for turn in self.turns)


def make_passages(dialogue: Dialogue, new_reader: Callable[[], Reader], size: int) -> list[Passage]:
    """Cut a dialogue between turns into even parts, each to be read as a dialogue of its own."""
    utterances = [Utterance.of(turn) for turn in dialogue.turns]
    inputs = list(map(new_reader().read, utterances))
    entities = [
        {(m.start, m.end): m.entities[0] for m in turn.singular_mentions} for turn in dialogue.turns
    ]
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
    utterances: list[Utterance], inputs: list[TurnInput], entities: list[dict[Span, str]]
) -> list[str | None]:
    """A speaker is the entity that has their name as its id, or else what they mostly call "I"."""
    ids = {entity for turn in entities for entity in turn.values()}
    votes: defaultdict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for utterance, turn, gold in zip(utterances, inputs, entities, strict=True):
        selves = [
            gold[markable.span] for markable in markables_of(turn, gold) if markable.kind is Kind.I
        ]
        votes[frozenset(utterance.speakers)].update(selves)

    def entity_of(names: list[str]) -> str | None:
        # Speakers and entities that are both merely numbered have nothing to do with each other.
        if len(names) == 1 and names[0] in ids and len(names[0]) > 2 and not names[0].isdigit():
            return names[0]
        return next((entity for entity, _ in votes[frozenset(names)].most_common(1)), None)

    return [entity_of(utterance.speakers) for utterance in utterances]


def make_batches(
    passages: Sequence[Passage], pieces: int, rng: random.Random
) -> list[list[Passage]]:
    batches: list[list[Passage]] = []
    room = 0
    for passage in rng.sample(passages, len(passages)):
        if room <= 0:
            batches.append([])
            room = pieces
        batches[-1].append(passage)
        room -= passage.pieces
    return batches


def usual_max_width(dialogues: Iterable[Dialogue]) -> int:
    """Return a width in tokens that nearly all mentions keep to."""
    turns = (turn for dialogue in dialogues for turn in dialogue.turns)
    widths = sorted(m.end - m.start for turn in turns for m in turn.singular_mentions)
    return min(widths[int(_WIDTH_COVERAGE * len(widths))], WIDEST) if widths else 1
