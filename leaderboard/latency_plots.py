"""Places a board's systems by latency and score, apart for each machine."""

from collections import defaultdict
from typing import NamedTuple

from corefbench.leaderboard.boards import Board
from corefbench.reports.charts import Axes

_LEAST_MS, _MOST_MS = 0.001, 1e7


class Plot(NamedTuple):
    hardware: str
    axes: Axes
    points: list[tuple[str, float, float]]
    """Each submission with its milliseconds and its score, the highest first."""


def latency_plots(board: Board) -> list[Plot]:
    """A plot for each machine on which two systems or more were timed."""
    machines = defaultdict(list)
    for entry in board.entries:
        if entry.latency:
            ms = min(max(entry.latency.p50, _LEAST_MS), _MOST_MS)
            machines[entry.latency.hardware].append((entry.submission, ms, entry.figures.score))
    return [
        Plot(hardware, Axes.around([p[1] for p in points], [p[2] for p in points]), points)
        for hardware, points in machines.items()
        if len(points) > 1
    ]
