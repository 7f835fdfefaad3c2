"""The gold's or the predicted mentions of a whole corpus, as the scoring rules see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from corefbench.arrays import Flags, Ints, pair_keys, renumber
from corefbench.formats import Document
from corefbench.formats.document import mention_table
from corefbench.formats.nodes import NO_HEAD, STRIDE, Nodes, dependencies, word_spans
from corefbench.metrics.matching import Extents, Grid, Zero
from corefbench.metrics.rules import Rules
from corefbench.tasks.coref.heads import heads_from_gold


@dataclass(frozen=True, eq=False)
class Mentions:
    """Arrays with an element for each, since files of millions of mentions are scored."""

    documents: Sequence[Document]
    gold: Sequence[Document]
    """Whose tokens they stand on."""
    rules: Rules
    table: Ints
    """Rows of start, end and entity, as in `Document.mentions`. Each document's come first."""
    bounds: Ints
    """Where each document's rows begin, and the end."""
    groups: Mapping[int, Mapping[int, tuple[int, ...]]]
    """For each document with plurals, the entities that stand for them, with their referents."""
    takes_heads: bool = False
    """Whether a run of words without a head gets one from the gold."""

    @classmethod
    def of(cls, documents: Sequence[Document], gold: Sequence[Document], rules: Rules) -> Self:
        tables, groups = [document.mentions for document in documents], {}
        gold_has_plurals = any(
            d.plurals or (d.splits_are_plurals and d.split_antecedents) for d in gold
        )
        for index, document in enumerate(documents):
            if document.nodes and document.irregular_count:
                others = document.nodes.mentions[_node_rows(document, rules)]
                tables[index] = np.column_stack([word_spans(others), others[:, 2]])
            if document.plurals or document.split_antecedents:
                tables[index], groups[index] = _with_plurals(
                    document,
                    tables[index],
                    rules,
                    splits_are_plurals=document.splits_are_plurals or gold_has_plurals,
                )
        bounds = np.cumsum([0, *map(len, tables)])
        return cls(documents, gold, rules, np.concatenate(tables), bounds, groups)

    @cached_property
    def dialogue(self) -> Ints:
        return np.repeat(np.arange(len(self.documents)), np.diff(self.bounds))

    @cached_property
    def token_offsets(self) -> Ints:
        return np.cumsum([0, *(document.token_count for document in self.gold)])

    @property
    def corpus_spans(self) -> Ints:
        """Rows of start and end, counted over the whole corpus."""
        return self.table[:, :2] + self.token_offsets[self.dialogue, None]

    @cached_property
    def _numbered(self) -> tuple[Ints, dict[int, list[int]]]:
        links = [
            (index, plural, referent)
            for index, groups in self.groups.items()
            for plural, referents in groups.items()
            for referent in referents
        ]
        owner, plural, referent = mention_table(links).T
        dialogues = np.concatenate([self.dialogue, owner, owner])
        numbers = renumber(
            pair_keys(dialogues, np.concatenate([self.table[:, 2], plural, referent]))
        )
        referents: dict[int, list[int]] = {}
        for group, member in numbers[len(self.table) :].reshape(2, -1).T.tolist():
            referents.setdefault(group, []).append(member)
        return numbers[: len(self.table)], referents

    @property
    def entity(self) -> Ints:
        """Numbered over the corpus, in order of appearance."""
        return self._numbered[0]

    @property
    def referents(self) -> Mapping[int, Sequence[int]]:
        """`groups` in those numbers."""
        return self._numbered[1]

    @cached_property
    def is_plural(self) -> Flags:
        return np.isin(self.entity, [*self.referents])

    @cached_property
    def has_nodes(self) -> bool:
        return any(document.nodes for document in self.documents)

    @cached_property
    def has_heads(self) -> bool:
        return any(document.nodes and document.nodes.has_heads for document in self.documents)

    @cached_property
    def irregular_count(self) -> int:
        return sum(document.irregular_count for document in self.documents) if self.has_nodes else 0

    @cached_property
    def extents(self) -> Extents:
        spans = self.corpus_spans
        runs = np.column_stack([spans[:, 0] + 1, spans[:, 1]]) * STRIDE
        heads, is_whole = runs[:, [0, 0]], np.ones(len(runs), dtype=np.bool_)
        pieces, empty, zeros = [], [], {}
        for index, (document, gold) in enumerate(zip(self.documents, self.gold, strict=True)):
            offset, first = int(self.token_offsets[index]) * STRIDE, int(self.bounds[index])
            # A format without empty nodes cannot leave the gold's out of its spans.
            known = nodes.empty if (nodes := document.nodes or gold.nodes) else {}
            empty += [offset + node for node in known] if self.rules.zeros else []
            if nodes := document.nodes:
                chosen = _node_rows(document, self.rules)
                table = nodes.mentions[chosen]
                own = slice(first, first + len(table))
                runs[own] = table[:, :2] + offset
                heads[own] = _heads(table, self.rules) + offset
                if nodes.has_minimal_spans and self.rules.match == "partial":
                    heads[own] = np.where(table[:, 3:] == NO_HEAD, runs[own], heads[own])
                for original, parts in nodes.parts.items():
                    row = first + int(np.searchsorted(chosen, original))
                    is_whole[row] = False
                    pieces += [(row, offset + start, offset + end) for start, end in parts]
            if len(rows := self._headless(index)):
                found = heads_from_gold(gold, self.table[rows], known if self.rules.zeros else {})
                heads[rows] = np.where(found == NO_HEAD, heads[rows], found + offset)
            for row in np.flatnonzero(heads[first : self.bounds[index + 1], 0] % STRIDE).tolist():
                node = known[int(heads[first + row, 0]) - offset]
                zeros[first + row] = Zero((index, node.sentence), dependencies(node))
        whole = np.column_stack([np.arange(len(runs)), runs])[is_whole]
        grid = Grid(STRIDE, np.array(empty, dtype=np.int64))
        return Extents(np.vstack([whole, mention_table(pieces)]), heads, grid, zeros, self.dialogue)

    def _headless(self, index: int) -> Ints:
        """The rows of a document that take their heads from the gold."""
        document, (first, stop) = self.documents[index], self.bounds[index : index + 2]
        rows: Ints = np.arange(first, stop if self.takes_heads else first)
        if document.nodes and len(rows):
            plain = len(document.mentions)
            rows = rows[:plain][document.nodes.mentions[:plain, 3] == NO_HEAD]
        return rows

    @property
    def took_heads(self) -> bool:
        spans = (self.table[self._headless(index)] for index in range(len(self.documents)))
        return self.takes_heads and any((own[:, 1] - own[:, 0] > 1).any() for own in spans)

    @cached_property
    def zeros(self) -> list[int]:
        """The rows whose head is an empty node."""
        documents = [*self.documents, *(self.gold if self.takes_heads else ())]
        has_empty = any(document.nodes and document.nodes.empty for document in documents)
        return [*self.extents.zeros] if has_empty else []

    def word_parts(self, index: int) -> dict[int, list[tuple[int, int]]]:
        """The spans of a document's discontinuous mentions, by their row within the document."""
        document = self.documents[index]
        if not (document.nodes and document.nodes.parts):
            return {}
        chosen = _node_rows(document, self.rules)
        return {
            int(np.searchsorted(chosen, row)): [*map(tuple, word_spans(parts).tolist())]
            for row, parts in document.nodes.parts.items()
        }


