"""Pairs response mentions with key mentions, as the CorefUD scorer does, and counts MOR."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from corefbench.arrays import Flags, Floats, Ints, pair_keys, ranges
from corefbench.metrics.assignment import best_matching
from corefbench.metrics.overlap import Column
from corefbench.metrics.rules import Rules
from corefbench.metrics.scores import Counts
from corefbench.metrics.ties import ordered_matching

UNPAIRED = -1


class Zero(NamedTuple):
    sentence: Hashable
    dependencies: Set[tuple[str, str]]
    """Of its head: each parent with the relation."""


class Grid(NamedTuple):
    """The nodes that exist: a word at every multiple of `stride`, and the `empty` nodes, sorted."""

    stride: int
    empty: Ints

    def between(self, first: Ints, last: Ints) -> Ints:
        """How many there are from each first node to each last one."""
        words = last // self.stride - (first - 1) // self.stride
        empty = np.searchsorted(self.empty, last, side="right") - np.searchsorted(self.empty, first)
        counts: Ints = np.maximum(words + empty, 0)
        return counts


@dataclass(frozen=True)
class Extents:
    """One side's mentions as sets of nodes, which are numbered in order over all dialogues."""

    parts: Ints
    """Rows of a mention, and the first and last node of one of its runs."""
    heads: Ints
    """For each mention, the first and last node of its head. Only a minimal span has several."""
    grid: Grid
    zeros: Mapping[int, Zero]
    dialogue: Ints

    @cached_property
    def sizes(self) -> Ints:
        mention, first, last = self.parts.T
        sizes = np.bincount(mention, self.grid.between(first, last), len(self.heads))
        return sizes.astype(np.int64)

    def in_order(self, among: Flags) -> tuple[Ints, Ints]:
        """Sort some by first node, last node and size. Return their places, and the dialogues."""
        mention, first, last = self.parts.T
        start, end = np.full(len(self.heads), last.max(initial=0)), np.zeros_like(self.sizes)
        np.minimum.at(start, mention, first)
        np.maximum.at(end, mention, last)
        order = np.flatnonzero(among)[np.lexsort((self.sizes[among], end[among], start[among]))]
        places = np.zeros_like(start)
        places[order] = np.arange(len(order))
        return places, self.dialogue[order]


@dataclass(frozen=True)
class Candidates:
    """Each key mention and response mention that have a node in common."""

    key: Extents
    response: Extents
    scored: tuple[Flags, Flags]
    """Each side's mentions that take part."""
    in_key: Ints
    in_response: Ints
    shared: Ints
    shared_head: Ints
    """How many nodes of the key mention's head they share."""

    @classmethod
    def of(cls, key: Extents, response: Extents, *, scored: tuple[Flags, Flags]) -> Self:
        ours, theirs = (
            side.parts[kept[side.parts[:, 0]]]
            for side, kept in zip((key, response), scored, strict=True)
        )
        early, late = _starts_within(ours, theirs, 0), _starts_within(theirs, ours, 1)
        ours, theirs = ours[np.append(early[0], late[1])], theirs[np.append(early[1], late[0])]
        first, last = np.maximum(ours[:, 1], theirs[:, 1]), np.minimum(ours[:, 2], theirs[:, 2])
        both = Grid(key.grid.stride, np.intersect1d(key.grid.empty, response.grid.empty, True))
        head_first, head_last = key.heads[ours[:, 0]].T
        in_head = both.between(np.maximum(first, head_first), np.minimum(last, head_last))
        _, one, pair = np.unique(
            pair_keys(ours[:, 0], theirs[:, 0]), return_index=True, return_inverse=True
        )
        shared, shared_head = (
            np.bincount(pair, nodes).astype(np.int64)
            for nodes in (both.between(first, last), in_head)
        )
        real = shared > 0
        in_key, in_response = ours[one[real], 0], theirs[one[real], 0]
        return cls(key, response, scored, in_key, in_response, shared[real], shared_head[real])

    @cached_property
    def is_inside(self) -> Flags:
        inside: Flags = self.shared == self.response.sizes[self.in_response]
        return inside

    @cached_property
    def is_identical(self) -> Flags:
        identical: Flags = self.is_inside & (self.shared == self.key.sizes[self.in_key])
        return identical

    def partners(self, rules: Rules) -> Ints:
        """For each response mention, its key mention or UNPAIRED. Each stage pairs what is left."""
        partner = np.full(len(self.response.heads), UNPAIRED)
        sides, left = (self.key, self.response), [scored.copy() for scored in self.scored]

        def pair(in_key: Ints, in_response: Ints) -> None:
            partner[in_response] = in_key
            left[0][in_key] = left[1][in_response] = False

        if rules.zeros == "dependency":
            zeros = [
                own & np.isin(np.arange(len(own)), [*side.zeros])
                for side, own in zip(sides, left, strict=True)
            ]
            pair(*self._heaviest(*_zero_candidates(self.key, self.response), among=zeros))
        heads = self.key.heads[self.in_key]
        if rules.match == "head":
            allowed = (heads == self.response.heads[self.in_response]).all(axis=1)
            identical = self.is_identical & allowed
        else:
            allowed = self.is_inside & (self.shared_head == self.key.grid.between(*heads.T))
            identical = self.is_identical
        identical = identical & left[0][self.in_key] & left[1][self.in_response]
        pair(self.in_key[identical], self.in_response[identical])
        if rules.match != "exact":
            in_key, in_response = self.in_key[allowed], self.in_response[allowed]
            weights = self.shared[allowed] / self.key.sizes[in_key]
            pair(*self._heaviest(in_key, in_response, weights, among=left))
        return partner

    def _heaviest(
        self, in_key: Ints, in_response: Ints, weights: Floats, *, among: Sequence[Flags]
    ) -> tuple[Ints, Ints]:
        """Choose the heaviest pairs of the mentions that `among` marks on each side."""
        real = among[0][in_key] & among[1][in_response]
        in_key, in_response, weights = in_key[real], in_response[real], weights[real]
        (rows, row_dialogues), (columns, column_dialogues) = (
            self.key.in_order(among[0]),
            self.response.in_order(among[1]),
        )
        chosen = ordered_matching(
            rows[in_key], columns[in_response], weights, row_dialogues, column_dialogues
        )
        return in_key[chosen], in_response[chosen]

    def most_shared(self) -> Flags:
        """Pair mentions for the most nodes in common. Identical ones can do no better apart."""
        chosen = self.is_identical.copy()
        taken = np.isin(self.in_key, self.in_key[chosen])
        rest = ~(taken | np.isin(self.in_response, self.in_response[chosen]))
        weights = self.shared[rest].astype(np.float64)
        chosen[rest] = best_matching(self.in_key[rest], self.in_response[rest], weights)
        return chosen


