"""How scores and their conditions are named in tables and pages."""

from corefbench.errors import counted
from corefbench.metrics.registry import METRICS
from corefbench.tasks.evaluation import Signature
from corefbench.tasks.registry import get_task

_TITLES = {"conll_f1": "CoNLL F1", **{name: metric.title for name, metric in METRICS.items()}}
_SINGLETONS = {"keep": "singletons kept", "drop": "singletons dropped on both sides", None: ""}


def metric_title(name: str) -> str:
    return _TITLES.get(name, name.capitalize())


def headline_name(task: str) -> str:
    return get_task(task).headline


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


def conditions(signature: Signature, dialogues: int) -> list[str]:
    """What a reader must know of any score with this signature."""
    parts = [
        counted(dialogues, "dialogue"),
        _SINGLETONS[signature.singletons],
        "gold mentions given" if signature.gold_mentions else "",
    ]
    return list(filter(None, parts))
