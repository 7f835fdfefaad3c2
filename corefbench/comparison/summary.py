"""An evaluation with its interval and its scores by group: what `eval` adds on request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from corefbench.comparison import bootstrap, groups
from corefbench.comparison.result import interval_text
from corefbench.comparison.score_table import print_evaluation
from corefbench.comparison.significance import headline_parts
from corefbench.comparison.titles import group_title, metric_title, percent
from corefbench.metrics import Scores
from corefbench.tasks.evaluation import Evaluation
from corefbench.terminal import print_table

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Summary:
    """A result of `evaluate`, with what `corefbench eval --interval --by` adds to it.

    >>> result = evaluate("pred.jsonl", load_gold("sample"))
    >>> Summary(result, by=["mention"]).to_dict()["by_mention"]["kind"]["first person"]["recall"]
    1.0
    """

    evaluation: Evaluation
    interval: bool = False
    by: Sequence[groups.Grouping] = ()
    """Any of `domain`, `speakers`, `dialogue` and `mention`."""

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench eval --json` prints."""
        tables = {
            name: {label: self._group(part) for label, part in parts.items()}
            for name, parts in self._tables.items()
        }
        return self.evaluation.to_dict() | self._interval(self.evaluation) | groups.as_json(tables)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for the whole and for each group, indexed by `by` and `group`."""
        import pandas

        tables = {"all": {"all": self.evaluation}, **self._tables}
        records = [
            {"by": name, "group": label, **groups.size_of(part.scores), **self._record(part)}
            for name, parts in tables.items()
            for label, part in parts.items()
        ]
        frame = pandas.DataFrame(records).set_index(["by", "group"])
        frame.attrs["signature"] = str(self.evaluation.signature)
        return frame

    def print(self) -> None:
        whole, tables = self.evaluation, self._tables
        print_evaluation(whole)
        if self.interval:
            headline = metric_title(whole.scores.headline_name)
            print(f"95% interval of {headline}: {interval_text(bootstrap.interval(whole))}")
        for name, parts in tables.items():
            scores = next(iter(parts.values())).scores
            titles = [*map(metric_title, [*headline_parts(scores), scores.headline_name])]
            rows = [[label, *_cells(part.scores)] for label, part in parts.items()]
            if name != "dialogue":
                titles[:0] = map(metric_title, groups.size_of(scores))
                titles += ["95% interval"] * self.interval
                for row, part in zip(rows, parts.values(), strict=True):
                    row[1:1] = map("{:,}".format, groups.size_of(part.scores).values())
                    if groups.has_gold(part.scores):
                        row += map(interval_text, self._interval(part).values())
            print()
            print_table([group_title(name), *titles], rows)

    @cached_property
    def _tables(self) -> Mapping[str, Mapping[str, Evaluation]]:
        return groups.split(self.evaluation, self.by)

    def _interval(self, part: Evaluation) -> dict[str, Any]:
        return {"interval": bootstrap.interval(part)} if self.interval else {}

    def _group(self, part: Evaluation) -> dict[str, Any]:
        scores, size = part.scores, groups.size_of(part.scores)
        figures = vars(scores.metrics["links"]) if "links" in size else scores.to_dict()
        figures = size | figures | self._interval(part)
        return figures if groups.has_gold(scores) else dict.fromkeys(figures) | size

    def _record(self, part: Evaluation) -> dict[str, float]:
        scores = part.scores
        if not groups.has_gold(scores):
            return {}
        ends = msgspec.to_builtins(self._interval(part).get("interval") or {})
        return {**headline_parts(scores), scores.headline_name: scores.headline, **ends}


def _cells(scores: Scores) -> list[str]:
    cells = [*map(percent, [*headline_parts(scores).values(), scores.headline])]
    return cells if groups.has_gold(scores) else ["no gold", *[""] * (len(cells) - 1)]
