"""Scoring clusters that are held in memory, as in a training loop."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np

from corefbench.errors import CorefbenchError, counted, excerpt, warn
from corefbench.metrics.overlap import Partition, Singletons
from corefbench.metrics.registry import score_partitions
from corefbench.metrics.scores import Scores


def score(
    key_clusters: Iterable[Iterable[Any]],
    response_clusters: Iterable[Iterable[Any]],
    *,
    singletons: Singletons = "keep",
) -> Scores:
    """Score one dialogue. A mention is any hashable value, or a list such as `[start, end]`.

    Add the results to pool several dialogues.

    >>> scores = score([["a", "b", "c"]], [["a", "b"], ["c"]])
    >>> scores.metrics["muc"].recall, (scores + scores).dialogues
    (0.5, 2)
    """
    spans: dict[Hashable, int] = {}
    key = _partition(key_clusters, spans, "key")
    response = _partition(response_clusters, spans, "response")
    return score_partitions(key.scored(singletons), response.scored(singletons), 1)


def _partition(
    clusters: Iterable[Iterable[Any]], spans: dict[Hashable, int], side: str
) -> Partition:
    if isinstance(clusters, Mapping):
        raise CorefbenchError(
            f"the {side} is a mapping. Pass its clusters, each a list of mentions."
        )
    entity_of: dict[int, int] = {}
    repeats = []
    for entity, cluster in enumerate(clusters):
        if isinstance(cluster, str) or not isinstance(cluster, Iterable):
            raise CorefbenchError(
                f"the {side} must be a list of clusters, each a list of mentions, "
                f"but it holds {excerpt(cluster)}."
            )
        for mention in cluster:
            span = spans.setdefault(_hashable(mention, side), len(spans))
            if span in entity_of:
                repeats.append(mention)
            entity_of.setdefault(span, entity)
    if repeats:
        warn(
            f"the {side} has {counted(len(repeats), 'repeated mention')}, the first "
            f"{excerpt(repeats[0])}. Each is kept once, in the entity that appears first."
        )
    span_ids, entities = np.array(list(entity_of.items()), dtype=np.int64).reshape(-1, 2).T
    return Partition(np.zeros_like(span_ids), span_ids, entities)


def _hashable(mention: Any, side: str) -> Hashable:
    """Tensors hash by identity, so equal spans would never match unless made plain."""
    plain = _plain(mention)
    if isinstance(plain, list | tuple):
        plain = tuple(map(_plain, plain))
    # A mention made of spans is a cluster, taken from a batch of dialogues.
    is_cluster = isinstance(plain, tuple) and all(isinstance(p, list | tuple) for p in plain)
    with suppress(TypeError):
        if not is_cluster:
            hash(plain)
            return cast(Hashable, plain)
    raise CorefbenchError(
        f"{excerpt(mention)} in the {side} is not a mention. Pass one dialogue's clusters, "
        "each a list of mentions such as (start, end), and add up the results."
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
