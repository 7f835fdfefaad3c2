"""A row's latency, and the plot of score against it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from corefbench.harness.runner import latency_summary
from corefbench.reports.charts import Axes
from corefbench.systems.usage import CACHED_REPLIES
from corefbench.tasks.evaluation import Evaluation

_LEAST_MS, _MOST_MS = 0.001, 1e7
UNTIMED = {
    "cached": "a cache gave the answers",
    "offline": "the system read whole dialogues",
    "batched": "several dialogues were run at once",
    "mixed": "the corpora were timed on different machines",
    "untimed": "the file has no times, or names no hardware",
}
"""What stands in place of a latency, and why."""


class Latency(Struct, frozen=True):
    """Self-reported milliseconds for each answer, at batch size 1."""

    hardware: str
    p50: float
    p95: float


def _is_cached(run: Evaluation) -> bool:
    """Then it has the latency and the cost of its cache, so neither is published."""
    return bool(run.usage.get(CACHED_REPLIES))


def latency_of(runs: Sequence[Evaluation]) -> tuple[Latency | None, str]:
    """That over all the turns of one system's runs, or else the key of `UNTIMED` that applies."""
    headers = [run.header for run in runs if run.header]
    rows = [row for run in runs if run.aligned for row in run.aligned.answered]
    machines = {header.hardware for header in headers}
    faults = {
        "cached": any(map(_is_cached, runs)),
        "offline": any(h.online is False and not h.lookahead for h in headers),
        "batched": any((h.batch_size or 1) > 1 or h.concurrency for h in headers),
        "untimed": len(headers) < len(runs)
        or not all(header.is_timed_alone and header.hardware for header in headers)
        or any(row.ms is None for row in rows),
        "mixed": len(machines) > 1,
    }
    if any(faults.values()) or not (summary := latency_summary(rows)):
        return None, next((name for name, applies in faults.items() if applies), "untimed")
    return Latency(str(machines.pop()), summary["p50"], summary["p95"]), ""


class Point(NamedTuple):
    submission: str
    score: float
    p50: float
    p95: float


class Plot(NamedTuple):
    hardware: str
    axes: Axes
    points: list[Point]


def latency_plots(rows: Iterable[tuple[str, float, Latency | None]]) -> list[Plot]:
    """A plot for each machine on which two systems or more were timed."""
    machines = defaultdict(list)
    for submission, score, latency in rows:
        if latency:
            times = (min(max(ms, _LEAST_MS), _MOST_MS) for ms in (latency.p50, latency.p95))
            machines[latency.hardware].append(Point(submission, score, *times))
    return [
        Plot(hardware, Axes.around([ms for p in own for ms in p[2:]], [p.score for p in own]), own)
        for hardware, own in machines.items()
        if len(own) > 1
    ]
