"""Gives documents the mentions that a CoNLL-U or CoNLL-UA file marks on its nodes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from corefbench.arrays import Flags, Ints, first_occurrence, pair_keys
from corefbench.errors import counted, warn
from corefbench.formats.document import Document, deduplicate_mentions
from corefbench.formats.nodes import STRIDE, EmptyNode, Nodes, Part, word_spans


@dataclass(kw_only=True)
class NodeMentions:
    """A file's mentions in the order in which they open. Nodes are numbered in each document."""

    table: Ints
    """Rows as in `Nodes.mentions`."""
    documents: Ints
    lines: Ints
    entity_names: Sequence[str]
    parts: Mapping[int, Sequence[Part]]
    """Of each row that the file gives in pieces."""
    empty: Mapping[int, Mapping[int, EmptyNode]]
    """For each document."""
    entity_types: Sequence[str] = ()
    """For each row, if they were asked for."""
    split_antecedents: Iterable[tuple[int, int, int]] = ()
    """A document, an entity, and one of the entities that it is made of."""
    stray_heads: Sequence[int] = ()
    """The document of each."""
    skipped: list[int] = field(default_factory=list)
    """Likewise."""
    has_minimal_spans: bool = False

    def onto(
        self, path: Path, documents: Sequence[Document], *, skip_unsupported: bool
    ) -> list[Document]:
        """With `skip_unsupported`, only runs of words are kept."""
        spans = word_spans(self.table)
        in_pieces = np.zeros(len(spans), dtype=np.bool_)
        in_pieces[[*self.parts]] = True
        kept = np.ones(len(spans), dtype=np.bool_)
        if skip_unsupported:
            kept &= self._leave_out(path, "discontinuous mention", in_pieces)
            wordless = (spans[:, 0] == spans[:, 1]) & ~in_pieces
            kept &= self._leave_out(path, "empty-node mention", wordless)
        self.parts = {
            row: joined
            for row, parts in self.parts.items()
            if len(joined := _joined(parts, self.empty.get(int(self.documents[row]), {}))) > 1
        }
        is_run = spans[:, 0] < spans[:, 1]
        is_run[[*self.parts]] = False
        splits = self._splits()
        skipped, strays = (
            np.bincount(np.array(owners, dtype=np.int64), minlength=len(documents)).tolist()
            for owners in (self.skipped, self.stray_heads)
        )
        finished = []
        for index, rows in enumerate(self._distinct(path, np.flatnonzero(kept), len(documents))):
            runs, others = _plain_runs(rows, spans, is_run)
            rows = np.concatenate([runs, others])
            parts = {
                place: self.parts[row]
                for place, row in enumerate(others.tolist(), len(runs))
                if row in self.parts
            }
            empty = self.empty.get(index, {})
            finished.append(
                replace(
                    documents[index],
                    mentions=np.column_stack([spans[runs], self.table[runs, 2]]),
                    entity_names=self.entity_names,
                    entity_types=[self.entity_types[row] for row in runs if self.entity_types],
                    split_antecedents=splits.get(index, {}),
                    nodes=Nodes(
                        self.table[rows], parts, empty, self.has_minimal_spans, strays[index]
                    ),
                    skipped=skipped[index],
                )
            )
        return finished

    def _leave_out(self, path: Path, kind: str, unwanted: Flags) -> Flags:
        if unwanted.any():
            lines = self.lines[unwanted]
            warn(f"{path}: left out {counted(len(lines), kind)}, the first on line {lines[0]}.")
            self.skipped += self.documents[unwanted].tolist()
        return ~unwanted

    def _distinct(self, path: Path, rows: Ints, document_count: int) -> list[Ints]:
        """Each document's rows, with each set of nodes once."""
        shapes: dict[tuple[Part, ...], int] = {}
        shape = np.zeros(len(self.table), dtype=np.int64)
        for row, parts in self.parts.items():
            shape[row] = shapes.setdefault(tuple(parts), len(shapes) + 1)
        first, last, entity = self.table[rows, :3].T
        extent = np.unique(pair_keys(last - first, shape[rows]), return_inverse=True)[1]
        distinct = deduplicate_mentions(
            path,
            np.column_stack([first, first + extent, entity, rows]),
            self.documents[rows],
            document_count,
            lambda index: f"line {self.lines[rows[index]]}",
        )
        return [table[:, 3] for table in distinct]

    def _splits(self) -> dict[int, dict[int, list[int]]]:
        splits: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for document, entity, antecedent in self.split_antecedents:
            splits[document].setdefault(entity, []).append(antecedent)
        return splits


def _plain_runs(rows: Ints, spans: Ints, is_run: Flags) -> tuple[Ints, Ints]:
    """Set apart the runs of words, sorted. Of those that differ only in empty nodes, one is."""
    runs = rows[is_run[rows]]
    keys = pair_keys(*spans[runs].T)
    is_first = first_occurrence(keys) == np.arange(len(runs))
    others = np.concatenate([rows[~is_run[rows]], runs[~is_first]])
    return runs[is_first][np.argsort(keys[is_first])], others


def _joined(parts: Sequence[Part], empty: Iterable[int]) -> list[Part]:
    """Join pieces between which no node lies."""
    nodes = sorted(empty)
    joined: list[Part] = []
    for first, last in sorted(parts):
        if joined:
            end = joined[-1][1]
            following = nodes[bisect_right(nodes, end) :][:1]
            if first <= min([(end // STRIDE + 1) * STRIDE, *following]):
                joined[-1] = (joined[-1][0], max(end, last))
                continue
        joined.append((first, last))
    return joined
