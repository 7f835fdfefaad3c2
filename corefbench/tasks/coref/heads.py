"""Finds heads for predicted mentions that have none, from what the gold has."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corefbench.arrays import Ints
from corefbench.formats import Document
from corefbench.formats.nodes import NO_HEAD, STRIDE, Nodes, empty_node, word_node
from corefbench.schema import EmptyNode


def heads_from_gold(gold: Document, spans: Ints, empty: Mapping[int, EmptyNode]) -> Ints:
    """Return the first and last node of the head of each span of words, or NO_HEAD twice.

    It is the span's highest node in the gold's trees. Where there are none, it is the head of the
    gold mention on the same words. The `empty` nodes within a span belong to it.
    """
    known = {}
    if gold.nodes:
        rows = zip(gold.mentions.tolist(), gold.nodes.mentions[:, 3:].tolist(), strict=False)
        known = {(a, b): h for (a, b, _), h in rows if h[0] % STRIDE == 0 or h[0] in empty}
    trees, heads = _Trees(gold, empty), []
    for start, end in spans[:, :2].tolist():
        head = trees.head(start, end)
        heads.append(known.get((start, end), [NO_HEAD] * 2) if head is None else [head, head])
    return np.array(heads, dtype=np.int64).reshape(-1, 2)


def with_heads(predicted: Document, gold: Document, empty: Mapping[int, EmptyNode]) -> Nodes:
    """Return the plain mentions, each with its own head if that is a word, or else the gold's."""
    mentions = predicted.mentions
    heads = heads_from_gold(gold, mentions, empty)
    if predicted.nodes:
        own = predicted.nodes.mentions[: len(mentions), 3:]
        heads = np.where(own % STRIDE == 0, own, heads)
    runs = word_node(mentions[:, :2] - np.array([0, 1]))
    table = np.column_stack([runs, mentions[:, 2], heads])
    return Nodes(table, {}, empty)


class _Parents(NamedTuple):
    """Of one node. `basic` is None for an empty node, and for a word that is not parsed."""

    basic: int | None
    enhanced: list[int]


class _Trees:
    """The choices among several candidates are those of udapi's `corefud.MoveHead`."""

    def __init__(self, gold: Document, empty: Mapping[int, EmptyNode]) -> None:
        self._cells = gold.dependencies.decode().split("\n")[:-1]
        self._starts = gold.sentence_starts
        self._empty, self._numbers = empty, [*empty]

    def head(self, start: int, end: int) -> int | None:
        """None where the words are not parsed."""
        if not self._cells or start >= end:
            return None
        first, last = word_node(start), word_node(end - 1)
        empty = self._numbers[bisect_left(self._numbers, first) : bisect_right(self._numbers, last)]
        inside = {n: self._parents(n) for n in sorted([*range(first, last + 1, STRIDE), *empty])}
        if any(inside[node].basic is None for node in range(first, last + 1, STRIDE)):
            return None
        tops = [node for node, parents in inside.items() if parents.basic not in inside]
        if len(tops) > 1:
            outside = {n: [p not in inside for p in inside[n].enhanced] for n in tops}
            tops = [n for n in tops if all(outside[n])] or [n for n in tops if any(outside[n])]
        if len(tops) > 1 and (above := self._above_all(tops)) in tops:
            return above
        return tops[0] if tops else first

    def _above_all(self, nodes: Sequence[int]) -> int | None:
        """Their lowest common ancestor. An empty node stands with its first parent that is none."""
        words = []
        for node in nodes:
            candidates = self._parents(node).enhanced if node in self._empty else [node]
            words += [word for word in candidates if word not in self._empty][:1]
        first, *others = [[*self._ancestors(word)] for word in words] or [[]]
        return next((node for node in first if all(node in path for path in others)), None)

    def _ancestors(self, node: int | None) -> Iterator[int]:
        """From the node itself upwards. A circle ends where it closes."""
        seen = set()
        while node and node % STRIDE == 0 and 0 < node // STRIDE <= len(self._cells):
            if node in seen:
                return
            seen.add(node)
            yield node
            node = self._parents(node).basic

    def _parents(self, node: int) -> _Parents:
        if empty := self._empty.get(node):
            basic, enhanced, sentence = "_", empty.dependencies, empty.sentence
        else:
            word = node // STRIDE - 1
            basic, *_, enhanced = self._cells[word].split("\t")
            sentence = self._starts[bisect_right(self._starts, word) - 1]
        ids = [basic] if enhanced == "_" else [d.partition(":")[0] for d in enhanced.split("|")]
        parents = [parent for name in ids if (parent := _node(name, sentence)) is not None]
        return _Parents(_node(basic, sentence), parents)


def _node(name: str, sentence: int) -> int | None:
    """Read an id such as `5` or `5.1`. The root, `0`, is NO_HEAD, which is in no mention."""
    word, _, number = name.partition(".")
    if not (word + number).isdecimal() or not word or len(name) > 9:
        return None
    if number:
        return empty_node(EmptyNode(sentence + int(word), int(number), sentence))
    return word_node(sentence + int(word) - 1) if int(word) else NO_HEAD
