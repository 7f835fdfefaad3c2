"""The table of coreference metrics."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from corefbench.metrics import definitions
from corefbench.metrics.overlap import Overlap, Partition
from corefbench.metrics.scores import Counts, Scores


class Metric(NamedTuple):
    title: str
    counters: Sequence[Callable[[Overlap], Counts]]
    """One, named as the metric is. Only BLANC has two halves."""


METRICS = {
    "muc": Metric("MUC", [definitions.muc]),
    "b_cubed": Metric("B-cubed", [definitions.b_cubed]),
    "ceaf_e": Metric("CEAF-e", [definitions.ceaf_e]),
    "ceaf_m": Metric("CEAF-m", [definitions.ceaf_m]),
    "lea": Metric("LEA", [definitions.lea]),
    "blanc": Metric("BLANC", [definitions.blanc_links, definitions.blanc_non_links]),
    "mentions": Metric("Mentions", [definitions.mentions]),
}


def score_partitions(key: Partition, response: Partition, dialogues: int) -> Scores:
    overlap = Overlap.of(key, response, dialogues)
    return Scores({c.__name__: c(overlap) for metric in METRICS.values() for c in metric.counters})
