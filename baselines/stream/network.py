"""The way of a turn through the network, whether torch or ONNX Runtime computes its parts."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.spans import NestedSpans
from corefbench.baselines.stream import inputs
from corefbench.baselines.stream.features import Described, Question
from corefbench.baselines.stream.inputs import Numbers
from corefbench.baselines.stream.markables import markables_of
from corefbench.baselines.stream.memory import Memory
from corefbench.baselines.stream.reading import Reader, TurnInput
from corefbench.baselines.stream.settings import SCHEMES, Scheme, StreamSettings
from corefbench.baselines.stream.window import Extension, Window
from corefbench.schema import Span

Array: TypeAlias = Any
"""A runtime's own: a tensor, or one of NumPy."""
_WIDEST_PERSON = 4
_GENDERED = (
    ("he", "him", "man", "boy", "father", "John", "David", "Michael"),
    ("she", "her", "woman", "girl", "mother", "Mary", "Susan", "Sarah"),
)
_GENDER_STEPS = (-0.1, -0.04, 0.04, 0.1)


@dataclass(frozen=True)
class Detection:
    spans: list[Numbers]
    """The candidates of each turn."""
    logits: Array
    """Of all turns' candidates in order."""

    def mentions(self, threshold: float) -> list[dict[Span, float]]:
        """Return the mentions of each turn with their logits, the best first."""
        ends = np.cumsum([len(spans) for spans in self.spans[:-1]], dtype=int)
        logits = np.split(np.array(self.logits.tolist()), ends)
        return [choose_spans(*own, threshold) for own in zip(self.spans, logits, strict=True)]


def choose_spans(spans: Numbers, logits: NDArray[Any], threshold: float) -> dict[Span, float]:
    """Take the spans above the threshold, best first. They may nest but not cross."""
    above = np.flatnonzero(logits > threshold)
    order = above[np.argsort(-logits[above], kind="stable")]
    best_first = zip(spans[order].tolist(), logits[order].tolist(), strict=True)
    chosen = NestedSpans()
    return {(start, end): logit for (start, end), logit in best_first if chosen.add(start, end)}


class Network(ABC):
    settings: StreamSettings
    pieces: WordPieces
    sees_names: bool
    batches: bool
    """Whether the turns of several dialogues are best given together."""

    @abstractmethod
    def encode(self, extensions: Sequence[Extension]) -> Array:
        """Fill the caches, and return the states of the new pieces in order: [pieces, size]."""

    @abstractmethod
    def words(self, pieces: Numbers) -> Array:
        """Look up embeddings."""

    @abstractmethod
    def run(self, part: str, *arrays: Array) -> Any:
        """Compute `detector`, `describer` or `linker`."""

    @abstractmethod
    def stack(self, vectors: Sequence[Array]) -> Array: ...

    def new_reader(self, scheme: Scheme | None = None, *, names: bool = True) -> Reader:
        return Reader(
            self.pieces,
            names=names and self.sees_names,
            max_speakers=self.settings.max_speakers,
            scheme=SCHEMES.index(scheme or self.settings.schemes[0]),
        )

    def new_memory(self) -> Memory:
        settings = self.settings
        return Memory(settings.max_entities, settings.recent_entities, settings.topic_entities)

    def new_window(self, scheme: int) -> Window:
        own = self.settings
        return Window(own.window, own.context, self.pieces.cls, scheme, own.context_per_turn)

    def detect(self, states: Array, turns: Sequence[TurnInput]) -> Detection:
        spans = [inputs.candidate_spans(turn, self._width(turn)) for turn in turns]
        pieces, table = inputs.piece_table(turns), inputs.span_table(turns, spans)
        return Detection(spans, self.run("detector", states, self.words(pieces[0]), pieces, table))

    def _width(self, turn: TurnInput) -> int:
        # Beside other schemes, that of people would only waste time on their widths.
        if SCHEMES[turn.scheme] == "people" and len(self.settings.schemes) > 1:
            return min(self.settings.max_width, _WIDEST_PERSON)
        return self.settings.max_width

    def describe(
        self, states: Array, turns: Sequence[TurnInput], mentions: Sequence[Sequence[Span]]
    ) -> list[Described]:
        markables = [markables_of(turn, spans) for turn, spans in zip(turns, mentions, strict=True)]
        table = inputs.markable_table(turns, markables)
        gendered = np.array([[self.pieces.of_token(w)[0] for w in words] for words in _GENDERED])
        vectors, maleness = self.run(
            "describer", states, table, self.words(table[:, 3]), self.words(gendered)
        )
        steps = (bisect(_GENDER_STEPS, cosine) - 2 for cosine in maleness.tolist())
        rows = zip(steps, vectors, strict=True)
        return [
            [
                # A copy, since a view would keep the whole batch's vectors alive.
                (replace(markable, gender_score=step * bool(markable.head)), vector * 1)
                for markable, (step, vector) in zip(own, islice(rows, len(own)), strict=True)
            ]
            for own in markables
        ]

    def link(self, questions: Sequence[Question]) -> tuple[Array, Array]:
        """Return the linker's two numbers for each question, and for all candidates in order."""
        earlier, tables = inputs.link_tables(questions)
        vectors = self.stack([question.vector for question in questions])
        others = self.stack(earlier) if earlier else vectors
        new, old = self.run("linker", vectors, others, *tables)
        return new, old
