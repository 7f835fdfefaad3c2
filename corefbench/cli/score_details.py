"""What `eval --interval` and `eval --by` add. Plain `eval` never imports this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from corefbench import comparison
from corefbench.cli.score_table import print_evaluation
from corefbench.comparison.groups import Grouping
from corefbench.comparison.results import interval_text
from corefbench.comparison.systems import headline_parts
from corefbench.schema import Gold
from corefbench.scoring import Evaluation
from corefbench.scoring.titles import headline_name, metric_title, percent
from corefbench.terminal import print_json, print_table


def print_details(
    evaluation: Evaluation,
    gold: Gold | Path,
    *,
    interval: bool,
    by: Sequence[Grouping],
    as_json: bool,
) -> None:
    groups = {
        name: comparison.score_by(evaluation, gold, name) for name in by if isinstance(gold, Gold)
    }

    def extras(part: Evaluation) -> dict[str, Any]:
        return {"interval": comparison.interval(part)} if interval else {}

    def group(part: Evaluation) -> dict[str, Any]:
        figures = part.scores.to_dict() | extras(part)
        if _has_gold(part):
            return figures
        return dict.fromkeys(figures) | {"dialogues": part.scores.dialogues}

    if as_json:
        split = {
            f"by_{name}": {label: group(part) for label, part in parts.items()}
            for name, parts in groups.items()
        }
        print_json(evaluation.to_dict() | extras(evaluation) | split)
        return
    print_evaluation(evaluation)
    if interval:
        title = metric_title(headline_name(evaluation.signature.task))
        print(f"95% interval of {title}: {interval_text(comparison.interval(evaluation))}")
    for name, parts in groups.items():
        print()
        _print_groups(name, parts, evaluation, interval=interval)


def _has_gold(part: Evaluation) -> bool:
    """Without any, a score of 0 would say nothing of the system."""
    scores = part.scores
    return any(scores.counts[name].recall.denominator.any() for name in scores.headline_metrics)


def _print_groups(
    name: str, parts: Mapping[str, Evaluation], whole: Evaluation, *, interval: bool
) -> None:
    titles = [
        *map(metric_title, [*headline_parts(whole.scores), headline_name(whole.signature.task)])
    ]
    titles += ["95% interval"] if interval else []
    rows = []
    for label, part in parts.items():
        scores = part.scores
        cells = [*map(percent, [*headline_parts(scores).values(), scores.headline])]
        cells += [interval_text(comparison.interval(part))] if interval else []
        if not _has_gold(part):
            cells = ["no gold", *[""] * (len(cells) - 1)]
        rows.append([label, f"{scores.dialogues:,}", *cells])
    print_table([name.capitalize(), "Dialogues", *titles], rows)
