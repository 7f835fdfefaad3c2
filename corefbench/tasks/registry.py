"""The table of tasks."""

import dataclasses
import pkgutil
from typing import Any, cast

from corefbench.errors import CorefbenchError, argument
from corefbench.formats import Header
from corefbench.formats.format import READING_OPTIONS
from corefbench.metrics import Singletons
from corefbench.schema import Gold
from corefbench.tasks.protocol import Task

DEFAULT_TASK = "coref"
TASKS = {
    "coref": "corefbench.tasks.coref.task:CorefTask",
    "pairs": "corefbench.tasks.pairs.task:PairsTask",
    "reg": "corefbench.tasks.reg.task:RegTask",
}
"""A task's code is imported only when it is asked for."""


def get_task(
    name: str, *, subset: str | None = None, singletons: Singletons | None = None, **options: Any
) -> Task:
    """Return the task that `run` drives. An option that is None keeps its default."""
    if name not in TASKS:
        raise CorefbenchError(f"unknown task {name!r}. Choose from {', '.join(TASKS)}.")
    options |= {"subset": subset, "singletons": singletons}
    chosen = {option: value for option, value in options.items() if value is not None}
    for option in sorted(chosen.keys() - _options_of(name)):
        if owner := next((task for task in TASKS if option in _options_of(task)), None):
            raise CorefbenchError(f"{argument(option)} goes with {argument('task', owner)} only.")
        raise CorefbenchError(f"no task has the option {argument(option)}.")
    return cast(Task, pkgutil.resolve_name(TASKS[name])(**chosen))


def task_with(task: Task | None, keywords: dict[str, Any]) -> Task:
    """Remove from a function's keywords all but those for reading, and make the task of them."""
    options = {name: keywords.pop(name) for name in keywords.keys() - READING_OPTIONS.keys()}
    if task is None:
        return get_task(DEFAULT_TASK, **options)
    if given := [name for name, value in options.items() if value is not None]:
        raise CorefbenchError(
            f"{argument(min(given))} cannot go with {argument('task')}. Pass it to `get_task`."
        )
    return task


def with_corpus_rules(task: Task, gold: Gold, header: Header | None = None) -> Task:
    """Fill in the rules of the run with this `header`, and then those that the corpus declares.

    A convention that is already chosen stands in place of all that come after it.
    """
    for rules in (header and header.rules) or {}, gold.rules:
        if not getattr(task, "convention", None):
            unset = {n: value for n, value in rules.items() if getattr(task, n, "") is None}
            task = dataclasses.replace(cast(Any, task), **unset)
    return task


def rules_of(task: Task) -> dict[str, str]:
    """The scoring rules that are set, as a header keeps them."""
    return {name: value for name, value in vars(task).items() if value and name != "subset"}


def _options_of(name: str) -> set[str]:
    return {field.name for field in dataclasses.fields(pkgutil.resolve_name(TASKS[name]))}
