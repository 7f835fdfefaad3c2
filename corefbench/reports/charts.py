"""The axes of the SVG plots. The drawing itself is in templates/chart.html."""

import math
from collections.abc import Collection
from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 44, 404, 12, 222


@dataclass(frozen=True)
class Axes:
    """A logarithmic x, and a score in percent as y. Methods give positions in the picture."""

    x_ticks: list[float]
    y_ticks: list[int]

    @classmethod
    def around(cls, xs: Collection[float], scores: Collection[float]) -> "Axes":
        """Choose round ticks that enclose positive `xs`, and `scores` given as fractions."""
        low, high = math.floor(math.log10(min(xs))), math.floor(math.log10(max(xs))) + 1
        steps = (1, 2, 5) if high - low <= 3 else (1,)
        every = math.ceil((high - low) / 7)
        rounds = [s * 10.0**power for power in range(low, high + every, every) for s in steps]
        first = max(i for i, tick in enumerate(rounds) if tick <= min(xs) or i == 0)
        last = min(i for i, tick in enumerate(rounds) if tick >= max(xs) and i > first)

        spread = 100 * (max(scores) - min(scores))
        step = 5 if spread <= 20 else 10 if spread <= 60 else 20
        bottom = min(math.floor(100 * min(scores) / step) * step, 100 - step)
        top = max(math.ceil(100 * max(scores) / step) * step, bottom + step)
        return cls(rounds[first : last + 1], [*range(bottom, top + 1, step)])

    def x(self, value: float) -> float:
        share = math.log(value / self.x_ticks[0]) / math.log(self.x_ticks[-1] / self.x_ticks[0])
        return round(LEFT + share * (RIGHT - LEFT), 1)

    def y(self, score: float) -> float:
        share = (100 * score - self.y_ticks[0]) / (self.y_ticks[-1] - self.y_ticks[0])
        return round(BOTTOM - share * (BOTTOM - TOP), 1)
