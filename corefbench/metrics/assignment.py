"""The best one-to-one alignment of entities, which CEAF needs, on a sparse table."""

from itertools import pairwise

import numpy as np

from corefbench.arrays import Flags, Floats, Ints, run_starts

_DENSE_CELLS = 250_000
_GRID = 2.0**44


def best_matching(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """Choose the heaviest set of cells that share no row or column. Weights are positive."""
    chosen = np.zeros(len(weights), dtype=np.bool_)
    undecided = np.arange(len(weights))
    while len(undecided):
        before = len(undecided)
        r, c = rows[undecided], columns[undecided]
        safe = _dominant(r, c, weights[undecided])
        chosen[undecided[safe]] = True
        undecided = undecided[~(np.isin(r, r[safe]) | np.isin(c, c[safe]))]
        if len(undecided) > 0.9 * before:
            break
    if len(undecided):
        component = _components(rows[undecided], columns[undecided])
        order = np.argsort(component, kind="stable")
        bounds = [*np.flatnonzero(run_starts(component[order])).tolist(), len(order)]
        for start, stop in pairwise(bounds):
            cells = undecided[order[start:stop]]
            chosen[cells] = _solve(rows[cells], columns[cells], weights[cells])
    return chosen


def _dominant(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """Find cells that outweigh their best rivals in row and column together.

    Swapping such a cell into any matching loses nothing. That decides most of a real table at
    once, and breaks up the large component that stray links make.
    """
    leads_row, row_rival = leaders(rows, weights)
    leads_column, column_rival = leaders(columns, weights)
    return leads_row & leads_column & (weights >= row_rival + column_rival)


def leaders(groups: Ints, weights: Floats) -> tuple[Flags, Floats]:
    """Mark one heaviest cell in each group. Also give each cell its group's second weight."""
    size = int(groups.max()) + 1
    best, second = np.zeros(size), np.zeros(size)
    np.maximum.at(best, groups, weights)
    tied = np.flatnonzero(weights == best[groups])
    leader = np.full(size, -1)
    np.maximum.at(leader, groups[tied], tied)
    leads: Flags = leader[groups] == np.arange(len(groups))
    np.maximum.at(second, groups[~leads], weights[~leads])
    return leads, second[groups]


def _components(rows: Ints, columns: Ints) -> Ints:
    """Label each cell with its connected component, by hooking roots and shortening paths."""
    columns = columns + rows.max() + 1
    root = np.arange(columns.max() + 1)
    while not np.array_equal(one := root[rows], other := root[columns]):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(root, shorter := root[root]):
            root = shorter
    return root[rows]


def _solve(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    import lap

    rows, columns = _ranks(rows), _ranks(columns)
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    # On a grid, lap's sums are exact. Rounding errors can send its price updates round in circles.
    costs = 1 - np.round(weights / weights.max() * _GRID) / _GRID
    if max(height, width) ** 2 <= _DENSE_CELLS:
        table = np.ones((max(height, width),) * 2)
        table[rows, columns] = costs
        partner = lap.lapjv(table, return_cost=False)[0]
    else:
        partner = lap.lapmod(*_padded(rows, columns, costs, height, width), return_cost=False)[0]
    chosen: Flags = partner[rows] == columns
    return chosen


def _ranks(values: Ints) -> Ints:
    return np.searchsorted(sorted(set(values.tolist())), values)


def _padded(
    rows: Ints, columns: Ints, costs: Floats, height: int, width: int
) -> tuple[int, Floats, Ints, Ints]:
    """Make a square sparse table with a perfect matching: any entity may pair with a stand-in."""
    each_row, each_column = np.arange(height), np.arange(width)
    all_rows = np.concatenate([rows, each_row, height + each_column, height + columns])
    all_columns = np.concatenate([columns, width + each_row, each_column, width + rows])
    all_costs = np.concatenate([costs, np.ones(height + width + len(costs))])
    order = np.lexsort((all_columns, all_rows))
    starts = np.searchsorted(all_rows[order], np.arange(height + width + 1))
    return height + width, all_costs[order], starts, all_columns[order]
