"""The table of coreference metrics."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from corefbench.metrics import definitions, split_antecedents, zhou_choi
from corefbench.metrics.overlap import Overlap, Partition
from corefbench.metrics.rules import CONVENTIONS, Rules
from corefbench.metrics.scores import Counts, Scores


class Metric(NamedTuple):
    title: str
    counters: Sequence[Callable[[Overlap], Counts]]
    """One, named as the metric is. BLANC has two halves, and MOR looks at no entities."""


METRICS = {
    "muc": Metric("MUC", [definitions.muc]),
    "b_cubed": Metric("B-cubed", [definitions.b_cubed]),
    "ceaf_e": Metric("CEAF-e", [definitions.ceaf_e]),
    "ceaf_m": Metric("CEAF-m", [definitions.ceaf_m]),
    "lea": Metric("LEA", [definitions.lea]),
    "blanc": Metric("BLANC", [definitions.blanc_links, definitions.blanc_non_links]),
    "mentions": Metric("Mentions", [definitions.mentions]),
    "mor": Metric("MOR", []),
}


def score_partitions(
    key: Partition, response: Partition, dialogues: int, rules: Rules = CONVENTIONS["conll"]
) -> Scores:
    """Score the mentions that `rules` have left."""
    if rules.plurals == "zhou-choi":
        return Scores(zhou_choi.counts(key, response, dialogues, rules.singletons))
    counters = [counter for metric in METRICS.values() for counter in metric.counters]
    if key.referents or response.referents:
        return Scores(split_antecedents.counts(key, response, dialogues, counters))
    overlap = Overlap.of(key, response, dialogues)
    return Scores({counter.__name__: counter(overlap) for counter in counters})
