"""Gold and predictions on the same tokens, under the scoring rules.

This is the one aligned result. Scores, reports and submissions are all read from it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from corefbench.arrays import Flags, Ints
from corefbench.formats import Document, Header
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.metrics import Scores
from corefbench.metrics.matching import Candidates, as_key_mentions, mor
from corefbench.metrics.overlap import Column, Partition
from corefbench.metrics.registry import score_partitions
from corefbench.metrics.rules import Rules
from corefbench.schema import Dialogue, Span
from corefbench.tasks.coref.aligned_dialogue import AlignedDialogue as AlignedDialogue
from corefbench.tasks.coref.aligned_dialogue import Key, free_key, side_of
from corefbench.tasks.coref.mentions import Mentions
from corefbench.tasks.coref.prediction_rows import prediction_rows


@dataclass(frozen=True, eq=False)
class Alignment:
    dialogues: Sequence[Dialogue]
    gold: Mentions
    predicted: Mentions
    costs: Mapping[tuple[int, int], Row]
    """The row of each dialogue's turns, where the file has rows, for its latency and usage."""
    header: Header | None = None
    missing_turns: int = 0
    counts_mor: bool = False
    turn_limit: int | None = None

    @property
    def documents(self) -> Sequence[Document]:
        return self.gold.documents

    @property
    def rules(self) -> Rules:
        return self.gold.rules

    @cached_property
    def scored(self) -> tuple[Flags, Flags]:
        """The mentions that the rules leave, of the gold and of the predictions."""
        return self._scored(self.gold), self._scored(self.predicted)

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """A number for each mention, which two that are paired have in common."""
        sides = self.gold, self.predicted
        are_runs = not (self.rules.zeros or any(side.irregular_count for side in sides))
        if self.rules.match == "exact" and are_runs:
            longest = int(np.diff(self.gold.token_offsets).max())
            key, response = (side.corpus_spans @ np.array([longest, 1]) for side in sides)
            return key, response
        key = np.arange(len(self.gold.table))
        return key, as_key_mentions(self._candidates.partners(self.rules), key)

    def scores(self) -> Scores:
        sides, count = (self.gold, self.predicted), len(self.documents)
        key, response = (
            self._partition(side, spans).select(scored)
            for side, spans, scored in zip(sides, self.spans, self.scored, strict=True)
        )
        scores = score_partitions(key, response, count, self.rules)
        if not self.counts_mor:
            return scores
        columns = (Column(side.dialogue, count) for side in sides)
        return Scores({**scores.counts, "mor": mor(self._candidates, *columns)})

    def until(self, turns: int) -> Self:
        """What would have been aligned had every dialogue ended after so many turns."""
        return replace(self, turn_limit=turns, counts_mor=False)

    def by_dialogue(self) -> list[AlignedDialogue]:
        return [*map(self._dialogue, range(len(self.documents)))]

    @property
    def rows(self) -> list[TurnPrediction]:
        """The mentions as they were predicted, so that scoring the rows pairs them again."""
        return prediction_rows(self.predicted, self.costs)

    @property
    def answered(self) -> Iterable[Row]:
        return self.costs.values()

    def singletons(self, side: Mentions) -> int:
        partition = self._partition(side, side.entity).select(self._scored(side))
        return int((~partition.is_scored(replace(self.rules, singletons="drop"))).sum())

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates.of(self.gold.extents, self.predicted.extents, scored=self.scored)

    def _partition(self, side: Mentions, spans: Ints) -> Partition:
        referents = {} if self.rules.plurals == "drop" else side.referents
        return Partition(side.dialogue, spans, side.entity, referents)

    @cached_property
    def _stops(self) -> Ints:
        return np.array([sum(d.turn_lengths[: self.turn_limit]) for d in self.documents])

    def _is_present(self, side: Mentions, rows: slice = slice(None)) -> Flags:
        starts, ends = side.table[rows, :2].T
        if self.turn_limit is None:
            return np.ones(len(starts), dtype=np.bool_)
        present: Flags = starts - (starts == ends) < self._stops[side.dialogue[rows]]
        return present

    def _scored(self, side: Mentions) -> Flags:
        """Plurals go first, then singletons, then zeros."""
        kept = self._is_present(side)
        if self.rules.plurals == "drop" and side.groups:
            kept &= ~side.is_plural
        if self.rules.singletons == "drop":
            kept[kept] = self._partition(side, side.entity).select(kept).is_scored(self.rules)
        if self.rules.zeros == "drop":
            kept[side.zeros] = False
        return kept

    def _dialogue(self, index: int) -> AlignedDialogue:
        discontinuous: dict[Key, list[Span]] = {}
        as_predicted: dict[Key, Key] = {}
        paired: dict[int, Key] = {}
        sides = []
        for side, spans, scored in zip(
            (self.gold, self.predicted), self.spans, self.scored, strict=True
        ):
            own = slice(*side.bounds[index : index + 2])
            present = np.flatnonzero(self._is_present(side, own)).tolist()
            table, names, counts = (
                side.table[own].tolist(),
                spans[own].tolist(),
                scored[own].tolist(),
            )
            keys = {
                row: paired[names[row]] for row in present if counts[row] and names[row] in paired
            }
            used, golden, parts = set(keys.values()), set(paired.values()), side.word_parts(index)
            for row in present:
                span = (table[row][0], table[row][1])
                if row not in keys:
                    # One that is not scored may stand with the gold mention on the same words.
                    keys[row] = free_key(span, used, golden if counts[row] else set())
                    used.add(keys[row])
                    if row in parts:
                        discontinuous.setdefault(keys[row], parts[row])
                elif keys[row][:2] != span:
                    as_predicted[keys[row]] = span
            paired = {names[row]: key for row, key in keys.items() if counts[row]}
            entities, flags = [table[row][2] for row in keys], [counts[row] for row in keys]
            sides.append(side_of([*keys.values()], entities, flags, side.groups.get(index, {})))
        gold, predicted = sides
        return AlignedDialogue(
            self.documents[index],
            gold,
            predicted,
            as_predicted,
            discontinuous,
            self.dialogues,
            index,
        )
