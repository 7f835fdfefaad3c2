"""An evaluation with its interval and its scores by group: what `eval` adds on request."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from corefbench.comparison import bootstrap, groups
from corefbench.comparison.figures import interval_text
from corefbench.comparison.score_table import print_evaluation
from corefbench.comparison.titles import metric_title
from corefbench.tasks.evaluation import Evaluation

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
            name: {label: self._group_json(part) for label, part in parts.items()}
            for name, parts in self._parts.items()
        }
        interval = {"interval": bootstrap.interval(self.evaluation)} if self.interval else {}
        return self.evaluation.to_dict() | interval | groups.as_json(tables)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for the whole and for each group, indexed by `by` and `group`."""
        import pandas

        records = []
        for name, parts in {"all": {"all": self.evaluation}, **self._parts}.items():
            for label, part in parts.items():
                group = self._group(part)
                own = group.systems[""]
                record = own.parts | own.to_record(group.headline) if own else {}
                records.append({"by": name, "group": label, **group.size, **record})
        frame = pandas.DataFrame(records).set_index(["by", "group"]).dropna(axis=1, how="all")
        frame.attrs["signature"] = str(self.evaluation.signature)
        return frame

    def print(self) -> None:
        whole, tables = self.evaluation, self._parts
        print_evaluation(whole)
        if self.interval:
            headline = metric_title(whole.scores.headline_name)
            print(f"95% interval of {headline}: {interval_text(bootstrap.interval(whole))}")
        for name, parts in tables.items():
            print()
            scored = {label: self._group(part) for label, part in parts.items()}
            groups.group_table(name, scored, name_systems=False).print()

    @cached_property
    def _parts(self) -> dict[str, dict[str, Evaluation]]:
        return groups.split(self.evaluation, self.by)

    def _group(self, part: Evaluation) -> groups.Group:
        samples = bootstrap.SAMPLES if self.interval else None
        return groups.Group.of({"": [part]}, samples=samples, seed=bootstrap.SEED)

    def _group_json(self, part: Evaluation) -> dict[str, Any]:
        group, scores = self._group(part), part.scores
        own = group.systems[""]
        fields = vars(scores.metrics["links"]) if "links" in group.size else scores.to_dict()
        fields = group.size | fields | ({"interval": own and own.interval} if self.interval else {})
        return fields if own else dict.fromkeys(fields) | group.size
