"""The network as a whole, and its loss."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cosine_similarity,
    cross_entropy,
    layer_norm,
    normalize,
)

from corefbench.baselines.stream.detector import Detector, candidate_spans, choose_spans
from corefbench.baselines.stream.encoding import CausalEncoder, Window
from corefbench.baselines.stream.features import Described
from corefbench.baselines.stream.linear_layers import (
    FrozenLinear,
    PackedLinear,
    can_pack,
    replace_layers,
)
from corefbench.baselines.stream.linker import Linker
from corefbench.baselines.stream.markables import markables_of
from corefbench.baselines.stream.memory import Memory
from corefbench.baselines.stream.passages import Example, Passage, teacher_force
from corefbench.baselines.stream.reading import Reader, TurnInput
from corefbench.baselines.stream.settings import SCHEMES, Scheme, StreamSettings
from corefbench.baselines.training.encoders import Encoder
from corefbench.errors import CorefbenchError, argument
from corefbench.schema import Span

_PIECES_PER_UNIT_OF_LOSS = 10
_WIDEST_PERSON = 4
_TRAINING_THRESHOLD = -1.0
_GENDERED = (
    ("he", "him", "man", "boy", "father", "John", "David", "Michael"),
    ("she", "her", "woman", "girl", "mother", "Mary", "Susan", "Sarah"),
)
_GENDER_STEPS = (-0.1, -0.04, 0.04, 0.1)


@dataclass(frozen=True)
class Detection:
    spans: list[NDArray[np.int64]]
    """The candidates of each turn."""
    logits: Tensor
    """Of all turns' candidates in order."""

    def mentions(self, threshold: float) -> list[dict[Span, float]]:
        """Return the mentions of each turn with their logits, the best first."""
        logits = self.logits.detach().cpu().split([len(spans) for spans in self.spans])
        return [
            choose_spans(s, x.numpy(), threshold) for s, x in zip(self.spans, logits, strict=True)
        ]


