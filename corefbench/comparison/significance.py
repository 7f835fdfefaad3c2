"""Scores several systems on one gold and tests every pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, replace
from itertools import combinations
from math import comb
from pathlib import Path
from statistics import fmean, mean, stdev
from typing import Any, TypeAlias

from corefbench.comparison import bootstrap, groups
from corefbench.comparison.breakdown import links_without_i_you
from corefbench.comparison.figures import Figures
from corefbench.comparison.naming import named
from corefbench.comparison.result import Comparison, Difference, SystemResult
from corefbench.errors import CorefbenchError, argument, counted
from corefbench.formats import PredictionFile
from corefbench.formats.format import take_reading
from corefbench.metrics import Score
from corefbench.metrics.rules import Convention, Match, Plurals, Singletons, Zeros
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.scoring import Predictions, as_file, evaluate, one_or_more

_Run: TypeAlias = Predictions | Evaluation


def compare(
    systems: Mapping[str, _Run | Sequence[_Run]] | Sequence[_Run] | _Run,
    gold: GoldLike = None,
    *,
    task: str | None = None,
    subset: str | None = None,
    convention: Convention | None = None,
    match: Match | None = None,
    singletons: Singletons | None = None,
    zeros: Zeros | None = None,
    plurals: Plurals | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    samples: int | None = None,
    seed: int = bootstrap.SEED,
    alpha: float = bootstrap.ALPHA,
    by: groups.Groupings = (),
    **options: Any,
) -> Comparison:
    """Give each system a 95% interval, and each pair a significance test.

    Args:
        systems: A list of predictions as `evaluate` takes them, or of its results, or a mapping
            from names to those. Several under one name are runs with different seeds.

    >>> runs = {"old": "old.jsonl", "new": ["seed1.jsonl", "seed2.jsonl"]}
    >>> compare(runs, load_gold("sample")).systems[0].better_than
    ['old']
    """
    if not 0 < alpha < 1:
        raise CorefbenchError(f"{argument('alpha')} must lie between 0 and 1, not {alpha}.")
    reading = take_reading(options)
    systems = {name: one_or_more(runs) for name, runs in named(systems).items()}
    for name, runs in systems.items():
        paths = [Path(run).resolve() for run in runs if isinstance(run, str | Path)]
        if len({*paths}) < len(paths):
            raise CorefbenchError(f"{name} lists a file twice, which is not another seed.")
    read = {
        name: [
            run if isinstance(run, Evaluation) else as_file(run, name, **reading) for run in runs
        ]
        for name, runs in systems.items()
    }
    if files := [run for runs in read.values() for run in runs if isinstance(run, PredictionFile)]:
        gold = find_gold(gold, files, **reading)
    options |= {"convention": convention, "match": match, "zeros": zeros, "plurals": plurals}
    options |= {"task": task, "subset": subset, "singletons": singletons}
    options |= {"gold_mentions": gold_mentions, "allow_missing": allow_missing}
    evaluations = {
        name: [r if isinstance(r, Evaluation) else evaluate(r, gold, **options) for r in runs]
        for name, runs in read.items()
    }
    if samples is None:  # Holm's correction asks for p below alpha / pairs, which takes enough.
        samples = max(bootstrap.SAMPLES, 50 * comb(len(evaluations), 2))
    estimates = bootstrap.resample(evaluations, samples=samples, seed=seed)
    ranked = dict(sorted(evaluations.items(), key=lambda item: -estimates[item[0]].value))
    differences = _test_pairs({name: estimates[name] for name in ranked}, seed, alpha)
    if len(differences) / (samples + 1) >= alpha:
        enough = argument("samples", round(10 * len(differences) / alpha))
        raise CorefbenchError(
            f"with {samples:,} samples, none of {counted(len(differences), 'pair')} can be "
            f"significant. Pass {enough} or more."
        )
    wins = [(pair.first, pair.second) for pair in differences if pair.significant]
    first, *others = (run for runs in ranked.values() for run in runs)
    # Of results with one signature, only some may have MOR.
    metrics = [m for m in first.scores.metrics if all(m in run.scores.metrics for run in others)]
    takes_heads = any(run.signature.takes_heads for run in (first, *others))
    return Comparison(
        signature=replace(first.signature, skipped_predicted=0, takes_heads=takes_heads),
        dialogues=first.scores.dialogues,
        samples=samples,
        seed=seed,
        alpha=alpha,
        systems=[_result(n, runs, estimates[n], wins, metrics) for n, runs in ranked.items()],
        differences=differences,
        headline=first.scores.headline_name,
        by=groups.score_groups(ranked, by, samples=samples, seed=seed),
    )


def _test_pairs(
    estimates: Mapping[str, bootstrap.Estimate], seed: int, alpha: float
) -> list[Difference]:
    pairs = [*combinations(estimates, 2)]
    p_values = [bootstrap.p_value(estimates[one], estimates[other], seed) for one, other in pairs]
    return [
        Difference(
            first=one,
            second=other,
            difference=estimates[one].value - estimates[other].value,
            interval=bootstrap.interval_of_difference(estimates[one], estimates[other]),
            p_value=p,
            p_adjusted=adjusted,
            significant=adjusted < alpha,
        )
        for (one, other), p, adjusted in zip(pairs, p_values, bootstrap.holm(p_values), strict=True)
    ]


def _result(
    name: str,
    runs: Sequence[Evaluation],
    estimate: bootstrap.Estimate,
    wins: Sequence[tuple[str, str]],
    metrics: Sequence[str],
) -> SystemResult:
    online = {run.header and run.header.online for run in runs}
    usages = [usage for run in runs if (usage := run.usage)]
    return SystemResult(
        **vars(Figures.of(runs, estimate)),
        name=name,
        rank=1 + sum(loser == name for _, loser in wins),
        runs=[run.scores.headline for run in runs],
        better_than=[loser for winner, loser in wins if winner == name],
        online=False if False in online else None if None in online else True,
        missing_turns=sum(run.missing_turns for run in runs),
        links_without_i_you=links_without_i_you(runs),
        training_overlap=max((run.header and run.header.training_overlap) or 0 for run in runs),
        skipped_mentions=sum(run.signature.skipped_predicted for run in runs),
        metrics={m: _over_runs(fmean, runs, m) for m in metrics},
        metric_deviations={m: _over_runs(stdev, runs, m) for m in metrics}
        if len(runs) > 1
        else None,
        usage={
            name: mean(usage.get(name, 0) for usage in usages)
            for name in sorted(set().union(*usages))
        },
    )


def _over_runs(
    statistic: Callable[[Sequence[float]], float], runs: Sequence[Evaluation], metric: str
) -> Score:
    scores = (astuple(run.scores.metrics[metric]) for run in runs)
    return Score(*map(statistic, zip(*scores, strict=True)))
