"""The tasks by name, and scoring files of any of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from corefbench.errors import CorefbenchError
from corefbench.formats import PredictionFile, read_predictions
from corefbench.metrics import Singletons
from corefbench.schema import Gold
from corefbench.scoring import Evaluation, evaluate_coref
from corefbench.scoring.claims import run_header

if TYPE_CHECKING:
    from corefbench.harness.task import Task

__all__ = ["TASKS", "evaluate", "get_task"]

TASKS = ("coref", "pairs", "reg")
_Source = str | Path | PredictionFile


def get_task(
    name: str, *, subset: str | None = None, singletons: Singletons | None = None
) -> "Task":
    """Return the task that `run` drives. A task's code is imported only when it is asked for."""
    _check_options(name, subset, singletons)
    if name == "pairs":
        from corefbench.tasks.pairs import PairsTask

        return PairsTask() if subset is None else PairsTask(subset)
    if name == "reg":
        from corefbench.tasks.reg import RegTask

        return RegTask()
    from corefbench.harness.coref import CorefTask

    return CorefTask(singletons)


def evaluate(
    predictions: _Source | Sequence[_Source],
    gold: Gold | str | Path,
    *,
    task: str | None = None,
    subset: str | None = None,
    singletons: Singletons | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    skip_unsupported: bool = False,
) -> Evaluation:
    """Score a prediction file, or the shards of one run, as `corefbench eval` does.

    `gold` is a split from `load_gold`, scored without singletons, or the path of a gold file,
    scored with them. An option left as None is taken from the file's header.

    >>> evaluate("pred.jsonl", load_gold("friends", "test")).scores.conll_f1
    """
    files = [
        source
        if isinstance(source, PredictionFile)
        else read_predictions(source, skip_unsupported=skip_unsupported)
        for source in ([predictions] if isinstance(predictions, _Source) else predictions)
    ]
    header = run_header(files)
    task = task or (header and header.task) or "coref"
    if header and header.task == task:
        subset = subset or header.subset
    _check_options(task, subset, singletons)
    if task == "coref":
        return evaluate_coref(
            files,
            gold if isinstance(gold, Gold) else Path(gold),
            singletons=singletons,
            gold_mentions=gold_mentions,
            allow_missing=allow_missing,
            skip_unsupported=skip_unsupported,
        )
    if not isinstance(gold, Gold):
        raise CorefbenchError(f"--task {task} needs type labels: use --corpus, not --gold.")
    return get_task(task, subset=subset).evaluate(files, gold, allow_missing=allow_missing)


def _check_options(task: str, subset: str | None, singletons: Singletons | None) -> None:
    if task not in TASKS:
        raise CorefbenchError(f"unknown task {task!r}. Choose from {', '.join(TASKS)}.")
    if subset is not None and task != "pairs":
        raise CorefbenchError("--subset goes with --task pairs only.")
    if singletons is not None and task != "coref":
        raise CorefbenchError("--singletons goes with --task coref only.")