def as_key_mentions(partners: Ints, key_spans: Ints) -> Ints:
    """Name each paired response mention as its key mention is named, and the others anew."""
    spans: Ints = key_spans.max(initial=0) + 1 + np.arange(len(partners))
    paired = partners != UNPAIRED
    spans[paired] = key_spans[partners[paired]]
    return spans


def mor(candidates: Candidates, key: Column, response: Column) -> Counts:
    """Count the nodes that mentions share, whatever their entities (CRAC 2022)."""
    chosen = candidates.most_shared()
    found = np.bincount(candidates.in_key[chosen], candidates.shared[chosen], len(key.dialogue))
    return Counts.of(
        key.total(found),
        gold=key.total(candidates.key.sizes * candidates.scored[0]),
        predicted=response.total(candidates.response.sizes * candidates.scored[1]),
    )


def _starts_within(outer: Ints, inner: Ints, margin: int) -> tuple[Ints, Ints]:
    """Pair the parts of which the inner starts in the outer, from `margin` past its first node."""
    order = np.argsort(inner[:, 1], kind="stable")
    starts = inner[order, 1]
    low = np.searchsorted(starts, outer[:, 1] + margin)
    counts = np.searchsorted(starts, outer[:, 2], side="right") - low
    return np.repeat(np.arange(len(outer)), counts), order[ranges(low, counts)]


def _zero_candidates(key: Extents, response: Extents) -> tuple[Ints, Ints, Floats]:
    """Weigh the zeros of one sentence that share a parent: their dependencies, then parents."""
    by_parent = defaultdict(list)
    for mention, zero in response.zeros.items():
        for parent in _parents(zero):
            by_parent[zero.sentence, parent].append(mention)
    weights = {}
    for mention, zero in key.zeros.items():
        for parent in sorted(_parents(zero)):
            for other in by_parent[zero.sentence, parent]:
                rival = response.zeros[other]
                labelled = _dice(zero.dependencies, rival.dependencies)
                weights[mention, other] = 10 * labelled + _dice(_parents(zero), _parents(rival))
    in_key, in_response = np.array([*weights], dtype=np.int64).reshape(-1, 2).T
    return in_key, in_response, np.array([*weights.values()])


def _parents(zero: Zero) -> Set[str]:
    return {parent for parent, _ in zero.dependencies}


def _dice(one: Set[object], other: Set[object]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))
