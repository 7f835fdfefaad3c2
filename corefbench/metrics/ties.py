"""Chooses among equally good pairings of mentions, or of sets, as the CorefUD scorer does.

That scorer solves one dense table for each dialogue, with its mentions in order. A tie then mostly
goes to the earlier mention, but a mention without any candidate can tip it. To give the same
numbers, we solve that same table by the same method (Crouse, 2016) where there is a tie.
"""

import numpy as np

from corefbench.arrays import Flags, Floats, Ints
from corefbench.metrics.assignment import best_matching

_NUDGE = 1e-9
"""Less than any real difference between weights, and more than `best_matching` rounds away."""


def ordered_matching(
    rows: Ints, columns: Ints, weights: Floats, row_dialogues: Ints, column_dialogues: Ints
) -> Flags:
    """Choose the heaviest cells that share no row or column.

    The last two give the dialogue of every row and column, with or without cells, and ascend.
    """
    # Opposite nudges tip every tie both ways.
    nudges = _NUDGE * (np.sin(np.arange(1, len(weights) + 1)) * 1e4 % 1)
    chosen = best_matching(rows, columns, weights + nudges)
    is_tied = chosen != best_matching(rows, columns, weights - nudges)
    order = np.argsort(rows, kind="stable")
    sorted_rows = rows[order]
    for dialogue in set(row_dialogues[rows[is_tied]].tolist()):
        top, bottom = np.searchsorted(row_dialogues, [dialogue, dialogue + 1])
        left, right = np.searchsorted(column_dialogues, [dialogue, dialogue + 1])
        cells = order[slice(*np.searchsorted(sorted_rows, [top, bottom]))]
        shape = bottom - top, right - left
        chosen[cells] = _dense(rows[cells] - top, columns[cells] - left, weights[cells], shape)
    return chosen


def _dense(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> Flags:
    """Assign every row in turn along its shortest augmenting path. Cells not given weigh 0."""
    height, width = shape
    if height > width:
        return _dense(columns, rows, weights, (width, height))
    order = np.argsort(rows, kind="stable")
    cells = np.split(order, np.searchsorted(rows[order], np.arange(1, height)))
    row_price, column_price = np.zeros(height), np.zeros(width)
    column_of, row_of, reached_from = np.full(height, -1), np.full(width, -1), np.full(width, -1)
    for start in range(height):
        distance, unseen = np.full(width, np.inf), np.arange(width)[::-1]
        row, length, seen = start, 0.0, []
        while row >= 0:
            costs = np.zeros(width)
            costs[columns[cells[row]]] = -weights[cells[row]]
            through = (length + costs - row_price[row] - column_price)[unseen]
            nearer = through < distance[unseen]
            distance[unseen[nearer]], reached_from[unseen[nearer]] = through[nearer], row
            length = distance[unseen].min()
            nearest = np.flatnonzero(distance[unseen] == length)
            free = nearest[row_of[unseen[nearest]] < 0]
            place = free[-1] if len(free) else nearest[0]
            seen.append(column := unseen[place])
            unseen[place], unseen, row = unseen[-1], unseen[:-1], row_of[column]
        row_price[start] += length
        for column in seen[:-1]:
            row_price[row_of[column]] += length - distance[column]
            column_price[column] -= length - distance[column]
        column = seen[-1]
        while column >= 0:
            row = row_of[column] = reached_from[column]
            column_of[row], column = column, column_of[row]
    chosen: Flags = column_of[rows] == columns
    return chosen
