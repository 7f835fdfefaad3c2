"""The line plots of the manual."""

from collections.abc import Iterable, Mapping
from pathlib import Path


def plot(
    path: Path, lines: Mapping[str, Iterable[tuple[float | str, float]]], x: str, y: str
) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 3.6), layout="tight")
    axes = figure.subplots()
    for label, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=label)
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    axes.legend()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
