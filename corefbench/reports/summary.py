"""An evaluation with its interval and its scores by group: what `eval` adds on request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from corefbench.reports import bootstrap
from corefbench.reports.comparison import interval_text
from corefbench.reports.groups import Grouping, score_by
from corefbench.reports.score_table import print_evaluation
from corefbench.reports.significance import headline_parts
from corefbench.reports.titles import headline_name, metric_title, percent
from corefbench.tasks.evaluation import Evaluation
from corefbench.terminal import print_table


@dataclass(frozen=True)
class Summary:
    evaluation: Evaluation
    interval: bool = False
    by: Sequence[Grouping] = ()

    def to_dict(self) -> dict[str, Any]:
        groups = {
            f"by_{name}": {label: self._group(part) for label, part in parts.items()}
            for name, parts in self._groups().items()
        }
        return self.evaluation.to_dict() | self._interval(self.evaluation) | groups

    def print(self) -> None:
        whole, groups = self.evaluation, self._groups()
        headline = metric_title(headline_name(whole.signature.task))
        print_evaluation(whole)
        if self.interval:
            print(f"95% interval of {headline}: {interval_text(bootstrap.interval(whole))}")
        titles = [*map(metric_title, headline_parts(whole.scores)), headline]
        titles += ["95% interval"] if self.interval else []
        for name, parts in groups.items():
            print()
            rows = [[label, *self._cells(part)] for label, part in parts.items()]
            print_table([name.capitalize(), "Dialogues", *titles], rows)

    def _groups(self) -> Mapping[str, Mapping[str, Evaluation]]:
        gold = self.evaluation.gold
        return {name: score_by(self.evaluation, gold, name) for name in self.by if gold}

    def _interval(self, part: Evaluation) -> dict[str, Any]:
        return {"interval": bootstrap.interval(part)} if self.interval else {}

    def _group(self, part: Evaluation) -> dict[str, Any]:
        figures = part.scores.to_dict() | self._interval(part)
        if _has_gold(part):
            return figures
        return dict.fromkeys(figures) | {"dialogues": part.scores.dialogues}

    def _cells(self, part: Evaluation) -> list[str]:
        scores = part.scores
        cells = [*map(percent, [*headline_parts(scores).values(), scores.headline])]
        cells += map(interval_text, self._interval(part).values())
        if not _has_gold(part):
            cells = ["no gold", *[""] * (len(cells) - 1)]
        return [f"{scores.dialogues:,}", *cells]


def _has_gold(part: Evaluation) -> bool:
    """Without any, a score of 0 would say nothing of the system."""
    scores = part.scores
    return any(scores.counts[name].recall.denominator.any() for name in scores.headline_metrics)
