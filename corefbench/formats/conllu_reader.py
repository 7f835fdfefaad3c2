"""Reads CorefUD CoNLL-U: its words, its empty nodes, and the brackets of `Entity`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Flags, Ints, run_starts
from corefbench.errors import Problems, excerpt
from corefbench.formats import brackets
from corefbench.formats.conllu_rows import Rows
from corefbench.formats.document import Document
from corefbench.formats.format import Reading
from corefbench.formats.node_mentions import NodeMentions
from corefbench.formats.nodes import MAX_EMPTY_RUN, NO_HEAD, STRIDE, EmptyNode, empty_node
from corefbench.formats.outline import Outline, read_comment

_ENTITY = re.compile(rb"entity=([^|\t\n]*)")
_SPLIT = re.compile(rb"split(?:ante)?=([^|\t\n]*)")
_FOREIGN = re.compile(rb"((?:coref|cluster|mention)[\w.]*=|\(e?\d)")
_BRACKET = re.compile(r"\(([^()]+)(\)?)|([^()]+)\)|(.)")
_PIECE = re.compile(r"(.*)\[(\d{1,9})/(\d{1,9})\]")
_FIELD_NAMES = {"id": ("eid", "grp"), "type": ("etype", "entity"), "head": ("head",)}
_ABSENT = 10**9
"""The position of a field that is not declared, and the value of a head that is no number."""


class Reader:
    """Nodes are counted over the file, in its order, until `finish`."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self.problems = Problems(f"{path} is not valid CoNLL-U")
        self.outline = Outline()
        self.table = brackets.CellCodes(self._parse_cell)
        self.heads: list[int] = []
        self.types: list[str] = []
        """Like `heads`, one for each of `table.brackets`."""
        self.layouts = [(0, _ABSENT, _ABSENT)]
        """The positions of id, type and head, as each different `# global.Entity` has them."""
        self.layout = 0
        self.cells: list[Ints] = [np.empty((3, 0), dtype=np.int64)]
        self.words: list[bytes] = []
        self.empty: list[tuple[int, int, bool, int, EmptyNode]] = []
        """Each one's line, the words before it, and what `empty_node` and `Nodes` need."""
        self.splits: list[tuple[int, str, str]] = []
        self.foreign: str | None = None
        self.lines = self.word_count = self.sentence = 0
        self.in_sentence = False

    def feed(self, block: bytes) -> None:
        rows = Rows(block, self.lines, self.problems)
        empty = [*rows.empty_nodes()]
        is_node = rows.is_word.copy()
        is_node[[row for row, *_ in empty]] = True
        words_before = self.word_count + np.concatenate([[0], np.cumsum(rows.is_word)])
        comments = [(n, *said) for n, text in rows.comments() if (said := read_comment(text))]
        starts = self._sentence_starts(rows, [n for n, key, _ in comments if "newdoc" in key])
        layouts = self._follow_outline(rows, comments, starts, words_before)
        self._take_cells(rows, is_node, layouts)

        sentences = [self.sentence, *words_before[starts].tolist()]
        for row, is_first, number, deps in empty:
            word = int(words_before[row])
            sentence = word if is_first else sentences[np.searchsorted(starts, row)]
            node = EmptyNode.of(sentence, deps)
            self.empty.append((int(rows.lines[row]), word, is_first, number, node))
        self.words.append(rows.gather(np.flatnonzero(rows.is_word), 1)[0])
        self.lines += rows.line_count
        self.word_count, self.sentence = int(words_before[-1]), sentences[-1]

    def _sentence_starts(self, rows: Rows, new_documents: list[int]) -> Ints:
        breaks = np.sort(np.concatenate([rows.blank_lines, np.array(new_documents, np.int64)]))
        words = np.flatnonzero(rows.is_word)
        stretch = np.searchsorted(breaks, rows.lines[words])
        starts = run_starts(stretch)
        if len(words):
            starts[0] = stretch[0] > 0 or not self.in_sentence
            self.in_sentence = stretch[-1] == len(breaks)
        else:
            self.in_sentence &= not len(breaks)
        chosen: Ints = words[starts | rows.is_first_word[words]]
        return chosen

    def _follow_outline(
        self, rows: Rows, comments: list[tuple[int, str, str]], starts: Ints, words_before: Ints
    ) -> Ints:
        """Tell the outline of this block. Return the layout that is in force at each row."""
        events = sorted(comments + [(line, "", "") for line in rows.lines[starts].tolist()])
        following = np.searchsorted(rows.lines, [line for line, _, _ in events])
        layouts = np.full(len(rows.lines), self.layout)
        for (line, key, value), row, word in zip(
            events, following.tolist(), words_before[following].tolist(), strict=True
        ):
            if not key:
                self.outline.sentence(line, word)
            elif key == "global.entity":
                self._declare(value.lower().split("-"))
                layouts[row:] = self.layout
            else:
                self.outline.comment(line, word, key, value)
        return layouts

    def _declare(self, fields: list[str]) -> None:
        name, kind, head = (
            next((index for index, field in enumerate(fields) if field in names), _ABSENT)
            for names in _FIELD_NAMES.values()
        )
        layout = (name % _ABSENT, kind, head)
        if layout not in self.layouts:
            self.layouts.append(layout)
        self.layout = self.layouts.index(layout)

    def _take_cells(self, rows: Rows, is_node: Flags, layouts: Ints) -> None:
        marked, cells = rows.attribute(_ENTITY)
        keyed = [b"%d:%s" % pair for pair in zip(layouts[marked].tolist(), cells, strict=True)]
        codes = np.fromiter(map(self.table.__getitem__, keyed), np.int64, len(keyed))
        lines = rows.lines[marked]
        self.table.report_faults(codes, lines, self.problems)
        for line in lines[~is_node[marked]].tolist():
            self.problems.add(f"line {line}: Entity belongs on words, not on their range")
        nodes = self.word_count + len(self.empty) + np.cumsum(is_node)[marked] - 1
        self.cells.append(np.stack([codes, nodes, lines]))
        for row, value in zip(*rows.attribute(_SPLIT), strict=True):
            for pair in value.decode().split(","):
                antecedent, is_pair, entity = pair.partition("<")
                if is_pair:
                    self.splits.append((int(rows.lines[row]), entity, antecedent))
        if not self.table and not self.foreign and len(found := rows.attribute(_FOREIGN)[0]):
            misc = excerpt(rows.field(found[0], 9).decode())
            self.foreign = f"line {rows.lines[found[0]]}: {misc}"

    def _parse_cell(self, keyed: str) -> list[brackets.Bracket]:
        """Read a cell that is prefixed with its layout."""
        layout, _, cell = keyed.partition(":")
        name_at, type_at, head_at = self.layouts[int(layout)]
        found, heads, types = [], [], []
        for opened, shut, closed, _ in _BRACKET.findall(cell) or [("", "", "", "")]:
            fields = (opened or closed).split("-")
            count = len(fields)
            if not (name := fields[name_at if name_at < count else 0]):
                raise ValueError(f"Entity={excerpt(cell)} is not brackets such as (e1), (e1 or e1)")
            kind = brackets.CLOSE if closed else brackets.SINGLE if shut else brackets.OPEN
            found.append((kind, name))
            head = fields[head_at] if head_at < count else ""
            heads.append((int(head[:9]) if head.isdecimal() else 0) or (_ABSENT if head else 0))
            types.append(fields[type_at] if type_at < count and type_at != name_at else "")
        self.heads += heads
        self.types += types
        return found

    def finish(self) -> list[Document]:
        if self.foreign and not self.table and self.reading.role != "corpus":
            self.problems.add(
                f"{self.foreign} looks like coreference, but no word has CorefUD's `Entity` "
                "attribute, which is what is read. Convert the file to CorefUD 1.0 or later."
            )
        if len(self.empty) and not self.outline.drafts:
            self.outline.draft(1, 0)
        numbers, empty = self._number_nodes()
        self.problems.raise_if_any()
        codes, nodes, lines = np.concatenate(self.cells, axis=1)
        cells = brackets.Cells(codes, self._documents_at(lines), nodes, lines)
        skip = self.reading.skip_unsupported
        paired = brackets.pair_brackets(self.path, self.table, cells, skip_unbalanced=skip)
        mentions = self._mentions(paired, numbers)
        mentions.empty = empty
        self.problems.raise_if_any()
        documents = self.outline.documents(self._words_by_document(), self.word_count)
        return mentions.onto(self.path, documents, skip_unsupported=skip)

    def _documents_at(self, lines: Ints | list[int]) -> Ints:
        firsts = [draft.line for draft in self.outline.drafts]
        return np.maximum(np.searchsorted(firsts, lines, side="right") - 1, 0)

    def _words_by_document(self) -> list[bytes]:
        words = b"".join(self.words)
        ends = np.flatnonzero(np.frombuffer(b"\n" + words, dtype=np.uint8) == ord("\n"))
        bounds = ends[[*(draft.first_word for draft in self.outline.drafts), self.word_count]]
        return [words[start:stop] for start, stop in pairwise(bounds.tolist())]

    def _number_nodes(self) -> tuple[Ints, dict[int, dict[int, EmptyNode]]]:
        """Give each node of the file its number in its document, and list the empty ones."""
        firsts = [draft.first_word for draft in self.outline.drafts]
        offsets = np.repeat(firsts, np.diff([*firsts, self.word_count])).astype(np.int64)
        words = (np.arange(self.word_count) - offsets + 1) * STRIDE
        empty: dict[int, dict[int, EmptyNode]] = defaultdict(dict)
        owners = self._documents_at([line for line, *_ in self.empty]).tolist()
        numbers = []
        for owner, (line, word, is_first, number, node) in zip(owners, self.empty, strict=True):
            numbers.append(empty_node(word - firsts[owner], number, starts_sentence=is_first))
            if not 0 < number <= MAX_EMPTY_RUN or numbers[-1] <= next(reversed(empty[owner]), -1):
                self.problems.add(
                    f"line {line}: the empty nodes after a word must be numbered in order, from "
                    f".1 to at most .{MAX_EMPTY_RUN}"
                )
            empty[owner][numbers[-1]] = node._replace(sentence=node.sentence - firsts[owner])
        places = np.array([word for _, word, *_ in self.empty], dtype=np.int64)
        return np.insert(words, places, numbers), empty

    def _mentions(self, paired: brackets.Paired, numbers: Ints) -> NodeMentions:
        first, stop, entity = paired.mentions.T.copy()
        head = np.array(self.heads, dtype=np.int64)[paired.brackets]
        head_node = np.where((head > 0) & (head <= stop - first), first + head - 1, NO_HEAD)
        whole = np.ones(len(first), dtype=np.bool_)
        named, parts = self.table.entity_numbers, {}
        for name, rows in self._discontinuous(paired):
            runs = paired.mentions[rows, :2].tolist()
            nodes = sorted({node for run in runs for node in range(*run)})
            row, head[rows[0]] = rows[0], head[rows[-1]] or head[rows[0]]
            head_node[row] = nodes[head[row] - 1] if 0 < head[row] <= len(nodes) else NO_HEAD
            stop[row], entity[row] = nodes[-1] + 1, named.setdefault(name, len(named))
            parts[row] = [(int(numbers[start]), int(numbers[end - 1])) for start, end in runs]
            whole[rows[1:]] = False
        heads = np.where(head_node == NO_HEAD, NO_HEAD, numbers[head_node])
        place = (np.cumsum(whole) - 1).tolist()
        owners = self._documents_at([line for line, _, _ in self.splits]).tolist()
        wants_types = self.reading.role == "corpus"
        return NodeMentions(
            table=np.column_stack([numbers[first], numbers[stop - 1], entity, heads, heads])[whole],
            documents=paired.documents[whole],
            lines=paired.lines[whole],
            entity_names=[*named],
            entity_types=[self.types[b] for b in paired.brackets[whole]] if wants_types else (),
            parts={place[row]: runs for row, runs in parts.items()},
            empty={},
            split_antecedents=[
                (owner, named[plural], named[antecedent])
                for owner, (_, plural, antecedent) in zip(owners, self.splits, strict=True)
                if plural in named and antecedent in named
            ],
            stray_heads=paired.documents[whole & (head > 0) & (heads == NO_HEAD)].tolist(),
            skipped=[*paired.unbalanced],
        )

    def _discontinuous(self, paired: brackets.Paired) -> Iterator[tuple[str, list[int]]]:
        """Yield the entity and the rows of each mention in pieces: `e1[1/2]`, then `e1[2/2]`."""
        pieces = {
            number: (found[1], int(found[2]), int(found[3]))
            for name, number in self.table.entity_numbers.items()
            if name.endswith("]") and (found := _PIECE.fullmatch(name))
        }
        waiting: dict[tuple[int, str, int, int], list[list[int]]] = defaultdict(list)
        for row in np.flatnonzero(np.isin(paired.mentions[:, 2], [*pieces])).tolist():
            name, place, count = pieces[int(paired.mentions[row, 2])]
            document = int(paired.documents[row])
            earlier = waiting[document, name, place, count]
            rows = [*(earlier.pop(0) if earlier else ()), row]
            if place == count == len(rows):
                yield name, rows
            else:
                waiting[document, name, place + 1, count].append(rows)
        for (_, name, _, count), incomplete in waiting.items():
            for rows in incomplete:
                if not self.reading.skip_unsupported:
                    self.problems.add(
                        f"line {paired.lines[rows[0]]}: a discontinuous mention of "
                        f"{excerpt(name)} has {len(rows)} of its {count} pieces"
                    )
                yield name, rows
