"""The paired bootstrap over dialogues: intervals, p-values and Holm's correction."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from corefbench.arrays import Floats, Ints
from corefbench.errors import CorefbenchError, argument
from corefbench.formats.document import base_name
from corefbench.metrics import Counts, Scores
from corefbench.tasks.evaluation import Evaluation

SAMPLES = 10_000
SEED = 0
ALPHA = 0.05
FEWEST_SAMPLES, MOST_SAMPLES = 100, 10_000_000
_MOST_SWAPPED = 50
_NOISE = 1e-9
_DRAWS_AT_ONCE = 2**16  # Small enough for the CPU's cache.


@dataclass(frozen=True)
class Interval:
    """A 95% interval."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure, and how far from it each resample fell. One dialogue gives no resamples."""

    value: float
    deviations: Floats

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.value - other.value, self.deviations - other.deviations)

    def interval(self, *, lowest: float = 0.0) -> Interval | None:
        if not len(self.deviations):
            return None
        ends = self.value + np.quantile(self.deviations, [0.025, 0.975])
        return Interval(*ends.clip(lowest, 1.0).tolist())


def interval(
    evaluation: Evaluation, *, samples: int = SAMPLES, seed: int = SEED
) -> Interval | None:
    """The 95% interval of the headline score, as `compare` gives it. None for one dialogue."""
    (estimate,) = resample([[in_name_order(evaluation)]], samples=samples, seed=seed)
    return estimate.interval()


def in_name_order(evaluation: Evaluation) -> Scores:
    """Equal signatures promise the same dialogues, but not in the same order."""
    names = [base_name(name) for name in evaluation.dialogue_ids]
    return evaluation.scores.select(sorted(range(len(names)), key=names.__getitem__))


def resample(systems: Sequence[Sequence[Scores]], *, samples: int, seed: int) -> list[Estimate]:
    """Estimate each system's mean headline over its runs, all from the same draws of dialogues."""
    if not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise CorefbenchError(
            f"{argument('samples')} must be from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}."
        )
    if seed < 0:
        raise CorefbenchError(f"{argument('seed')} must not be negative.")
    headlines = [np.sort([run.headline for run in runs]) for runs in systems]
    dialogues = systems[0][0].dialogues
    if dialogues < 2:
        return [Estimate(float(values.mean()), np.zeros(0)) for values in headlines]

    rng = np.random.default_rng(seed)
    # The plain bootstrap is too sure of itself on a few dialogues, and GUM test has ten. This
    # factor does for it what Student's t does for the normal, and tends to 1 as dialogues grow.
    stretch = np.sqrt(dialogues / rng.chisquare(dialogues - 1, samples))
    resampled = np.empty((len(systems), samples))
    step = max(_DRAWS_AT_ONCE // dialogues, 64)
    for start in range(0, samples, step):
        weights = _times_drawn(rng, min(step, samples - start), dialogues)
        for row, runs in zip(resampled, systems, strict=True):
            row[start : start + step] = sum(r.weighted_headline(weights) for r in runs) / len(runs)
    return [
        Estimate(
            float(values.mean()),
            stretch * (row - values.mean()) + _luck_of_training(values, samples, seed),
        )
        for values, row in zip(headlines, resampled, strict=True)
    ]


def _times_drawn(rng: np.random.Generator, samples: int, dialogues: int) -> Floats:
    drawn = rng.integers(dialogues, size=(samples, dialogues))
    drawn += np.arange(samples)[:, None] * dialogues
    counts = np.bincount(drawn.ravel(), minlength=drawn.size)
    return counts.reshape(drawn.shape).astype(np.float64)


def _luck_of_training(headlines: Floats, samples: int, seed: int) -> Floats | float:
    """Draw the error of a mean over so few runs, from Student's t."""
    runs = len(headlines)
    if runs == 1:
        return 0.0
    # Seeded by the scores, so that no system's draws depend on its place among the others.
    rng = np.random.default_rng([seed, zlib.crc32(headlines.round(9).tobytes())])
    return rng.standard_t(runs - 1, samples) * float(headlines.std(ddof=1) / np.sqrt(runs))


def p_value(
    difference: Estimate, one: Sequence[Scores], other: Sequence[Scores], seed: int
) -> float:
    """How often chance alone moves the difference as far, either way, as it lies from zero."""
    as_far = int((np.abs(difference.deviations) >= abs(difference.value)).sum())
    samples = len(difference.deviations)
    return max((as_far + 1) / (samples + 1), _swap_test(one, other, samples, seed))


def _swap_test(one: Sequence[Scores], other: Sequence[Scores], samples: int, seed: int) -> float:
    """The p-value from swapping the dialogues on which two systems differ, or 0 if they are many.

    Where few carry the whole difference, the bootstrap alone finds too much.
    """
    names = one[0].headline_counts
    first, second = (  # [metrics, 4, dialogues]
        np.mean([[run.counts[name].table for name in names] for run in runs], axis=0)
        for runs in (one, other)
    )
    differs = (np.abs(first - second) > _NOISE).any(axis=(0, 1))
    count = int(differs.sum())
    if count > _MOST_SWAPPED:
        return 0.0
    same = first[..., ~differs].sum(axis=-1, keepdims=True)
    tables = np.concatenate([first[..., differs], second[..., differs], same], axis=-1)
    scores = Scores(dict(zip(names, map(Counts.from_table, tables), strict=True)))
    # Each bit of a pattern swaps one dialogue. The first pattern, 0, is what was observed.
    patterns = np.arange(2**count) if 2**count <= samples else _some_patterns(count, samples, seed)
    parts = []
    for chunk in np.array_split(patterns, 1 + len(patterns) * count // _DRAWS_AT_ONCE):
        swapped, always = chunk[:, None] >> np.arange(count) & 1, np.ones((len(chunk), 1))
        parts.append(
            scores.weighted_headline(np.hstack([1 - swapped, swapped, always]))
            - scores.weighted_headline(np.hstack([swapped, 1 - swapped, always]))
        )
    gaps = np.abs(np.concatenate(parts))
    return float(np.mean(gaps >= gaps[0] - _NOISE))


def _some_patterns(bits: int, samples: int, seed: int) -> Ints:
    return np.append(0, np.random.default_rng(seed).integers(2**bits, size=samples))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values, so that a level bounds the chance of any false finding (Holm, 1979)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return [float(p) for p in adjusted]
