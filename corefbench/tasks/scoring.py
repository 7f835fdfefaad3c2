"""Scoring the predictions of any task, from files or from memory."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats import PredictionFile, predictions_of, read_predictions
from corefbench.formats.answer_keys import with_answers_under
from corefbench.formats.format import take_reading
from corefbench.formats.predictions import Row, RunRows
from corefbench.metrics.rules import Convention, Match, Plurals, Singletons, Zeros
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.headers import run_header, without_unlabelled
from corefbench.tasks.registry import DEFAULT_TASK, get_task, with_corpus_rules

Predictions: TypeAlias = str | Path | PredictionFile | Iterable[Any]
"""A file or folder, or its rows: dicts, a `Dataset` or a DataFrame."""


def evaluate(
    predictions: Predictions | Sequence[Predictions],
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
    skip_unsupported: bool = False,
    **options: Any,
) -> Evaluation:
    """Score one run's predictions as `corefbench eval` does.

    `gold` is a corpus, from `load_gold` or as a `CorpusSpec`, scored without singletons; or the
    path of a key, scored with them. What is left as None is taken from the file's header.

    Args:
        predictions: A file or folder, or the rows of such a file: dicts, a `Dataset` or a
            DataFrame. A list of any of these holds the shards of the run.

    >>> round(evaluate("pred.jsonl", load_gold("sample", "test")).scores.conll_f1, 1)
    1.0
    """
    reading = take_reading(options) | {"skip_unsupported": skip_unsupported}
    sources = enumerate(one_or_more(predictions), 1)
    files = [f for n, source in sources for f in as_file(source, f"table {n}", **reading).shards]
    header = run_header(files)
    task = task or (header and header.task) or DEFAULT_TASK
    if header and header.task == task:
        subset = subset or header.subset
    gold = find_gold(gold, files, **reading)
    options |= {"convention": convention, "match": match, "zeros": zeros, "plurals": plurals}
    chosen = get_task(task, subset=subset, singletons=singletons, **options)
    return with_corpus_rules(chosen, gold, header).evaluate(
        without_unlabelled(files, gold),
        gold,
        allow_missing=allow_missing,
        gold_mentions=gold_mentions,
    )


def one_or_more(predictions: Any) -> list[Any]:
    """Tell a list of files or of tables from a list of rows, which is one table."""
    is_table = hasattr(predictions, "columns") or hasattr(predictions, "column_names")
    if (
        is_table
        or isinstance(predictions, str | Mapping | RunRows)
        or not isinstance(predictions, Iterable)
    ):
        return [predictions]
    items = [*predictions]
    return [items] if any(isinstance(item, Mapping | Row) for item in items) else items


def as_file(predictions: Predictions, name: str, **reading: Any) -> PredictionFile:
    """Messages call rows from memory by `name`."""
    if isinstance(predictions, str | PathLike | PredictionFile):
        return read_predictions(predictions, **reading)
    if not (isinstance(predictions, Iterable) or hasattr(predictions, "column_names")):
        raise CorefbenchError(
            "predictions are a path, a list of rows, a Dataset or a DataFrame, "
            f"not {excerpt(predictions)}."
        )
    return with_answers_under(predictions_of(predictions, name), reading.get("predictions_key"))
