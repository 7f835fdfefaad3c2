"""Scoring the prediction files of any task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from corefbench.formats import PredictionFile, read_predictions
from corefbench.formats.format import take_reading
from corefbench.metrics import Singletons
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.headers import run_header, without_unlabelled
from corefbench.tasks.registry import DEFAULT_TASK, get_task

Predictions: TypeAlias = str | Path | PredictionFile


def evaluate(
    predictions: Predictions | Sequence[Predictions],
    gold: GoldLike = None,
    *,
    task: str | None = None,
    subset: str | None = None,
    singletons: Singletons | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    skip_unsupported: bool = False,
    **options: Any,
) -> Evaluation:
    """Score a prediction file, or the shards of one run, as `corefbench eval` does.

    `gold` is a corpus, from `load_gold` or as a `CorpusSpec`, scored without singletons; or the
    path of a key, scored with them. What is left as None is taken from the file's header.
    `options` are the task's, and those that say how files are read.

    >>> round(evaluate("pred.jsonl", load_gold("sample", "test")).scores.conll_f1, 1)
    1.0
    """
    sources = [predictions] if isinstance(predictions, Predictions) else predictions
    reading = take_reading(options) | {"skip_unsupported": skip_unsupported}
    files = [file for source in sources for file in read_predictions(source, **reading).shards]
    header = run_header(files)
    task = task or (header and header.task) or DEFAULT_TASK
    if header and header.task == task:
        subset = subset or header.subset
    gold = find_gold(gold, files, **reading)
    return get_task(task, subset=subset, singletons=singletons, **options).evaluate(
        without_unlabelled(files, gold),
        gold,
        allow_missing=allow_missing,
        gold_mentions=gold_mentions,
    )
