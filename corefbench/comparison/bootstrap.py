"""The paired bootstrap over dialogues: intervals, p-values and Holm's correction."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance

import numpy as np

from corefbench.arrays import Floats, Ints
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.ids import base_name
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
    """A system's mean headline, and how far from it each resample fell."""

    value: float
    deviations: Floats
    """Those that the choice of dialogues makes. Empty for one, which gives no resamples."""
    runs: Sequence[Scores]
    dialogues: Sequence[str]
    """Their names, sorted. The counts of `runs` are in this order."""

    def interval(self) -> Interval | None:
        return _interval(self.value, _with_seeds(self.deviations, [self]))


def _interval(value: float, deviations: Floats, *, lowest: float = 0.0) -> Interval | None:
    if not len(deviations):
        return None
    return Interval(*(value + np.quantile(deviations, [0.025, 0.975])).clip(lowest, 1.0).tolist())


def interval(
    evaluation: Evaluation, *, samples: int = SAMPLES, seed: int = SEED
) -> Interval | None:
    """The 95% interval of the headline score, as `compare` gives it. None for one dialogue."""
    return resample({"": [evaluation]}, samples=samples, seed=seed)[""].interval()


def resample(
    systems: Mapping[str, Sequence[Evaluation]], *, samples: int = SAMPLES, seed: int = SEED
) -> dict[str, Estimate]:
    """Estimate each system's mean headline over its runs, all from the same draws of dialogues."""
    _refuse_incomparable(systems)
    if not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise CorefbenchError(
            f"{argument('samples')} must be from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}."
        )
    if seed < 0:
        raise CorefbenchError(f"{argument('seed')} must not be negative.")
    names = sorted(map(base_name, next(iter(systems.values()))[0].dialogue_ids))
    scores = [[*map(_in_name_order, runs)] for runs in systems.values()]
    drawn = _deviations(scores, samples, seed)
    return {
        name: Estimate(fmean(run.headline for run in runs), deviations, runs, names)
        for name, runs, deviations in zip(systems, scores, drawn, strict=True)
    }


def _refuse_incomparable(systems: Mapping[str, Sequence[Evaluation]]) -> None:
    if not systems or not all(systems.values()):
        raise CorefbenchError("there is nothing to compare: each system needs a prediction file.")
    (first, wanted), *others = ((n, run.signature) for n, runs in systems.items() for run in runs)
    for name, signature in others:
        if signature != wanted:
            raise CorefbenchError(
                "these scores cannot be compared, because their signatures differ:\n"
                f"  {excerpt(first)}: {wanted}\n  {excerpt(name)}: {signature}"
            )


def _in_name_order(evaluation: Evaluation) -> Scores:
    """Equal signatures promise the same dialogues, but not in the same order."""
    names = [base_name(name) for name in evaluation.dialogue_ids]
    return evaluation.scores.select(sorted(range(len(names)), key=names.__getitem__))


def _deviations(systems: Sequence[Sequence[Scores]], samples: int, seed: int) -> list[Floats]:
    dialogues = systems[0][0].dialogues
    if dialogues < 2:
        return [np.zeros(0)] * len(systems)
    rng = np.random.default_rng(seed)
    # The plain bootstrap is too sure of itself on a few dialogues, and GUM test has ten. This
    # factor does for it what Student's t does for the normal, and tends to 1 as dialogues grow.
    widening = np.sqrt(dialogues / rng.chisquare(dialogues - 1, samples))
    resampled = np.empty((len(systems), samples))
    step = max(_DRAWS_AT_ONCE // dialogues, 64)
    for start in range(0, samples, step):
        weights = _times_drawn(rng, min(step, samples - start), dialogues)
        for row, runs in zip(resampled, systems, strict=True):
            row[start : start + step] = sum(r.weighted_headline(weights) for r in runs) / len(runs)
    means = [fmean(run.headline for run in runs) for runs in systems]
    return [widening * (row - mean) for mean, row in zip(means, resampled, strict=True)]


def _times_drawn(rng: np.random.Generator, samples: int, dialogues: int) -> Floats:
    drawn = rng.integers(dialogues, size=(samples, dialogues))
    drawn += np.arange(samples)[:, None] * dialogues
    counts = np.bincount(drawn.ravel(), minlength=drawn.size)
    return counts.reshape(drawn.shape).astype(np.float64)


def _with_seeds(deviations: Floats, estimates: Sequence[Estimate], weight: float = 1.0) -> Floats:
    """Add the error of each estimate's mean over its seeds, times `weight`.

    The sum is widened as Student's t is, by Satterthwaite's degrees of freedom. So few seeds cost
    much where their spread is most of the error, and little where the dialogues' is.
    """
    groups = [[run.headline for run in e.runs] for e in estimates if len(e.runs) > 1]
    errors = np.array([weight**2 * variance(group) / len(group) for group in groups])
    if not (len(deviations) and errors.any()):
        return deviations
    freedom = (deviations.var() + errors.sum()) ** 2 / (
        errors**2 / [len(g) - 1 for g in groups]
    ).sum()
    # Seeded by the draws, so that no system's result depends on its place among the others.
    rng = np.random.default_rng(zlib.crc32(np.abs(deviations[:8]).round(9).tobytes()))
    drawn = deviations + rng.normal(0, np.sqrt(errors.sum()), len(deviations))
    widened: Floats = drawn * np.sqrt(freedom / rng.chisquare(freedom, len(deviations)))
    return widened


def interval_of_mean(corpora: Sequence[Estimate]) -> Interval | None:
    deviations = _with_seeds(_mean_deviations(corpora), corpora, 1 / len(corpora))
    return _interval(fmean(estimate.value for estimate in corpora), deviations)


def p_value_of_means(one: Sequence[Estimate], other: Sequence[Estimate]) -> float:
    """Test two systems' means over the same corpora, as `p_value` does their scores on one."""
    gap = abs(fmean(a.value - b.value for a, b in zip(one, other, strict=True)))
    drawn = _mean_deviations(one) - _mean_deviations(other)
    as_far = np.abs(_with_seeds(drawn, [*one, *other], 1 / len(one))) >= gap
    return (int(as_far.sum()) + 1) / (len(as_far) + 1)


def _mean_deviations(corpora: Sequence[Estimate]) -> Floats:
    """Corpora vary independently, unless they are two labellings of the same dialogues.

    All were resampled from one seed, as `compare` does it, so each one's draws are shuffled.
    """
    if not all(len(estimate.deviations) for estimate in corpora):
        return np.zeros(0)
    deviations = []
    for estimate in corpora:
        seed = zlib.crc32("\n".join(estimate.dialogues).encode(errors="replace"))
        deviations.append(np.random.default_rng(seed).permutation(estimate.deviations))
    mean: Floats = np.mean(deviations, axis=0)
    return mean


def interval_of_difference(one: Estimate, other: Estimate) -> Interval | None:
    return _interval(one.value - other.value, _differences(one, other), lowest=-1.0)


def _differences(one: Estimate, other: Estimate) -> Floats:
    return _with_seeds(one.deviations - other.deviations, [one, other])


def p_value(one: Estimate, other: Estimate, seed: int) -> float:
    """How often chance alone moves the difference as far, either way, as it lies from zero."""
    as_far = int((np.abs(_differences(one, other)) >= abs(one.value - other.value)).sum())
    samples = len(one.deviations)
    return max((as_far + 1) / (samples + 1), _swap_test(one.runs, other.runs, samples, seed))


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
