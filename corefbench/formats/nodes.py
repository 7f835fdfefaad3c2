"""Mentions as sets of nodes with heads, which is more than a span of words can say.

A node is a word or an empty node. Its number tells its place, and is the same in every file over
the same words, whatever empty nodes each has.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from msgspec import Struct

from corefbench.arrays import Ints
from corefbench.schema import MAX_EMPTY_RUN, EmptyNode

STRIDE = 2 * (MAX_EMPTY_RUN + 1)
"""Word `w` is node `(w + 1) * STRIDE`. The numbers in between are those of empty nodes."""
NO_HEAD = -1

Part: TypeAlias = tuple[int, int]
"""The first and the last node of a run."""
_Words = TypeVar("_Words", int, Ints)


class Nodes(Struct, frozen=True, eq=False):
    """All the mentions of one document."""

    mentions: Ints
    """Rows of first node, last node, entity, and the first and last node of the head.

    Those of `Document.mentions` come first, in its order. The rest are no plain runs of words.
    """
    parts: Mapping[int, Sequence[Part]]
    """Of each row that is discontinuous."""
    empty: Mapping[int, EmptyNode]
    """In order. Their tokens count over the document."""
    has_minimal_spans: bool = False
    """Whether its heads are CoNLL-UA's `Min`, for which no first node stands in."""
    stray_heads: int = 0
    """How many heads were ignored, since they are no part of their mention."""

    @property
    def has_heads(self) -> bool:
        return bool((self.mentions[:, 3] != NO_HEAD).any())


def word_node(word: _Words) -> _Words:
    return (word + 1) * STRIDE


def empty_node(node: EmptyNode) -> int:
    """A `0.1` differs from the node that ends the sentence before."""
    return node.position * STRIDE + (node.position == node.sentence) * (STRIDE // 2) + node.number


def dependencies(node: EmptyNode) -> frozenset[tuple[str, str]]:
    """Each of its parents, with the relation."""
    pairs = (pair.partition(":") for pair in node.dependencies.split("|") if pair != "_")
    return frozenset((parent, relation) for parent, _, relation in pairs)


def word_spans(runs: Ints | Sequence[Part]) -> Ints:
    """Turn rows that begin with a first and a last node into the words `[start, end)`."""
    spans: Ints = (np.asarray(runs)[:, :2] - np.array([1, 0])) // STRIDE
    return spans
