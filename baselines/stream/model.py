"""The network as a whole, and its loss."""

from bisect import bisect
from collections.abc import Iterator, Sequence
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
from corefbench.baselines.stream.features import Question, ask
from corefbench.baselines.stream.linker import Linker
from corefbench.baselines.stream.memory import Entity, Memory
from corefbench.baselines.stream.passages import Passage
from corefbench.baselines.stream.reading import Reader, TurnInput
from corefbench.baselines.stream.settings import StreamSettings
from corefbench.baselines.stream.traces import Kind, Span, Trace, traces_of
from corefbench.baselines.training.encoders import Encoder
from corefbench.errors import CorefbenchError

Described = list[tuple[Trace, Tensor]]
"""A turn's header and mentions with their vectors, in the order of resolution."""
_PIECES_PER_UNIT_OF_LOSS = 10
_TRAINING_THRESHOLD = -1.0
_GENDERED = (
    ("he", "him", "man", "boy", "father", "John", "David", "Michael"),
    ("she", "her", "woman", "girl", "mother", "Mary", "Susan", "Sarah"),
)
_LEAN_STEPS = (-0.1, -0.04, 0.04, 0.1)


@dataclass(frozen=True)
class Detection:
    spans: list[NDArray[np.int64]]
    """The candidates of each turn."""
    logits: Tensor
    """Of all turns' candidates in order."""

    def mentions(self, threshold: float) -> list[list[Span]]:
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
                f"Pass --set context={settings.window // 4}."
            )
        self.settings = settings
        self._pieces, self._names = encoder.pieces, names
        self.encoder = CausalEncoder(encoder)
        size, dropout = settings.head_size, settings.dropout
        self.detector = Detector(self.encoder.size, size, dropout / 3)
        self.embed = nn.Sequential(nn.Dropout(dropout), nn.Linear(4 * self.encoder.size, size))
        self.linker = Linker(size, dropout)
        gendered = [[encoder.pieces.of_token(word)[0] for word in words] for words in _GENDERED]
        self._gendered: Tensor = nn.Buffer(torch.tensor(gendered), persistent=False)

    def new_reader(self) -> Reader:
        return Reader(self._pieces, names=self._names, max_speakers=self.settings.max_speakers)

    def new_window(self) -> Window:
        return Window(self.settings.window, self.settings.context, self._pieces.cls)

    def detect(self, states: Tensor, turns: Sequence[TurnInput]) -> Detection:
        spans = [candidate_spans(turn, self.settings.max_width) for turn in turns]
        return Detection(spans, self.detector(states, turns, spans))

    def describe(
        self, states: Tensor, turns: Sequence[TurnInput], mentions: Sequence[Sequence[Span]]
    ) -> list[Described]:
        traces = [traces_of(turn, spans) for turn, spans in zip(turns, mentions, strict=True)]
        rows = []
        offset = 0
        for turn, own in zip(turns, traces, strict=True):
            rows += [[*(offset + at for at in t.pieces), turn.pieces[t.pieces[2]]] for t in own]
            offset += len(turn.pieces)
        table = torch.tensor(rows, device=states.device)
        # The head word's own embedding keeps what context blurs, such as the gender of a name.
        words = self.encoder.network.get_input_embeddings()(table[:, 3])
        parts = [states[table[:, :3]].flatten(1), layer_norm(words, words.shape[1:])]
        vectors = iter(self.embed(torch.cat(parts, dim=1)).unbind())
        leans = iter(self._leans(words))
        return [
            [(replace(trace, lean=next(leans) * bool(trace.head)), next(vectors)) for trace in own]
            for own in traces
        ]

    @torch.no_grad()
    def _leans(self, words: Tensor) -> list[int]:
        """Place word embeddings on the line from female to male, in steps from -2 to 2."""
        male, female = normalize(self.encoder.network.get_input_embeddings()(self._gendered), dim=2)
        cosines = cosine_similarity(words, (male - female).sum(0)[None]).tolist()
        return [bisect(_LEAN_STEPS, cosine) - 2 for cosine in cosines]

    def forward(self, passages: Sequence[Passage]) -> Tensor:
        """Return the loss of finding and linking the mentions of all turns, from one pass."""
        turns = [turn for passage in passages for turn in passage.turns]
        gold = [entities for passage in passages for entities in passage.entities]
        layouts = [self.new_window().extend(t.pieces for t in p.turns) for p in passages]
        states = self.encoder([extension for layout in layouts for extension in layout])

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
            [*{*entities, *spans[: len(turn.tokens)]}]
            for turn, entities, spans in zip(turns, gold, found, strict=True)
        ]
        described = iter(self.describe(states, turns, mentions))
        lessons = [
            lesson
            for passage in passages
            for lesson in self.follow_gold(passage, list(islice(described, len(passage.turns))))
        ]
        scores = self.linker([question for question, _ in lessons])
        choices = torch.tensor([choice for _, choice in lessons], device=states.device)
        loss = loss + cross_entropy(scores, choices, reduction="sum")
        return loss * _PIECES_PER_UNIT_OF_LOSS / len(states)

    def follow_gold(
        self, passage: Passage, described: Sequence[Described]
    ) -> Iterator[tuple[Question, int]]:
        """Ask each question as if all before it had been answered well, and give its answer."""
        memory = Memory(self.settings.max_entities)
        known: dict[str | None, Entity] = {}
        for index, turn in enumerate(passage.turns):
            memory.begin_turn(turn.speaker)
            for trace, vector in described[index]:
                if memory.is_settled(trace):
                    memory.add(trace, vector, None)
                    continue
                is_header = trace.kind is Kind.HEADER
                label = (
                    passage.speakers[index]
                    if is_header
                    else passage.entities[index].get(trace.span)
                )
                question = ask(memory, trace, vector)
                choices = [None, *question.candidates]
                entity = known.get(label) if known.get(label) in choices else None
                yield question, choices.index(entity)
                entity = memory.add(trace, vector, entity)
                if label is not None:
                    known[label] = entity
