"""The network in torch, and its loss. Its graphs for ONNX Runtime are exported from this."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize
from torch.nn.utils.rnn import pad_sequence

from corefbench.baselines.stream.detector import Detector, normalised
from corefbench.baselines.stream.encoding import CausalEncoder
from corefbench.baselines.stream.features import Question
from corefbench.baselines.stream.inputs import Numbers
from corefbench.baselines.stream.linker import Linker
from corefbench.baselines.stream.network import Network
from corefbench.baselines.stream.passages import Example, Passage, teacher_force
from corefbench.baselines.stream.settings import StreamSettings
from corefbench.baselines.stream.window import Extension
from corefbench.baselines.training.encoders import Encoder
from corefbench.errors import CorefbenchError, argument

_PIECES_PER_UNIT_OF_LOSS = 10
_TRAINING_THRESHOLD = -1.0


class StreamModel(nn.Module, Network):
    batches = True

    def __init__(self, encoder: Encoder, settings: StreamSettings, *, names: bool) -> None:
        super().__init__()
        encoder.check_window(settings.window)
        if 2 * settings.context > settings.window:
            raise CorefbenchError(
                "context may be half of the window at most. "
                f"Pass {argument('settings', {'context': settings.window // 4})}."
            )
        self.settings = settings
        self.pieces, self.sees_names = encoder.pieces, names
        self.encoder = CausalEncoder(encoder, settings)
        size, dropout = settings.head_size, settings.dropout
        self.detector = Detector(self.encoder.size, size, dropout / 3)
        self.embed = nn.Sequential(nn.Dropout(dropout), nn.Linear(4 * self.encoder.size, size))
        self.embed_inside = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(self.encoder.size, size, bias=False)
        )
        self.linker = Linker(size, dropout, settings.feature_dropout)

    def encode(self, extensions: Sequence[Extension]) -> Tensor:
        states: Tensor = self.encoder(extensions)
        return states

    def words(self, pieces: Numbers) -> Tensor:
        words: Tensor = self.encoder.network.get_input_embeddings()(self._tensor(pieces))
        return words

    def run(self, part: str, *arrays: Tensor | Numbers) -> Any:
        return getattr(self, part)(*map(self._tensor, arrays))

    def stack(self, vectors: Sequence[Tensor]) -> Tensor:
        return torch.stack([*vectors])

    def _tensor(self, array: Tensor | Numbers) -> Tensor:
        return torch.as_tensor(array, device=self.encoder.schemes.weight.device)

    def describer(
        self, states: Tensor, table: Tensor, words: Tensor, gendered: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a vector for each row of a `markable_table`, and how male its head word is."""
        # The head word's own embedding keeps what context blurs, such as the gender of a name.
        parts = [states[table[:, :3]].flatten(1), normalised(words)]
        places = torch.arange(states.shape[0], device=states.device)
        covers = ((table[:, :1] <= places) & (places <= table[:, 1:2])).to(states.dtype)
        inside = covers @ states / covers.sum(1, keepdim=True)
        embedded = self.embed(torch.cat(parts, dim=1)) + self.embed_inside(inside)
        if self.training:
            embedded = embedded * (torch.rand_like(embedded[:, :1]) >= self.settings.vector_dropout)
        meanings = [normalize(inside.detach().float()), normalize(words.detach())]
        male, female = normalize(gendered.detach(), dim=2).sum(1)
        maleness = (meanings[1] * normalize(male - female, dim=0)).sum(1)
        return torch.cat([embedded, *meanings], dim=1), maleness

    def scores(self, questions: Sequence[Question]) -> tuple[Tensor, Tensor]:
        """Return the linker's two numbers as [questions, choices], padded with -inf."""
        new, old = self.link(questions)
        own = [*old.split([len(question.candidates) for question in questions])]
        padded = pad_sequence(own, batch_first=True, padding_value=-torch.inf)
        choices, members = torch.cat([new[:, None], padded], dim=1).unbind(2)
        return choices, members

    def encode_passages(self, passages: Sequence[Passage]) -> Tensor:
        """Return the states of all turns' pieces, from one pass."""
        layouts = [
            self.new_window(p.turns[0].scheme).extend(t.pieces for t in p.turns) for p in passages
        ]
        return self.encode([extension for layout in layouts for extension in layout])

    def forward(self, passages: Sequence[Passage]) -> Tensor:
        """Return the loss of finding and linking the mentions of all turns."""
        states = self.encode_passages(passages)
        turns = [turn for passage in passages for turn in passage.turns]
        gold = [entities for passage in passages for entities in passage.entities]
        detection = self.detect(states, turns)
        is_gold = [
            (start, end) in entities
            for spans, entities in zip(detection.spans, gold, strict=True)
            for start, end in spans.tolist()
        ]
        wanted = torch.tensor(is_gold, dtype=torch.float32, device=states.device)
        loss = binary_cross_entropy_with_logits(detection.logits, wanted, reduction="sum")

        # The linker also meets the detector's mistakes, and learns to leave them unlinked.
        found = detection.mentions(_TRAINING_THRESHOLD)
        mentions = [
            [*{*entities, *islice(spans, len(turn.tokens))}]
            for turn, entities, spans in zip(turns, gold, found, strict=True)
        ]
        described = iter(self.describe(states, turns, mentions))
        examples = [
            example
            for passage in passages
            for example in teacher_force(
                passage, list(islice(described, len(passage.turns))), self.new_memory()
            )
        ]
        choices, members = self.scores([example.question for example in examples])
        answers = torch.tensor([example.answer for example in examples], device=states.device)
        anaphors = answers.new_tensor([e.question.markable.is_anaphor for e in examples]).bool()
        weights = torch.where(anaphors, self.settings.pronoun_weight, 1.0)
        loss = loss + weights @ cross_entropy(choices, answers, reduction="none")
        loss = loss + _plural_loss(members, examples)
        return loss * _PIECES_PER_UNIT_OF_LOSS / len(states)


def _plural_loss(logits: Tensor, examples: Sequence[Example]) -> Tensor:
    """Only a plural teaches which the members are."""
    wanted, asked = np.zeros(logits.shape, np.float32), np.zeros(logits.shape, bool)
    for row, (question, _, members) in enumerate(examples):
        if question.markable.may_have_members:
            asked[row, : 1 + len(question.candidates) if members else 1] = True
            wanted[row, [0, *members]] = float(bool(members))
    truth, mask = (torch.from_numpy(array).to(logits.device) for array in (wanted[asked], asked))
    return binary_cross_entropy_with_logits(logits[mask], truth, reduction="sum")
