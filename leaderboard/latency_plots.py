"""Places a board's systems by latency and score, apart for each machine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from corefbench.leaderboard.boards import Board
from corefbench.leaderboard.submission import Metadata
from corefbench.reports.charts import BOTTOM, RIGHT, TOP, Axes

_LEAST_MS, _MOST_MS = 0.001, 1e7
_LABEL_LENGTH = 20
_LINE_HEIGHT, _GAP = 13, 18


class Point(NamedTuple):
    x: float
    y: float
    label: str
    label_x: float
    """Where the label touches the line that leads to it."""
    label_y: float
    description: str


class Plot(NamedTuple):
    hardware: str
    axes: Axes
    points: list[Point]


def latency_plots(board: Board, submissions: Mapping[str, Metadata]) -> list[Plot]:
    """A plot for each machine on which two systems or more were timed."""
    machines: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    for entry in board.entries:
        if entry.latency:
            ms = min(max(entry.latency.p50, _LEAST_MS), _MOST_MS)
            name, score = submissions[entry.submission].system, entry.scores[board.columns[0]]
            machines[entry.latency.hardware].append((name, ms, score))
    return [_plot(hardware, systems) for hardware, systems in machines.items() if len(systems) > 1]


def _plot(hardware: str, systems: Sequence[tuple[str, float, float]]) -> Plot:
    _, times, scores = zip(*systems, strict=True)
    axes = Axes.around(times, scores)
    systems = sorted(systems, key=lambda system: -system[2])
    lines = _lines([axes.y(score) for _, _, score in systems])
    return Plot(
        hardware,
        axes,
        [
            Point(
                x=axes.x(ms),
                y=axes.y(score),
                label=name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…",
                label_x=RIGHT + _GAP,
                label_y=round(line, 1),
                description=f"{name}: {100 * score:.2f} at {ms:g} ms",
            )
            for (name, ms, score), line in zip(systems, lines, strict=True)
        ],
    )


def _lines(wanted: Sequence[float]) -> list[float]:
    """Move rising heights apart, so that each has a line of its own.

    The labels stand in a column beside the plot, where no leader line can cross one.
    """
    height = min(_LINE_HEIGHT, (BOTTOM - TOP) / len(wanted))
    lines = list(accumulate(wanted, lambda above, own: max(own, above + height)))
    return [min(line, BOTTOM - height * below) for below, line in enumerate(lines[::-1])][::-1]
