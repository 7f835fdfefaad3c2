"""Chooses among equally good pairings of mentions, or of sets, as the CorefUD scorer does.

That scorer solves one dense table for each dialogue, with its mentions in order. A tie then mostly
goes to the earlier mention, but a mention without any candidate can tip it. To give the same
numbers, we solve that same table with the same solver where there is a tie.
"""

import numpy as np

from corefbench.arrays import Flags, Floats, Ints
from corefbench.metrics.assignment import best_matching

_NUDGE = 1e-9
"""Less than any real difference between weights, and more than `best_matching` rounds away."""
_MOST_CELLS = 25_000_000
"""In a larger table, a tie falls as it happens to."""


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
        if shape[0] * shape[1] <= _MOST_CELLS:
            chosen[cells] = _dense(rows[cells] - top, columns[cells] - left, weights[cells], shape)
    return chosen


def _dense(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> Flags:
    from scipy.optimize import linear_sum_assignment  # Only a tie is worth its import.

    table, partner = np.zeros(shape), np.full(shape[0], -1)
    table[rows, columns] = weights
    assigned, partners = linear_sum_assignment(table, maximize=True)
    partner[assigned] = partners
    chosen: Flags = partner[rows] == columns
    return chosen
