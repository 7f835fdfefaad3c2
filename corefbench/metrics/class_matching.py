"""The heaviest matching of a table that is dense, but whose cells mostly go by class."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np

from corefbench.arrays import Flags, Floats, Ints
from corefbench.metrics.assignment import leaders

_SCALE = 1e4
"""Lifts the small differences between weights above the solver's tolerance."""


def matching_with_classes(
    cells: tuple[Ints, Floats], class_cells: tuple[Ints, Floats], classes: tuple[Ints, Ints]
) -> Ints:
    """Return the chosen rows and columns: [2, pairs].

    `cells` are rows and columns [2, cells] with their weights. Any other cell weighs what
    `class_cells` gives the `classes` of its row and column, which is no more than a listed one's.
    """
    from scipy import sparse  # It takes longer to import than a test set takes to score.

    (listed, weights), (linked, class_weights) = cells, class_cells
    listed, weights = listed[:, weights > 0], weights[weights > 0]
    linked, class_weights = linked[:, class_weights > 0], class_weights[class_weights > 0]
    table = sparse.csr_array((class_weights, (*linked,)), [*map(len, classes)])
    sure = listed[:, _dominant(listed, weights, table, classes)] if len(weights) else listed
    is_free = ~(np.isin(listed[0], sure[0]) | np.isin(listed[1], sure[1]))
    rest = _by_flow((listed[:, is_free], weights[is_free]), (linked, class_weights), classes, sure)
    return np.hstack([sure, rest])


def _dominant(listed: Ints, weights: Floats, table: Any, classes: tuple[Ints, Ints]) -> Flags:
    """Find the cells that lose nothing when swapped into any matching, whose rivals then pair."""
    by_column = table.T.tocsr()

    @cache
    def most_lost(row: int, column: int) -> float:
        """By such a swap, as far as classes go."""
        across, down = table[[row]], by_column[[column]]
        joined = table[down.indices][:, across.indices].toarray()
        lost = down.data[:, None] + across.data - joined
        return float(max(part.max(initial=0) for part in (lost, across.data, down.data)))

    rows, columns = classes[0][listed[0]], classes[1][listed[1]]
    excess = np.maximum(weights - table[rows, columns], 0)
    (leads_row, in_row), (leads_column, in_column) = (leaders(own, excess) for own in listed)
    leads: Flags = leads_row & leads_column
    lost = [*map(most_lost, rows[leads].tolist(), columns[leads].tolist())]
    leads[leads] = (weights - in_row - in_column)[leads] >= lost
    return leads


def _by_flow(
    cells: tuple[Ints, Floats],
    class_cells: tuple[Ints, Floats],
    classes: tuple[Ints, Ints],
    taken: Ints,
) -> Ints:
    """A row reaches a column by a cell of their own, or through their classes."""
    from scipy import optimize, sparse

    (listed, weights), (linked, class_weights) = cells, class_cells
    # Nodes: the rows, the columns, the rows' classes, the columns' classes.
    members = len(classes[0]) + len(classes[1])
    offsets = np.array([[0], [len(classes[0])]])
    class_of = members + np.concatenate([classes[0], classes[1] + len(classes[0])])
    if not len(free := np.setdiff1d(np.arange(members), taken + offsets)):
        return listed
    ends = np.hstack([listed + offsets, linked + offsets + members, [free, class_of[free]]])
    signs = np.ones(ends.shape)
    signs[1, -len(free) :] = -1  # What a class passes on is what its members bring.
    edges = np.tile(np.arange(ends.shape[1]), 2)
    table = sparse.csr_array((signs.ravel(), (ends.ravel(), edges)), (2 * members, ends.shape[1]))
    solved = optimize.linprog(
        -_SCALE * np.concatenate([weights, class_weights, np.zeros(len(free))]),
        A_ub=table[:members],
        b_ub=np.ones(members),
        A_eq=table[members:],
        b_eq=np.zeros(members),
        method="highs-ipm",  # It ends on a vertex, whose flows are whole.
    )
    flows = solved.x.round().astype(np.int64)
    direct, through, joining = np.split(flows, [len(weights), -len(free)])
    waiting = defaultdict(list)
    for node in free[joining > 0].tolist():
        waiting[class_of[node]].append(node)
    links = np.repeat(linked + offsets + members, through, axis=1)
    nodes = np.array([waiting[node].pop() for node in links.ravel().tolist()], dtype=np.int64)
    return np.hstack([listed[:, direct > 0], nodes.reshape(2, -1) - offsets])
