"""Plurals as entities with one more member, the set of their referents (Paun et al., 2022).

A key set and a response set are scored against each other with the metric in question, on their
referents' clusters. Sets are paired by F1, and a pair counts as its score where a mention counts 1.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, product
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from corefbench.arrays import Floats, Ints, renumber
from corefbench.metrics import definitions
from corefbench.metrics.class_matching import matching_with_classes
from corefbench.metrics.matching import UNPAIRED, as_key_mentions
from corefbench.metrics.overlap import Overlap, Partition, Side
from corefbench.metrics.scores import Counts, blanc, precision_recall_f1
from corefbench.metrics.ties import ordered_matching

_Metric: TypeAlias = Callable[[Overlap], Counts]

_PRECISION, _RECALL, _F1 = range(3)
_BY_F1 = ("ceaf_e", "ceaf_m", "blanc_links", "blanc_non_links")
"""Their recall and precision share a numerator."""

_MOST_PAIRS = 100_000
"""Of a key and a response set in one dialogue. Past it, not all are scored one by one."""
_HUB_PAIRS = 16
"""There, a key and a response referent that would bring more pairs of sets together are a hub."""

_Cells: TypeAlias = Mapping[tuple[int, int], int]
"""How many mentions a key entity and a response entity share."""


class _Sets(NamedTuple):
    """One side's entities that have mentions, and at least one referent that has."""

    entities: Ints
    dialogues: Ints
    referents: list[list[int]]
    sizes: list[int]
    """Of all the side's entities."""

    @classmethod
    def of(cls, side: Partition) -> Self:
        sizes = np.bincount(side.entity).tolist()
        mentioned = {*side.entity.tolist()}
        referents = {
            entity: found
            for entity, several in sorted(side.referents.items())
            if entity in mentioned and (found := [r for r in several if r in mentioned])
        }
        entities = np.array([*referents], dtype=np.int64)
        dialogue = np.zeros(len(sizes), dtype=np.int64)
        dialogue[side.entity] = side.dialogue
        return cls(entities, dialogue[entities], [*referents.values()], sizes)

    def holders(self) -> dict[int, list[int]]:
        """The sets that each entity is a referent of."""
        holders = defaultdict(list)
        for index, referents in enumerate(self.referents):
            for referent in referents:
                holders[referent].append(index)
        return holders

    def classes(self, hubs: Collection[int]) -> Ints:
        """Give one number to the sets that differ only in referents of one size that are no hub."""
        numbers: dict[tuple[int, ...], int] = {}
        kinds = (sorted(r if r in hubs else -self.sizes[r] for r in own) for own in self.referents)
        return np.array([numbers.setdefault((*k,), len(numbers)) for k in kinds], dtype=np.int64)

    def side(self, chosen: Ints, cell_entity: Ints, shared: Floats) -> Side:
        """Make the referents of each chosen set a dialogue of their own."""
        own = [self.referents[index] for index in chosen.tolist()]
        size = np.array([self.sizes[referent] for referent in chain(*own)], dtype=np.int64)
        dialogue = np.repeat(np.arange(len(own)), np.array([*map(len, own)], dtype=np.int64))
        found = np.bincount(cell_entity, shared, len(size)).astype(np.float64)
        return Side(dialogue, len(own), size, found, cell_entity)

    def added_to(self, side: Partition, spans: Ints) -> Partition:
        return Partition(
            np.append(side.dialogue, self.dialogues),
            np.append(side.span, spans),
            np.append(side.entity, self.entities),
        )


