"""Plurals as members of each referent's cluster, so that clusters overlap (Zhou and Choi, 2018).

A set of one dialogue's mentions is an integer, with a bit for each.
"""

from collections import Counter, defaultdict
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from corefbench.arrays import renumber
from corefbench.metrics.assignment import best_matching
from corefbench.metrics.overlap import Partition
from corefbench.metrics.rules import Singletons
from corefbench.metrics.scores import Counts

_METRICS = ("b_cubed", "ceaf_e", "blanc_links", "blanc_non_links", "mentions")


class _Clusters(NamedTuple):
    """One side of one dialogue."""

    members: dict[int, int]
    """Of each entity."""
    entities: dict[int, list[int]]
    """Of each mention, by its bit."""

    @property
    def mentions(self) -> int:
        return reduce(or_, self.members.values(), 0)

    def with_mention(self, bit: int) -> int:
        """The union of a mention's clusters."""
        return reduce(or_, map(self.members.__getitem__, self.entities[bit]))

    @property
    def links(self) -> float:
        return sum(self.with_mention(bit).bit_count() - 1 for bit in self.entities) / 2

    @property
    def non_links(self) -> float:
        return len(self.entities) * (len(self.entities) - 1) / 2 - self.links


def counts(
    key: Partition, response: Partition, dialogues: int, singletons: Singletons
) -> dict[str, Counts]:
    bits: list[dict[int, int]] = [{} for _ in range(dialogues)]
    sides = (_clusters(side, bits, singletons) for side in (key, response))
    table = np.array([*map(_count, *sides)], dtype=np.float64)  # [dialogues, metrics, 4]
    return {name: Counts.from_table(table[:, index].T) for index, name in enumerate(_METRICS)}


def _clusters(
    side: Partition, bits: list[dict[int, int]], singletons: Singletons
) -> list[_Clusters]:
    members: list[dict[int, list[int]]] = [defaultdict(list) for _ in bits]
    for dialogue, span, entity in np.column_stack([side.dialogue, side.span, side.entity]).tolist():
        bit = bits[dialogue].setdefault(span, len(bits[dialogue]))
        for referent in side.referents.get(entity, [entity]):
            members[dialogue][referent].append(bit)
    result, own = [], set(side.entity.tolist())
    for clusters in members:
        result.append(_Clusters({}, {}))
        for entity, cluster in clusters.items():
            # An ordinary singleton that is still here has lost its zeros, and stays.
            is_referent_only = len(cluster) == 1 and entity not in own
            if singletons == "drop" and is_referent_only:
                continue
            result[-1].members[entity] = sum(1 << bit for bit in cluster)
            for bit in cluster:
                result[-1].entities.setdefault(bit, []).append(entity)
    return result


def _count(key: _Clusters, response: _Clusters) -> list[tuple[float, float, float, float]]:
    common = sorted(key.entities.keys() & response.entities.keys())
    on_both_sides = key.mentions & response.mentions
    recall = precision = links = non_links = 0.0
    for bit in common:
        gold, predicted = key.with_mention(bit), response.with_mention(bit)
        shared = (gold & predicted).bit_count()
        recall += shared / gold.bit_count()
        precision += shared / predicted.bit_count()
        links += (shared - 1) / 2
        non_links += (on_both_sides & ~gold & ~predicted).bit_count() / 2
    aligned = _ceaf_e(key, response, common)
    return [
        (recall, len(key.entities), precision, len(response.entities)),
        (aligned, len(key.members), aligned, len(response.members)),
        (links, key.links, links, response.links),
        (non_links, key.non_links, non_links, response.non_links),
        (len(common), len(key.entities), len(common), len(response.entities)),
    ]


def _ceaf_e(key: _Clusters, response: _Clusters, common: list[int]) -> float:
    shared = Counter((k, r) for m in common for k in key.entities[m] for r in response.entities[m])
    sizes = [key.members[k].bit_count() + response.members[r].bit_count() for k, r in shared]
    dice = 2 * np.array([*shared.values()]) / sizes
    rows, columns = np.array([*shared], dtype=np.int64).reshape(-1, 2).T
    return float(dice[best_matching(renumber(rows), renumber(columns), dice)].sum())
