"""Plurals as entities with one more member, the set of their referents (Paun et al., 2022).

A key set and a response set are scored against each other with the metric in question, on their
referents' clusters. Sets are paired by F1, and a pair counts as its score where a mention counts 1.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from corefbench.arrays import Floats, Ints, pair_keys, renumber
from corefbench.metrics import definitions
from corefbench.metrics.matching import UNPAIRED, as_key_mentions
from corefbench.metrics.overlap import Overlap, Partition
from corefbench.metrics.scores import Counts, blanc, precision_recall_f1
from corefbench.metrics.ties import ordered_matching

_Metric: TypeAlias = Callable[[Overlap], Counts]

_PRECISION, _RECALL, _F1 = range(3)
_BY_F1 = ("ceaf_e", "ceaf_m", "blanc_links", "blanc_non_links")
"""Their recall and precision share a numerator."""


class _Sets(NamedTuple):
    """One side's entities that have mentions, and at least one referent that has."""

    entities: Ints
    dialogues: Ints
    referents: list[list[list[int]]]
    """Each one's clusters."""

    @classmethod
    def of(cls, side: Partition) -> "_Sets":
        clusters = side.clusters()
        referents = {
            entity: found
            for entity, several in sorted(side.referents.items())
            if entity in clusters and (found := [clusters[r] for r in several if r in clusters])
        }
        entities = np.array([*referents], dtype=np.int64)
        dialogue = np.zeros(side.entity.max(initial=0) + 1, dtype=np.int64)
        dialogue[side.entity] = side.dialogue
        return cls(entities, dialogue[entities], [*referents.values()])

    def as_dialogues(self, chosen: Ints, spans: int) -> Partition:
        """Make the clusters of each chosen set a dialogue of their own."""
        rows = [
            (dialogue, span, entity)
            for dialogue, index in enumerate(chosen.tolist())
            for entity, cluster in enumerate(self.referents[index])
            for span in cluster
        ]
        dialogue, span, entity = np.array(rows, dtype=np.int64).reshape(-1, 3).T
        return Partition(dialogue, dialogue * spans + span, renumber(pair_keys(dialogue, entity)))

    def added_to(self, side: Partition, spans: Ints) -> Partition:
        return Partition(
            np.append(side.dialogue, self.dialogues),
            np.append(side.span, spans),
            np.append(side.entity, self.entities),
        )


def counts(
    key: Partition, response: Partition, dialogues: int, counters: Sequence[_Metric]
) -> dict[str, Counts]:
    spans = renumber(np.append(key.span, response.span))
    key = replace(key, span=spans[: len(key.span)])
    response = replace(response, span=spans[len(key.span) :])
    gold, predicted = _Sets.of(key), _Sets.of(response)
    in_key, in_response = _candidates(gold, predicted)
    pairs = Overlap.of(
        gold.as_dialogues(in_key, len(spans)),
        predicted.as_dialogues(in_response, len(spans)),
        len(in_key),
    )
    set_spans = len(spans) + np.arange(len(gold.entities))
    whole_key = gold.added_to(key, set_spans)

    def count(counter: _Metric, scores: Floats, figure: int) -> Counts:
        real = np.flatnonzero(scores[_F1] > 0)
        cells = in_key[real], in_response[real], scores[_F1, real]
        chosen = real[ordered_matching(*cells, gold.dialogues, predicted.dialogues)]
        partners = np.full(len(predicted.entities), UNPAIRED)
        partners[in_response[chosen]] = in_key[chosen]
        credit = np.ones(len(whole_key.span))
        credit[len(key.span) + in_key[chosen]] = scores[figure, chosen]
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
            result[name] = count(counter, _set_scores(counter, pairs), _F1)
        else:
            scores = _set_scores(counter, pairs)
            recall, precision = (count(counter, scores, figure) for figure in (_RECALL, _PRECISION))
            result[name] = Counts(recall.recall, precision.precision)
    return result


def _candidates(gold: _Sets, predicted: _Sets) -> tuple[Ints, Ints]:
    """Find the sets whose referents share a mention."""
    holders = defaultdict(list)
    for index, clusters in enumerate(gold.referents):
        for span in chain(*clusters):
            holders[span].append(index)
    pairs = sorted(
        {
            (holder, index)
            for index, clusters in enumerate(predicted.referents)
            for span in chain(*clusters)
            for holder in holders[span]
        }
    )
    in_key, in_response = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return in_key, in_response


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