class _Pairing:
    """Pairs the key's sets with the response's. Only those whose referents share a mention score.

    Where thousands of sets have one speaker in common, all pairs do. Those that share nothing but
    such hubs are then scored once for each two classes of sets, which keeps the work linear.
    """

    def __init__(self, key: Partition, response: Partition) -> None:
        self.gold, self.predicted = gold, predicted = _Sets.of(key), _Sets.of(response)
        in_gold, in_predicted = gold.holders(), predicted.holders()
        entity_of = dict(zip(key.span.tolist(), key.entity.tolist(), strict=True))
        mentions = zip(response.span.tolist(), response.entity.tolist(), strict=True)
        found = ((entity_of.get(span, UNPAIRED), entity) for span, entity in mentions)
        self.cells = Counter((k, r) for k, r in found if k in in_gold and r in in_predicted)
        counts = Counter(gold.dialogues.tolist()), Counter(predicted.dialogues.tolist())
        large = [d for d, count in counts[0].items() if count * counts[1][d] > _MOST_PAIRS]
        self.is_large = np.isin(gold.dialogues, large)
        hubs = {
            (k, r): shared
            for (k, r), shared in self.cells.items()
            if self.is_large[in_gold[k][0]] and len(in_gold[k]) * len(in_predicted[r]) > _HUB_PAIRS
        }
        self.pairs = _products((in_gold[k], in_predicted[r]) for k, r in self.cells.keys() - hubs)
        self.overlap = self._overlap(self.pairs, self.cells)

        self.classes = gold.classes({k for k, _ in hubs}), predicted.classes({r for _, r in hubs})
        rows, columns = self.classes
        self.class_pairs = _products(
            ({*rows[in_gold[k]]}, {*columns[in_predicted[r]]}) for k, r in hubs
        )
        examples = [
            np.unique(own, return_index=True)[1][chosen]
            for own, chosen in zip(self.classes, self.class_pairs, strict=True)
        ]
        self.class_overlap = self._overlap(np.array(examples), hubs)

    def best(self, counter: _Metric) -> tuple[Ints, Floats]:
        """Return the pairs of the greatest F1 in all [2, pairs], and their scores [3, pairs]."""
        f1 = _set_scores(counter, self.overlap)[_F1]
        is_large = self.is_large[self.pairs[0]]
        small, dialogues = (f1 > 0) & ~is_large, (self.gold.dialogues, self.predicted.dialogues)
        rows, columns = self.pairs[:, small]
        chosen = self.pairs[:, small][:, ordered_matching(rows, columns, f1[small], *dialogues)]
        if self.is_large.any():
            class_f1 = _set_scores(counter, self.class_overlap)[_F1]
            listed = self.pairs[:, is_large], f1[is_large]
            more = matching_with_classes(listed, (self.class_pairs, class_f1), self.classes)
            chosen = np.hstack([chosen, more])
        return chosen, _set_scores(counter, self._overlap(chosen, self.cells))

    def _overlap(self, pairs: Ints, cells: _Cells) -> Overlap:
        """Set the referents of each pair against each other, as if they were a dialogue."""
        rows, before = [], [0, 0]
        for pair, (in_key, in_response) in enumerate(pairs.T.tolist()):
            gold, predicted = self.gold.referents[in_key], self.predicted.referents[in_response]
            for (row, k), (column, r) in product(enumerate(gold), enumerate(predicted)):
                if shared := cells.get((k, r)):
                    rows.append((pair, before[0] + row, before[1] + column, shared))
            before = [before[0] + len(gold), before[1] + len(predicted)]
        owners, in_gold, in_predicted, counts = np.array(rows, dtype=np.int64).reshape(-1, 4).T
        shares = counts.astype(np.float64)
        key = self.gold.side(pairs[0], in_gold, shares)
        response = self.predicted.side(pairs[1], in_predicted, shares)
        return Overlap(owners, pairs.shape[1], shares, key, response)


def _products(factors: Iterable[tuple[Iterable[int], Iterable[int]]]) -> Ints:
    """Each pair once, sorted: [2, pairs]."""
    pairs = sorted({pair for rows, columns in factors for pair in product(rows, columns)})
    return np.array(pairs, dtype=np.int64).reshape(-1, 2).T


def counts(
    key: Partition, response: Partition, dialogues: int, counters: Sequence[_Metric]
) -> dict[str, Counts]:
    spans = renumber(np.append(key.span, response.span))
    key = replace(key, span=spans[: len(key.span)])
    response = replace(response, span=spans[len(key.span) :])
    pairing = _Pairing(key, response)
    gold, predicted, best = pairing.gold, pairing.predicted, cache(pairing.best)
    set_spans = len(spans) + np.arange(len(gold.entities))
    whole_key = gold.added_to(key, set_spans)

    def count(counter: _Metric, figure: int) -> Counts:
        (in_key, in_response), scores = best(counter)
        partners = np.full(len(predicted.entities), UNPAIRED)
        partners[in_response] = in_key
        credit = np.ones(len(whole_key.span))
        credit[len(key.span) + in_key] = scores[figure]
        named = as_key_mentions(partners, np.append(set_spans, len(spans)))
        return counter(
            Overlap.of(whole_key, predicted.added_to(response, named), dialogues, credit)
        )

    result = {}
    for counter in counters:
        name = counter.__name__
        if counter is definitions.mentions:
            result[name] = counter(Overlap.of(key, response, dialogues))
        elif name in _BY_F1:
            result[name] = count(counter, _F1)
        else:
            recall, precision = count(counter, _RECALL), count(counter, _PRECISION)
            result[name] = Counts(recall.recall, precision.precision)
    return result


def _set_scores(counter: _Metric, pairs: Overlap) -> Floats:
    """Precision, recall and F1 of each pair of sets: [3, pairs]."""
    if counter is definitions.muc:
        return precision_recall_f1(definitions.muc(pairs).table + _singleton_links(pairs).table)
    if counter in (definitions.blanc_links, definitions.blanc_non_links):
        linked = blanc(
            definitions.blanc_links(pairs).table, definitions.blanc_non_links(pairs).table
        )
        alone = precision_recall_f1(definitions.mentions(pairs).table)
        return np.where(pairs.key.mentions > 1, linked, alone)
    return precision_recall_f1(counter(pairs).table)


def _singleton_links(overlap: Overlap) -> Counts:
    """A referent often has one mention, which plain MUC cannot see. It gets a link to itself."""
    key, response = overlap.key, overlap.response
    found = overlap.total((key.cell_size == 1) & (response.cell_size == 1))
    return Counts.of(
        found, gold=key.total(key.size == 1), predicted=response.total(response.size == 1)
    )
