"""Gives documents their mentions from a table of nodes, which may have gaps and repeats."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from corefbench.arrays import Flags, Ints, first_occurrence, pair_keys
from corefbench.errors import counted, warn
from corefbench.formats.document import Document, deduplicate_mentions
from corefbench.formats.nodes import STRIDE, Nodes, Part, word_spans
from corefbench.schema import EmptyNode


@dataclass(kw_only=True)
class NodeMentions:
    """A file's mentions in the order in which they open. Nodes are numbered in each document."""

    table: Ints
    """Rows as in `Nodes.mentions`."""
    documents: Ints
    place: Callable[[int], str]
    """Says where a row stands."""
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
    splits_are_plurals: bool = False
    has_minimal_spans: bool = False

    def onto(
        self, source: Path | str, documents: Sequence[Document], *, skip_unsupported: bool = False
    ) -> list[Document]:
        """With `skip_unsupported`, only runs of words are kept."""
        spans = word_spans(self.table)
        kept, is_run = np.ones(len(spans), dtype=np.bool_), spans[:, 0] < spans[:, 1]
        if skip_unsupported:
            in_pieces = np.isin(np.arange(len(spans)), [*self.parts])
            kept &= self._leave_out(source, "discontinuous mention", in_pieces)
            kept &= self._leave_out(source, "empty-node mention", ~is_run & ~in_pieces)
        empty = {document: [*nodes] for document, nodes in self.empty.items()}
        self.parts = {
            row: joined
            for row, parts in self.parts.items()
            if len(joined := _joined(parts, empty.get(int(self.documents[row]), []))) > 1
        }
        is_run[[*self.parts]] = False
        splits, skipped, strays = self._splits(), Counter(self.skipped), Counter(self.stray_heads)
        finished = []
        for index, rows in enumerate(self._distinct(source, np.flatnonzero(kept), len(documents))):
            runs, others = _plain_runs(rows, spans, is_run)
            rows = np.concatenate([runs, others])
            parts = {
                place: self.parts[row]
                for place, row in enumerate(others.tolist(), len(runs))
                if row in self.parts
            }
            own = self.empty.get(index, {})
            finished.append(
                replace(
                    documents[index],
                    mentions=np.column_stack([spans[runs], self.table[runs, 2]]),
                    entity_names=self.entity_names,
                    entity_types=self.entity_types and [self.entity_types[row] for row in rows],
                    split_antecedents=_resolved(splits[index]),
                    splits_are_plurals=self.splits_are_plurals,
                    nodes=Nodes(
                        self.table[rows], parts, own, self.has_minimal_spans, strays[index]
                    ),
                    skipped=documents[index].skipped + skipped[index],
                )
            )
        return finished

    def _leave_out(self, source: Path | str, kind: str, unwanted: Flags) -> Flags:
        if rows := np.flatnonzero(unwanted).tolist():
            count = counted(len(rows), kind)
            warn(f"{source}: left out {count}, the first on {self.place(rows[0])}.")
            self.skipped += self.documents[unwanted].tolist()
        return ~unwanted

    def _distinct(self, source: Path | str, rows: Ints, document_count: int) -> list[Ints]:
        """Each document's rows, with each set of nodes once."""
        shapes: dict[tuple[Part, ...], int] = {}
        shape = np.zeros(len(self.table), dtype=np.int64)
        for row, parts in self.parts.items():
            shape[row] = shapes.setdefault(tuple(parts), len(shapes) + 1)
        first, last, entity = self.table[rows, :3].T
        extent = np.unique(pair_keys(last - first, shape[rows]), return_inverse=True)[1]
        distinct = deduplicate_mentions(
            source,
            np.column_stack([first, first + extent, entity, rows]),
            self.documents[rows],
            document_count,
            lambda index: self.place(rows[index]),
        )
        return [table[:, 3] for table in distinct]

    def _splits(self) -> dict[int, dict[int, list[int]]]:
        splits: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for document, entity, antecedent in self.split_antecedents:
            if antecedent != entity:
                splits[document].setdefault(entity, []).append(antecedent)
        return splits


def _resolved(splits: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """Follow each entity's antecedents down to those that have none. A circle has no such."""
    resolved = {}
    for entity in splits:
        seen, waiting = {entity}, [entity]
        for current in waiting:
            waiting += [a for a in dict.fromkeys(splits.get(current, ())) if a not in seen]
            seen.update(splits.get(current, ()))
        if referents := [antecedent for antecedent in waiting if antecedent not in splits]:
            resolved[entity] = referents
    return resolved


def _plain_runs(rows: Ints, spans: Ints, is_run: Flags) -> tuple[Ints, Ints]:
    """Set apart the runs of words, sorted. Of those that differ only in empty nodes, one is."""
    runs = rows[is_run[rows]]
    keys = pair_keys(*spans[runs].T)
    is_first = first_occurrence(keys) == np.arange(len(runs))
    others = np.concatenate([rows[~is_run[rows]], runs[~is_first]])
    return runs[is_first][np.argsort(keys[is_first])], others


def _joined(parts: Sequence[Part], empty: Sequence[int]) -> list[Part]:
    """Join pieces between which no node lies. The `empty` nodes are sorted."""
    joined: list[Part] = []
    for first, last in sorted(parts):
        if joined:
            end = joined[-1][1]
            following = bisect_right(empty, end)
            if first <= min([(end // STRIDE + 1) * STRIDE, *empty[following : following + 1]]):
                joined[-1] = (joined[-1][0], max(end, last))
                continue
        joined.append((first, last))
    return joined
