"""Scoring clusters that are held in memory, as in a training loop."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np

from corefbench.errors import CorefbenchError, argument, counted, excerpt, warn
from corefbench.metrics.matching import Candidates, Extents, Grid, as_key_mentions
from corefbench.metrics.overlap import Partition
from corefbench.metrics.registry import score_partitions
from corefbench.metrics.rules import Convention, Match, Plurals, Singletons, Zeros, choose_rules
from corefbench.metrics.scores import Scores

_SHAPE = "Pass one dialogue's clusters, each a list of mentions such as (start, end)"


class Scorer:
    """Pools the scores of dialogues as they come. The rules are those of `score`.

    >>> scorer = Scorer(singletons="drop")
    >>> scorer.update([[(0, 1), (4, 5), (7, 9)]], [[(0, 1), (4, 5)], [(7, 9)]])
    >>> scorer.compute().metrics["muc"].recall
    0.5
    """

    def __init__(
        self,
        *,
        singletons: Singletons | None = None,
        convention: Convention | None = None,
        match: Match | None = None,
        zeros: Zeros | None = None,
        plurals: Plurals | None = None,
    ) -> None:
        self._rules = choose_rules(
            convention or "conll", match=match, singletons=singletons, zeros=zeros, plurals=plurals
        )
        self._tells_of_plurals = plurals is None and self._rules.plurals == "drop"
        self._total: Scores | None = None

    def update(
        self, key_clusters: Iterable[Iterable[Any]], response_clusters: Iterable[Iterable[Any]]
    ) -> None:
        """Add one dialogue. The cost does not grow with those that came before."""
        sides = _listed(key_clusters, "key"), _listed(response_clusters, "response")
        _refuse_flat(*sides)
        spans: dict[Hashable, int] = {}
        key, response = (
            self._partition(clusters, spans, side)
            for clusters, side in zip(sides, ("key", "response"), strict=True)
        )
        if self._rules.match != "exact":
            response = self._matched(key, response, [*spans])
        scores = score_partitions(key, response, 1, self._rules)
        self._total = scores if self._total is None else self._total + scores

    def compute(self) -> Scores:
        """The scores of all dialogues since the last `reset`."""
        if self._total is None:
            raise CorefbenchError("there is nothing to score yet. Call `update` first.")
        return self._total

    def reset(self) -> None:
        self._total = None

    def _partition(
        self, clusters: Sequence[Iterable[Any]], spans: dict[Hashable, int], side: str
    ) -> Partition:
        entities_of: dict[Hashable, list[int]] = {}
        for entity, cluster in enumerate(clusters):
            for mention in cluster:
                entities_of.setdefault(_hashable(mention, side), []).append(entity)
        if repeats := [
            m for m, entities in entities_of.items() if len({*entities}) < len(entities)
        ]:
            warn(
                f"the {side} has {counted(len(repeats), 'repeated mention')}, the first "
                f"{excerpt(repeats[0])}. Each is kept once."
            )
        plurals = {m: tuple(sorted({*e})) for m, e in entities_of.items() if e[0] != e[-1]}
        entity_of = {m: entities[0] for m, entities in entities_of.items() if m not in plurals}
        groups: dict[tuple[int, ...], int] = {}
        if self._rules.plurals != "drop":
            for mention in sorted(plurals, key=repr):  # Ties must not go by the clusters' order.
                entity_of[mention] = groups.setdefault(
                    plurals[mention], len(clusters) + len(groups)
                )
        elif plurals and self._tells_of_plurals:
            warn(
                f"the {side} has {counted(len(plurals), 'mention')} in several clusters, the first "
                f"{excerpt(next(iter(plurals)))}. Such plurals are left out; "
                f"{argument('plurals')} says how to score them."
            )
        rows = [(spans.setdefault(m, len(spans)), entity) for m, entity in entity_of.items()]
        span, entities = np.array(rows, dtype=np.int64).reshape(-1, 2).T
        whole = Partition(np.zeros_like(span), span, entities, {n: g for g, n in groups.items()})
        return whole.select(whole.is_scored(self._rules))

    def _matched(self, key: Partition, response: Partition, mentions: list[Any]) -> Partition:
        for mention in mentions:
            if not (_are_integers(mention, 3) and 0 <= mention[0] <= mention[2] < mention[1]):
                raise CorefbenchError(
                    f"{argument('match', self._rules.match)} needs each mention as (start, end, "
                    f"head), with start <= head < end, not {excerpt(mention)}."
                )
        table = np.array(mentions, dtype=np.int64).reshape(-1, 3)
        ours, theirs = (
            Extents(
                parts=np.column_stack([np.arange(len(rows)), rows[:, 0], rows[:, 1] - 1]),
                heads=rows[:, [2, 2]],
                grid=Grid(1, table[:0, 0]),
                zeros={},
                dialogue=np.zeros_like(rows[:, 0]),
            )
            for rows in (table[key.span], table[response.span])
        )
        candidates = Candidates.of(ours, theirs, scored=(key.span >= 0, response.span >= 0))
        return replace(response, span=as_key_mentions(candidates.partners(self._rules), key.span))


def score(
    key_clusters: Iterable[Iterable[Any]],
    response_clusters: Iterable[Iterable[Any]],
    *,
    singletons: Singletons | None = None,
    convention: Convention | None = None,
    match: Match | None = None,
    zeros: Zeros | None = None,
    plurals: Plurals | None = None,
) -> Scores:
    """Score one dialogue, by default under the convention `conll`, which keeps singletons.

    A mention is any hashable value, or a list such as `[start, end]`. One that is in several
    clusters is plural. To be matched by `head` or as `partial`, it is `(start, end, head)`.
    Add the results to pool several dialogues, or use a `Scorer`.

    >>> scores = score([["a", "b", "c"]], [["a", "b"], ["c"]])
    >>> scores.metrics["muc"].recall, (scores + scores).dialogues
    (0.5, 2)
    """
    scorer = Scorer(
        singletons=singletons, convention=convention, match=match, zeros=zeros, plurals=plurals
    )
    scorer.update(key_clusters, response_clusters)
    return scorer.compute()


def _listed(clusters: Iterable[Iterable[Any]], side: str) -> list[Iterable[Any]]:
    if isinstance(clusters, Mapping):
        raise CorefbenchError(
            f"the {side} is a mapping. Pass its clusters, each a list of mentions."
        )
    listed: list[Iterable[Any]] = []
    for cluster in map(_plain, clusters):
        if isinstance(cluster, str) or not isinstance(cluster, Iterable):
            raise CorefbenchError(
                f"the {side} must be a list of clusters, each a list of mentions, "
                f"but it holds {excerpt(cluster)}."
            )
        listed.append([*cluster] if isinstance(cluster, Iterator) else cluster)
    return listed


def _refuse_flat(key: Sequence[Any], response: Sequence[Any]) -> None:
    """One cluster of spans could pass for clusters of two numbered mentions each."""
    for side, clusters, others in (("key", key, response), ("response", response, key)):
        if not clusters or not all(map(_is_span, clusters)):
            continue
        fault = f"the {side} looks like one cluster of spans, such as {excerpt(clusters[0])}"
        advice = f"{_SHAPE}; if these are clusters of numbered mentions, make each a set."
        beside_spans = any(isinstance(c, list | tuple) and any(map(_is_span, c)) for c in others)
        is_like_other = all(map(_is_span, others))
        if beside_spans or (is_like_other and isinstance(clusters[0], tuple)):
            raise CorefbenchError(f"{fault}. {advice}")
        if is_like_other and len(clusters) > 1:
            warn(f"{fault}, and is scored as {len(clusters)} clusters. {advice}")
            return


def _is_span(value: Any) -> bool:
    return _are_integers(value := _plain(value), 2) and value[0] <= value[1]


def _are_integers(value: Any, count: int) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) == count
        and all(isinstance(_plain(part), int) for part in value)
    )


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
        f"{excerpt(mention)} in the {side} is not a mention. {_SHAPE}, and add up the results."
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
