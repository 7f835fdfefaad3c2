"""Places a board's systems by latency and score, apart for each machine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from corefbench.leaderboard.boards import Board
from corefbench.leaderboard.submission import Metadata
from corefbench.reports.charts import BOTTOM, LEFT, RIGHT, TOP, Axes

_LEAST_MS, _MOST_MS = 0.001, 1e7
_LABEL_LENGTH = 20
_LETTER_WIDTH, _LINE_HEIGHT, _GAP = 5.6, 10, 8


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


class _Box(NamedTuple):
    """A stretch of one line of text."""

    left: float
    right: float
    y: float

    def overlaps(self, other: "_Box") -> bool:
        beside = self.right <= other.left or other.right <= self.left
        return not beside and abs(self.y - other.y) < _LINE_HEIGHT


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
    taken = [_Box(axes.x(ms) - 4, axes.x(ms) + 4, axes.y(score)) for _, ms, score in systems]
    points = []
    for name, ms, score in systems:
        x, y = axes.x(ms), axes.y(score)
        label = name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…"
        box = _free_box(x, y, len(label) * _LETTER_WIDTH, taken)
        taken.append(box)
        edge = round(box.left if box.left > x else box.right, 1)
        description = f"{name}: {100 * score:.2f} at {ms:g} ms"
        points.append(Point(x, y, label, edge, round(box.y, 1), description))
    return Plot(hardware, axes, points)


def _free_box(x: float, y: float, width: float, taken: Sequence[_Box]) -> _Box:
    """The nearest place for a label, on either side, that covers no point or other label."""
    candidates = [
        _Box(left, left + width, y + shift)
        for shift in sorted(range(-60, 61, 3), key=abs)
        for left in (x + _GAP, x - _GAP - width)
        if left >= LEFT and left + width <= RIGHT + 2 * _GAP and TOP <= y + shift <= BOTTOM - 5
    ]
    return next((box for box in candidates if not any(map(box.overlaps, taken))), candidates[0])
