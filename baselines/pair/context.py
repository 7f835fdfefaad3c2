"""Word vectors in context, from a frozen encoder that reads a turn after those before it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from corefbench.baselines.pair.features import Candidate
from corefbench.schema import Utterance

if TYPE_CHECKING:
    from corefbench.baselines.training.encoders import Encoder

VECTORS_PER_MENTION = 3
"""The mention's, that of the last token of its phrase, and its turn's."""
_BATCH = 32


class Passage(NamedTuple):
    """The latest turns of a dialogue, and the mentions of the last one."""

    turns: Sequence[Utterance]
    mentions: Sequence[Candidate]


class ContextEncoder(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, encoder: "Encoder") -> None:
        super().__init__()
        self.encoder = encoder
        self.network = encoder.network.eval().requires_grad_(False)
        self.size: int = encoder.network.config.hidden_size
        self.register_buffer("centre", torch.zeros(self.size))
        self.register_buffer("scale", torch.ones(self.size))

    def calibrate(self, vectors: Tensor) -> None:
        """An encoder's vectors share a direction and a few huge values, which swamp a cosine."""
        rows = vectors.flatten(0, 1)
        self.centre, self.scale = rows.mean(0), rows.std(0).clamp(min=1e-6)

    def standardise(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) / self.scale

    @torch.no_grad()
    def read(self, passages: Sequence[Passage]) -> list[Tensor]:
        """Return `[mentions, VECTORS_PER_MENTION, size]` for each passage."""
        inputs = [self._lay_out(passage.turns) for passage in passages]
        chunks = [chunk for own, _ in inputs for chunk in own]
        states = iter(self._encode(chunks))
        vectors = []
        for passage, (own, bounds) in zip(passages, inputs, strict=True):
            turn = torch.cat([next(states) for _ in own])[-bounds[-1] :]  # [pieces, size]
            ranges = [
                (start, end)
                for m in passage.mentions
                for start, end in (m.place[1:], (m.phrase[1] - 1, m.phrase[1]), (0, -1))
            ]
            means = [turn[bounds[start] : bounds[end]].mean(0) for start, end in ranges]
            vectors.append(torch.stack(means).view(-1, VECTORS_PER_MENTION, self.size))
        return vectors

    def _lay_out(self, turns: Sequence[Utterance]) -> tuple[list[list[int]], list[int]]:
        """Return the encoder's inputs, one unless the last turn is too long, and its bounds."""
        word_pieces, room = self.encoder.pieces, self.encoder.max_pieces - 2
        latest, bounds = word_pieces.of_tokens(turns[-1].tokens)
        before = [
            p
            for turn in turns[:-1]
            for p in (*word_pieces.of_tokens(turn.tokens)[0], word_pieces.sep)
        ]
        pieces = (before + latest)[-max(room, len(latest)) :]
        return [pieces[start : start + room] for start in range(0, len(pieces), room)], bounds

    def _encode(self, inputs: Sequence[list[int]]) -> list[Tensor]:
        """Average the upper half of the layers, since the last alone is bent to its own task."""
        word_pieces = self.encoder.pieces
        order = sorted(range(len(inputs)), key=lambda index: len(inputs[index]))
        encoded = {}
        for first in range(0, len(order), _BATCH):
            batch = order[first : first + _BATCH]
            rows = [
                torch.tensor([word_pieces.cls, *inputs[index], word_pieces.sep]) for index in batch
            ]
            layers = self.network(
                input_ids=pad_sequence(rows, batch_first=True, padding_value=word_pieces.pad),
                attention_mask=pad_sequence([torch.ones_like(r) for r in rows], batch_first=True),
                output_hidden_states=True,
            ).hidden_states
            states = torch.stack(layers[len(layers) // 2 :]).mean(0)
            for index, own in zip(batch, states, strict=True):
                encoded[index] = own[1 : 1 + len(inputs[index])]
        return [encoded[index] for index in range(len(inputs))]
