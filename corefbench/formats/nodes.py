"""Mentions as sets of nodes with heads, which is more than a span of words can say.

A node is a word or an empty node. Its number tells its place, and is the same in every file over
the same words, whatever empty nodes each has.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from corefbench.arrays import Ints

STRIDE = 1024
"""Word `w` is node `(w + 1) * STRIDE`. The numbers in between are those of empty nodes."""
MAX_EMPTY_RUN = STRIDE // 2 - 1
NO_HEAD = -1

Part: TypeAlias = tuple[int, int]
"""The first and the last node of a run."""


class EmptyNode(NamedTuple):
    sentence: int
    """The first word of its sentence."""
    dependencies: frozenset[tuple[str, str]]
    """Its parents in that sentence, each with the relation."""

    @classmethod
    def of(cls, sentence: int, deps: str) -> "EmptyNode":
        """Read a DEPS column, such as `3:nsubj|5:obl:to`."""
        pairs = (dependency.partition(":") for dependency in deps.split("|") if dependency != "_")
        return cls(sentence, frozenset((parent, relation) for parent, _, relation in pairs))


class Nodes(Struct, frozen=True, eq=False):
    """All the mentions of one document."""

    mentions: Ints
    """Rows of first node, last node, entity, and the first and last node of the head.

    Those of `Document.mentions` come first, in its order. The rest are no plain runs of words.
    """
    parts: Mapping[int, Sequence[Part]]
    """Of each row that is discontinuous."""
    empty: Mapping[int, EmptyNode]
    has_minimal_spans: bool = False
    """Whether its heads are CoNLL-UA's `Min`, for which no first node stands in."""
    stray_heads: int = 0
    """How many heads were ignored, since they are no part of their mention."""

    @property
    def has_heads(self) -> bool:
        return bool((self.mentions[:, 3] != NO_HEAD).any())


def word_node(word: int) -> int:
    return (word + 1) * STRIDE


def empty_node(words_before: int, number: int, *, starts_sentence: bool) -> int:
    """`number` is the 2 of `5.2`. A `0.1` differs from the node that ends the sentence before."""
    return words_before * STRIDE + starts_sentence * (STRIDE // 2) + number


def word_spans(runs: Ints) -> Ints:
    """Turn rows that begin with a first and a last node into the words `[start, end)`."""
    spans: Ints = (runs[:, :2] - np.array([1, 0])) // STRIDE
    return spans
