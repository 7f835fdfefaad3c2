"""Scores several systems on one gold and tests every pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, replace
from itertools import combinations
from statistics import fmean, mean, stdev
from typing import Any, TypeAlias

from corefbench.comparison import bootstrap, groups
from corefbench.comparison.naming import named
from corefbench.comparison.result import Comparison, Difference, Figures, Group, SystemResult
from corefbench.errors import CorefbenchError, argument, counted, excerpt, warn
from corefbench.formats import PredictionFile
from corefbench.formats.format import take_reading
from corefbench.metrics import Score, Scores, Singletons
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.scoring import Predictions, as_file, evaluate, one_or_more

_Run: TypeAlias = Predictions | Evaluation
_By: TypeAlias = groups.Grouping | Sequence[groups.Grouping]


def compare(
    systems: Mapping[str, _Run | Sequence[_Run]] | Sequence[_Run] | _Run,
    gold: GoldLike = None,
    *,
    task: str | None = None,
    subset: str | None = None,
    singletons: Singletons | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    samples: int = bootstrap.SAMPLES,
    seed: int = bootstrap.SEED,
    alpha: float = bootstrap.ALPHA,
    by: _By = (),
    **options: Any,
) -> Comparison:
    """Give each system a 95% interval, and each pair a significance test.

    `systems` lists predictions as `evaluate` takes them, or its results, or maps names to those.
    Several under one name are runs with different seeds. `by` adds tables by `domain`, `speakers`,
    `dialogue` or `mention`.

    >>> runs = {"old": "old.jsonl", "new": ["seed1.jsonl", "seed2.jsonl"]}
    >>> compare(runs, load_gold("sample")).systems[0].better_than
    ['old']
    """
    if not 0 < alpha < 1:
        raise CorefbenchError(f"{argument('alpha')} must lie between 0 and 1, not {alpha}.")
    reading = take_reading(options)
    read = {
        name: [
            run if isinstance(run, Evaluation) else as_file(run, name, **reading)
            for run in one_or_more(runs)
        ]
        for name, runs in named(systems).items()
    }
    if files := [run for runs in read.values() for run in runs if isinstance(run, PredictionFile)]:
        gold = find_gold(gold, files, **reading)
    options |= {"task": task, "subset": subset, "singletons": singletons}
    options |= {"gold_mentions": gold_mentions, "allow_missing": allow_missing}
    evaluations = {
        name: [r if isinstance(r, Evaluation) else evaluate(r, gold, **options) for r in runs]
        for name, runs in read.items()
    }
    refuse_incomparable(evaluations)
    return _compare(_with_common_metrics(evaluations), by, samples, seed, alpha)


def refuse_incomparable(systems: Mapping[str, Sequence[Evaluation]]) -> None:
    if not systems or not all(systems.values()):
        raise CorefbenchError("there is nothing to compare: each system needs a prediction file.")
    (first, wanted), *others = ((n, run.signature) for n, runs in systems.items() for run in runs)
    for name, signature in others:
        if signature != wanted:
            raise CorefbenchError(
                "these scores cannot be compared, because their signatures differ:\n"
                f"  {excerpt(first)}: {wanted}\n  {excerpt(name)}: {signature}"
            )


def _with_common_metrics(
    systems: Mapping[str, Sequence[Evaluation]],
) -> dict[str, list[Evaluation]]:
    """Of results with one signature, only some may have MOR."""
    counts = [run.scores.counts for runs in systems.values() for run in runs]
    names = [name for name in counts[0] if all(name in own for own in counts)]
    return {
        name: [replace(r, scores=Scores({n: r.scores.counts[n] for n in names})) for r in runs]
        for name, runs in systems.items()
    }


def _compare(
    systems: Mapping[str, Sequence[Evaluation]], by: _By, samples: int, seed: int, alpha: float
) -> Comparison:
    scores = {name: [*map(bootstrap.in_name_order, runs)] for name, runs in systems.items()}
    resampled = bootstrap.resample([*scores.values()], samples=samples, seed=seed)
    estimates = dict(sorted(zip(scores, resampled, strict=True), key=lambda item: -item[1].value))
    differences = _test_pairs(estimates, scores, seed, alpha)
    if len(differences) / (samples + 1) >= alpha:
        enough = argument("samples", round(10 * len(differences) / alpha))
        warn(
            f"with {samples:,} samples, none of {counted(len(differences), 'pair')} can be "
            f"significant. Pass {enough} or more."
        )
    wins = [(pair.first, pair.second) for pair in differences if pair.significant]
    first = next(iter(systems.values()))[0]
    return Comparison(
        signature=replace(first.signature, skipped_predicted=0),
        dialogues=first.scores.dialogues,
        samples=samples,
        seed=seed,
        alpha=alpha,
        systems=[_result(name, systems[name], estimates[name], wins) for name in estimates],
        differences=differences,
        headline=first.scores.headline_name,
        by=_tables({name: systems[name] for name in estimates}, by, samples, seed),
    )


def _test_pairs(
    estimates: Mapping[str, bootstrap.Estimate],
    scores: Mapping[str, Sequence[Scores]],
    seed: int,
    alpha: float,
) -> list[Difference]:
    tests = []
    for first, second in combinations(estimates, 2):
        gap = estimates[first] - estimates[second]
        p = bootstrap.p_value(gap, scores[first], scores[second], seed)
        tests.append((first, second, gap.value, gap.interval(lowest=-1.0), p))
    adjusted = bootstrap.holm([p for *_, p in tests])
    return [
        Difference(
            first=first,
            second=second,
            difference=difference,
            interval=interval,
            p_value=p,
            p_adjusted=p_adjusted,
            significant=p_adjusted < alpha,
        )
        for (first, second, difference, interval, p), p_adjusted in zip(
            tests, adjusted, strict=True
        )
    ]


def _result(
    name: str,
    runs: Sequence[Evaluation],
    estimate: bootstrap.Estimate,
    wins: Sequence[tuple[str, str]],
) -> SystemResult:
    online = {run.header and run.header.online for run in runs}
    usages = [usage for run in runs if (usage := run.usage)]
    return SystemResult(
        **vars(_figures([run.scores for run in runs], estimate)),
        name=name,
        rank=1 + sum(loser == name for _, loser in wins),
        runs=[run.scores.headline for run in runs],
        better_than=[loser for winner, loser in wins if winner == name],
        online=False if False in online else None if None in online else True,
        missing_turns=sum(run.missing_turns for run in runs),
        skipped_mentions=sum(run.signature.skipped_predicted for run in runs),
        metrics=_over_runs(fmean, runs),
        metric_deviations=_over_runs(stdev, runs) if len(runs) > 1 else None,
        usage={
            name: mean(usage.get(name, 0) for usage in usages)
            for name in sorted(set().union(*usages))
        },
    )


def _figures(runs: Sequence[Scores], estimate: bootstrap.Estimate) -> Figures:
    parts = [*map(headline_parts, runs)]
    headlines = [run.headline for run in runs]
    return Figures(
        score=fmean(headlines),
        interval=estimate.interval(),
        parts={part: fmean(values[part] for values in parts) for part in parts[0]},
        deviation=stdev(headlines) if len(runs) > 1 else None,
    )


def _over_runs(
    statistic: Callable[[Sequence[float]], float], runs: Sequence[Evaluation]
) -> dict[str, Score]:
    return {
        metric: Score(
            *map(statistic, zip(*(astuple(r.scores.metrics[metric]) for r in runs), strict=True))
        )
        for metric in runs[0].scores.metrics
    }


def _tables(
    systems: Mapping[str, Sequence[Evaluation]], by: _By, samples: int, seed: int
) -> dict[str, dict[str, Group]]:
    splits = {name: [groups.split(run, by) for run in runs] for name, runs in systems.items()}

    def group(table: str, label: str) -> Group:
        scores = {
            name: [bootstrap.in_name_order(run[table][label]) for run in runs]
            for name, runs in splits.items()
        }
        first = next(iter(scores.values()))[0]
        figures: dict[str, Figures | None] = dict.fromkeys(scores)
        if groups.has_gold(first):
            estimates = bootstrap.resample([*scores.values()], samples=samples, seed=seed)
            figures |= zip(scores, map(_figures, scores.values(), estimates), strict=True)
        return Group(size=groups.size_of(first), headline=first.headline_name, systems=figures)

    tables = next(iter(splits.values()))[0]
    return {name: {label: group(name, label) for label in table} for name, table in tables.items()}


def headline_parts(scores: Scores) -> dict[str, float]:
    """The figures that stand beside the headline in a table."""
    names = scores.headline_metrics
    if len(names) > 1:
        return {name: scores.metrics[name].f1 for name in names}
    only = scores.metrics[names[0]]
    return {"precision": only.precision, "recall": only.recall}
