"""What a signature's fingerprint covers of the gold's mentions: all that the rules look at."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from corefbench.arrays import Ints, renumber
from corefbench.formats.nodes import dependencies
from corefbench.tasks.coref.mentions import Mentions


def annotation(gold: Mentions) -> list[bytes]:
    """Describe each document, whatever its place in the corpus and the names of its entities."""
    if not (gold.groups or gold.has_nodes):
        entity = gold.entity - gold.entity[gold.bounds[gold.dialogue]]
        table = np.column_stack([gold.table[:, :2], entity]).astype("<i8")
        return [table[start:stop].tobytes() for start, stop in pairwise(gold.bounds.tolist())]
    return [
        _singular(gold, index) + _nodes(gold, index) + _plurals(gold, index)
        for index in range(len(gold.documents))
    ]


def _singular(gold: Mentions, index: int) -> bytes:
    table, first = gold.documents[index].mentions, gold.bounds[index]
    table = table[~gold.is_plural[first : first + len(table)]]
    return np.column_stack([table[:, :2], renumber(table[:, 2])]).astype("<i8").tobytes()


def _nodes(gold: Mentions, index: int) -> bytes:
    document, rules = gold.documents[index], gold.rules
    if not (nodes := document.nodes):
        return b""
    columns: list[Ints] = []
    rest = []
    if document.irregular_count or (rules.zeros and nodes.empty):
        columns += [*nodes.mentions.T[:2], renumber(nodes.mentions[:, 2])]
        rest += [repr(sorted(nodes.parts.items()))]
    if nodes.has_heads and (rules.match != "exact" or (rules.zeros and nodes.empty)):
        columns += [*nodes.mentions.T[3:]]
    if rules.zeros:
        rest += [repr((node, sorted(dependencies(empty)))) for node, empty in nodes.empty.items()]
    return np.array(columns, dtype="<i8").tobytes() + "".join(rest).encode()


def _plurals(gold: Mentions, index: int) -> bytes:
    """List each referent by its own spans and those of the plurals that it is part of."""
    groups = gold.groups.get(index)
    if not groups or gold.rules.plurals == "drop":
        return b""
    spans = defaultdict(list)
    for start, end, entity in gold.table[slice(*gold.bounds[index : index + 2])].tolist():
        for referent in groups.get(entity, [entity]):
            spans[referent].append((start, end, entity in groups))
    return repr(sorted(map(sorted, spans.values()))).encode()
