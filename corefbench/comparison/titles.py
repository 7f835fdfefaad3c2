"""How scores and their conditions are named in tables and pages."""

import re

from corefbench.errors import counted
from corefbench.metrics.registry import METRICS
from corefbench.tasks.evaluation import Signature

_TITLES = {
    "conll_f1": "CoNLL F1",
    "mean_f1": "Mean F1",
    "links": "Gold links",
    "links_without_i_you": "Links without I/you",
    **{name: metric.title for name, metric in METRICS.items()},
}
_GROUPS = {"kind": "Links of", "distance": "Turns back"}
_RULES: dict[str, dict[str, str]] = {
    "singletons": {"keep": "singletons kept", "drop": "singletons dropped on both sides"},
    "match": {"partial": "mentions matched partially", "head": "mentions matched by head"},
    "zeros": {
        "dependency": "zeros matched by dependency",
        "position": "zeros matched by position",
        "drop": "zeros dropped",
    },
    "plurals": {
        "split-antecedent": "plurals scored as split antecedents",
        "zhou-choi": "plurals scored as by Zhou and Choi, so the mean F1 is of B-cubed, CEAF-e "
        "and BLANC",
    },
}


def metric_title(name: str) -> str:
    return _TITLES.get(name, name.capitalize())


def group_title(name: str) -> str:
    return _GROUPS.get(name, name.capitalize())


def usage_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


def overlap_remark(dialogues: int | None) -> str:
    return f"trained on {dialogues:,} of these dialogues" if dialogues else ""


def conditions(signature: Signature, dialogues: int) -> list[str]:
    """What a reader must know of any score with this signature."""
    rules = {name: words.get(getattr(signature, name), "") for name, words in _RULES.items()}
    if signature.singletons:  # Only coreference has rules. A signature omits the usual ones.
        rules["match"] = rules["match"] or "exact spans"
        rules["plurals"] = rules["plurals"] or "plurals dropped"
    is_trial = re.search(r"(^|\+)first-\d+\b", signature.variant)
    skipped = {"gold": signature.skipped, "predicted": signature.skipped_predicted}
    parts = [
        counted(dialogues, "dialogue") + (" of a TRIAL, not the whole split" if is_trial else ""),
        *rules.values(),
        "gold mentions given" if signature.gold_mentions else "",
        f"a lookahead of {counted(signature.lookahead, 'turn')}" if signature.lookahead else "",
        *(f"{counted(n, f'{side} mention')} skipped" for side, n in skipped.items() if n),
    ]
    return list(filter(None, parts))
