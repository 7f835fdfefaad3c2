"""Varying the training passages from epoch to epoch, so that they are not learnt by heart."""

import dataclasses
import random
from collections.abc import Iterable

import msgspec

from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.passages import Passage, make_batches, make_passages
from corefbench.baselines.stream.reading import TurnInput
from corefbench.baselines.stream.traces import Span
from corefbench.schema import Dialogue

_FEWEST_TURNS = 7
_SHORTEST_WORD = 4


def epoch_batches(
    dialogues: Iterable[Dialogue], model: StreamModel, rng: random.Random
) -> list[list[Passage]]:
    settings = model.settings
    varied = [_start_late(dialogue, settings.late_start, rng) for dialogue in dialogues]
    passages = [
        _mask_words(passage, settings.word_masking, model.pieces.mask, rng)
        for dialogue in varied
        for passage in make_passages(dialogue, model.new_reader, settings.passage)
    ]
    return make_batches(passages, settings.batch_pieces, rng)


def _start_late(dialogue: Dialogue, chance: float, rng: random.Random) -> Dialogue:
    """Drop up to a third of the turns, so that speakers and entities are met in another order."""
    turns = dialogue.turns
    if len(turns) < _FEWEST_TURNS or rng.random() >= chance:
        return dialogue
    return msgspec.structs.replace(dialogue, turns=turns[rng.randint(1, len(turns) // 3) :])


def _mask_words(passage: Passage, share: float, mask: int, rng: random.Random) -> Passage:
    def masked(turn: TurnInput, mentions: Iterable[Span]) -> TurnInput:
        inside = {index for start, end in mentions for index in range(start, end)}
        pieces = [*turn.pieces]
        for index, token in enumerate(turn.tokens):
            is_word = len(token) >= _SHORTEST_WORD and token.isalpha()
            if is_word and index not in inside and rng.random() < share:
                start, stop = turn.bounds[index : index + 2]
                pieces[start:stop] = [mask] * (stop - start)
        return dataclasses.replace(turn, pieces=pieces)

    return dataclasses.replace(passage, turns=list(map(masked, passage.turns, passage.entities)))