def _node_rows(document: Document, rules: Rules) -> Ints:
    """Where empty nodes do not count, a run that differs from another only in them is a repeat."""
    nodes = cast(Nodes, document.nodes)
    rows = np.arange(len(nodes.mentions))
    if rules.zeros or not document.irregular_count:
        return rows
    starts, ends = word_spans(nodes.mentions).T
    head = nodes.mentions[:, 3]
    is_zero = (starts == ends) | ((head != NO_HEAD) & (head % STRIDE != 0))
    kept: Ints = rows[(rows < len(document.mentions)) | is_zero | np.isin(rows, [*nodes.parts])]
    return kept


def _heads(table: Ints, rules: Rules) -> Ints:
    """The first node stands in for a head that is not given."""
    first = table[:, 0]
    if not rules.zeros:
        first_word = -(-first // STRIDE) * STRIDE
        first = np.where(first_word <= table[:, 1], first_word, first)
    return np.where(table[:, 3:] == NO_HEAD, first[:, None], table[:, 3:])


def _with_plurals(
    document: Document, table: Ints, rules: Rules, *, splits_are_plurals: bool
) -> tuple[Ints, dict[int, tuple[int, ...]]]:
    """Add the plural mentions, and make one entity of all that have the same referents.

    Under `drop`, an entity with CorefUD's `SplitAnte` is an ordinary one, as it is to that
    format's scorer, unless the gold is of a format with plurals.
    """
    splits = {
        entity: tuple(sorted(referents))
        for entity, referents in document.split_antecedents.items()
        if rules.plurals != "drop" or (splits_are_plurals and len(referents) > 1)
    }
    plurals = [(start, end, tuple(sorted(entities))) for start, end, entities in document.plurals]
    sets = dict.fromkeys([*splits.values(), *(entities for _, _, entities in plurals)])
    unused = 1 + max([int(table[:, 2].max(initial=0)), *(entities[-1] for entities in sets)])
    numbers = {entities: unused + index for index, entities in enumerate(sets)}
    added = mention_table([(start, end, numbers[entities]) for start, end, entities in plurals])
    table = np.vstack([table, added])
    if splits:
        table[:, 2] = [numbers[splits[e]] if e in splits else e for e in table[:, 2].tolist()]
    return table, {number: entities for entities, number in numbers.items()}
