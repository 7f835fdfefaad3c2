"""Gold and predictions on the same tokens, under the scoring rules.

This is the one aligned result. Scores, reports and submissions are all read from it.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from corefbench.arrays import Ints, pair_keys, renumber
from corefbench.formats import Document
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.metrics import Scores, Singletons
from corefbench.metrics.overlap import Partition
from corefbench.metrics.registry import score_partitions
from corefbench.schema import Dialogue, PredictedMention, Span


class Side(NamedTuple):
    """The gold's or the predicted mentions of one dialogue, by spans counted over all of it."""

    entities: dict[Span, int]
    scored: set[Span]
    """Those that the rules leave."""


@dataclass(frozen=True)
class AlignedDialogue:
    dialogue: Dialogue
    tokens: list[str]
    turn_offsets: list[int]
    gold: Side
    predicted: Side

    def turn_of(self, span: Span) -> int:
        return bisect_right(self.turn_offsets, span[0]) - 1

    @cached_property
    def plurals(self) -> dict[Span, list[str]]:
        """The gold's plural mentions, which are not scored."""
        return {
            (offset + mention.start, offset + mention.end): mention.entities
            for turn, offset in zip(self.dialogue.turns, self.turn_offsets, strict=False)
            for mention in turn.mentions
            if mention.is_plural
        }


@dataclass(frozen=True, eq=False)
class Alignment:
    """The whole corpus is held as arrays, since files of millions of mentions are scored."""

    dialogues: Sequence[Dialogue]
    documents: Sequence[Document]
    gold: Sequence[Ints]
    predicted: Sequence[Ints]
    """Like `gold`, a table for each document, as in `Document.mentions`."""
    singletons: Singletons
    costs: Mapping[tuple[int, int], Row]
    """The row of each dialogue's turns, where the file has rows, for its latency and usage."""

    @cached_property
    def key(self) -> Partition:
        return self._partition(self.gold)

    @cached_property
    def response(self) -> Partition:
        return self._partition(self.predicted)

    def scores(self) -> Scores:
        key, response = self.key.scored(self.singletons), self.response.scored(self.singletons)
        return score_partitions(key, response, len(self.documents))

    def until(self, turns: int) -> Self:
        """What would have been aligned had every dialogue ended after so many turns."""
        stops = [sum(document.turn_lengths[:turns]) for document in self.documents]
        gold, predicted = (
            [table[table[:, 0] < stop] for table, stop in zip(side, stops, strict=True)]
            for side in (self.gold, self.predicted)
        )
        return replace(self, gold=gold, predicted=predicted)

    def by_dialogue(self) -> list[AlignedDialogue]:
        sides = self._sides(self.gold, self.key), self._sides(self.predicted, self.response)
        return [
            AlignedDialogue(dialogue, document.tokens, document.turn_offsets, *own)
            for dialogue, document, *own in zip(self.dialogues, self.documents, *sides, strict=True)
        ]

    @property
    def rows(self) -> list[TurnPrediction]:
        rows = []
        for index, (document, table) in enumerate(zip(self.documents, self.predicted, strict=True)):
            numbered = np.column_stack([table[:, :2], renumber(table[:, 2])])
            rows += [
                TurnPrediction(
                    dialogue_id=document.name,
                    turn=turn,
                    ms=row.ms if (row := self.costs.get((index, turn))) else None,
                    usage=row.usage if row else None,
                    mentions=[PredictedMention(*mention) for mention in mentions],
                )
                for turn, mentions in enumerate(
                    structs.replace(document, mentions=numbered).mentions_by_turn()
                )
            ]
        return rows

    @property
    def answered(self) -> Iterable[Row]:
        return self.costs.values()

    def corpus_spans(self, side: Sequence[Ints]) -> Ints:
        """Rows of start and end, counted over the whole corpus."""
        offsets = np.cumsum(self._sizes) - self._sizes
        return np.concatenate(side)[:, :2] + np.repeat(offsets, [*map(len, side)])[:, None]

    def annotation(self) -> list[bytes]:
        """Each document's gold spans and entities, whatever its place and the entities' names."""
        bounds = np.searchsorted(self.key.dialogue, np.arange(len(self.gold) + 1))
        entity = self.key.entity - self.key.entity[bounds[self.key.dialogue]]
        table = np.column_stack([np.concatenate(self.gold)[:, :2], entity]).astype("<i8")
        return [table[start:stop].tobytes() for start, stop in pairwise(bounds.tolist())]

    @cached_property
    def _sizes(self) -> Ints:
        return np.array([document.token_count for document in self.documents])

    def _partition(self, side: Sequence[Ints]) -> Partition:
        dialogue = np.repeat(np.arange(len(side)), [*map(len, side)])
        starts, ends = self.corpus_spans(side).T
        spans = starts * (int(self._sizes.max()) + 1) + (ends - starts)
        return Partition(dialogue, spans, renumber(pair_keys(dialogue, np.concatenate(side)[:, 2])))

    def _sides(self, side: Sequence[Ints], partition: Partition) -> Iterator[Side]:
        flags = np.split(partition.is_scored(self.singletons), np.cumsum([*map(len, side)])[:-1])
        for table, is_scored in zip(side, flags, strict=True):
            entities = {(start, end): entity for start, end, entity in table.tolist()}
            yield Side(entities, set(compress(entities, is_scored)))