class StreamModel(nn.Module):
    def __init__(self, encoder: Encoder, settings: StreamSettings, *, names: bool) -> None:
        super().__init__()
        encoder.check_window(settings.window)
        if 2 * settings.context > settings.window:
            raise CorefbenchError(
                "context may be half of the window at most. "
                f"Pass {argument('settings', {'context': settings.window // 4})}."
            )
        self.settings = settings
        # Beside other schemes, that of people would only waste time on their widths.
        self._widths = [settings.max_width] * len(SCHEMES)
        if len(settings.schemes) > 1:
            self._widths[SCHEMES.index("people")] = min(settings.max_width, _WIDEST_PERSON)
        self.pieces, self._names = encoder.pieces, names
        self.encoder = CausalEncoder(encoder, settings)
        size, dropout = settings.head_size, settings.dropout
        self.detector = Detector(self.encoder.size, size, dropout / 3)
        self.embed = nn.Sequential(nn.Dropout(dropout), nn.Linear(4 * self.encoder.size, size))
        self.embed_inside = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(self.encoder.size, size, bias=False)
        )
        self.linker = Linker(size, dropout, settings.feature_dropout)
        gendered = [[encoder.pieces.of_token(word)[0] for word in words] for words in _GENDERED]
        self._gendered: Tensor = nn.Buffer(torch.tensor(gendered), persistent=False)

    def new_reader(self, scheme: Scheme | None = None, *, names: bool = True) -> Reader:
        return Reader(
            self.pieces,
            names=names and self._names,
            max_speakers=self.settings.max_speakers,
            scheme=SCHEMES.index(scheme or self.settings.schemes[0]),
        )

    def new_memory(self) -> Memory:
        settings = self.settings
        return Memory(settings.max_entities, settings.recent_entities, settings.topic_entities)

    def new_window(self, scheme: int) -> Window:
        own = self.settings
        return Window(own.window, own.context, self.pieces.cls, scheme, own.context_per_turn)

    def detect(self, states: Tensor, turns: Sequence[TurnInput]) -> Detection:
        spans = [candidate_spans(turn, self._widths[turn.scheme]) for turn in turns]
        pieces = torch.tensor([p for turn in turns for p in turn.pieces], device=states.device)
        words = layer_norm(self.encoder.network.get_input_embeddings()(pieces), states.shape[1:])
        return Detection(spans, self.detector(states, words, turns, spans))

    def describe(
        self, states: Tensor, turns: Sequence[TurnInput], mentions: Sequence[Sequence[Span]]
    ) -> list[Described]:
        markables = [markables_of(turn, spans) for turn, spans in zip(turns, mentions, strict=True)]
        rows = []
        offset = 0
        for turn, own in zip(turns, markables, strict=True):
            rows += [[*(offset + at for at in t.pieces), turn.pieces[t.pieces[2]]] for t in own]
            offset += len(turn.pieces)
        table = torch.tensor(rows, device=states.device)
        # The head word's own embedding keeps what context blurs, such as the gender of a name.
        words = self.encoder.network.get_input_embeddings()(table[:, 3])
        parts = [states[table[:, :3]].flatten(1), layer_norm(words, words.shape[1:])]
        places = torch.arange(len(states), device=states.device)
        covers = ((table[:, :1] <= places) & (places <= table[:, 1:2])).to(states.dtype)
        inside = covers @ states / covers.sum(1, keepdim=True)
        embedded = self.embed(torch.cat(parts, dim=1)) + self.embed_inside(inside)
        if self.training:
            embedded = embedded * (torch.rand_like(embedded[:, :1]) >= self.settings.vector_dropout)
        meanings = [normalize(inside.detach().float()), normalize(words.detach())]
        vectors = iter(torch.cat([embedded, *meanings], dim=1).unbind())
        genders = iter(self._gender_scores(words))
        return [
            [
                (replace(markable, gender_score=next(genders) * bool(markable.head)), next(vectors))
                for markable in own
            ]
            for own in markables
        ]

    @torch.no_grad()
    def _gender_scores(self, words: Tensor) -> list[int]:
        """Place word embeddings on the line from female to male, in steps from -2 to 2."""
        male, female = normalize(self.encoder.network.get_input_embeddings()(self._gendered), dim=2)
        cosines = cosine_similarity(words, (male - female).sum(0)[None]).tolist()
        return [bisect(_GENDER_STEPS, cosine) - 2 for cosine in cosines]

    def encode(self, passages: Sequence[Passage]) -> Tensor:
        """Return the states of all turns' pieces, from one pass."""
        layouts = [
            self.new_window(p.turns[0].scheme).extend(t.pieces for t in p.turns) for p in passages
        ]
        states: Tensor = self.encoder([extension for layout in layouts for extension in layout])
        return states

    def forward(self, passages: Sequence[Passage]) -> Tensor:
        """Return the loss of finding and linking the mentions of all turns."""
        states = self.encode(passages)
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
        scores = self.linker([example.question for example in examples])
        answers = torch.tensor([example.answer for example in examples], device=states.device)
        anaphors = answers.new_tensor([e.question.markable.is_anaphor for e in examples]).bool()
        weights = torch.where(anaphors, self.settings.pronoun_weight, 1.0)
        loss = loss + weights @ cross_entropy(scores.choices, answers, reduction="none")
        loss = loss + _plural_loss(scores.members, examples)
        return loss * _PIECES_PER_UNIT_OF_LOSS / len(states)


def optimise_for_inference(model: StreamModel, device: torch.device, packed: bool) -> StreamModel:
    """Make the model as fast as it can be. It can then no longer be trained or saved."""
    replace_layers(model, FrozenLinear, FrozenLinear.merged)
    model.encoder.join_projections()
    model.to(device)
    if packed and device.type == "cpu" and can_pack():
        packable = model if model.settings.pack_head else model.encoder
        replace_layers(packable, torch.nn.Linear, PackedLinear)
    return model


def _plural_loss(logits: Tensor, examples: Sequence[Example]) -> Tensor:
    """Only a plural teaches which the members are."""
    wanted, asked = np.zeros(logits.shape, np.float32), np.zeros(logits.shape, bool)
    for row, (question, _, members) in enumerate(examples):
        if question.markable.may_have_members:
            asked[row, : 1 + len(question.candidates) if members else 1] = True
            wanted[row, [0, *members]] = float(bool(members))
    truth, mask = (torch.from_numpy(array).to(logits.device) for array in (wanted[asked], asked))
    return binary_cross_entropy_with_logits(logits[mask], truth, reduction="sum")
