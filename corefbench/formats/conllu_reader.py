"""Reads CorefUD CoNLL-U: its words, its empty nodes, and the brackets of `Entity`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from corefbench.arrays import Flags, Ints, run_starts
from corefbench.errors import Problems, excerpt
from corefbench.formats import brackets
from corefbench.formats.conllu_rows import Rows
from corefbench.formats.document import Document
from corefbench.formats.entity_attribute import EntityValues, Layout
from corefbench.formats.format import ReadOptions
from corefbench.formats.node_mentions import NodeMentions
from corefbench.formats.nodes import MAX_EMPTY_RUN, NO_HEAD, STRIDE, EmptyNode, empty_node
from corefbench.formats.outline import Outline, read_comment

_ENTITY = re.compile(rb"entity=[^|\t\n]*")
_SPLIT = re.compile(rb"split(?:ante)?=[^|\t\n]*")
_FOREIGN = re.compile(rb"(?:coref|cluster|mention)[\w.]*=|\(e?\d")
_PIECE = re.compile(r"(.*)\[(\d{1,9})/(\d{1,9})\]")
_NO_NUMBER = 10**9
"""Stands for a head that is no positive number, and so lies outside any mention."""


class Reader:
    """Nodes are counted over the file, in its order, until `finish`."""

    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self.path, self.reading = path, reading
        self.problems = Problems(f"{path} is not valid CoNLL-U")
        self.outline = Outline()
        self.layout = Layout()
        self.entities: dict[bytes, int] = defaultdict(count().__next__)
        self.brackets: list[Ints] = [np.empty((5, 0), dtype=np.int64)]
        """Rows of kinds, entities, nodes, lines and heads."""
        self.types: list[bytes] = []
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
        layouts = np.tile(self.layout, (len(rows.lines), 1))
        for (line, key, value), row, word in zip(
            events, following.tolist(), words_before[following].tolist(), strict=True
        ):
            if not key:
                self.outline.sentence(line, word)
            elif key == "global.entity" and Layout.of(value) != self.layout:
                self.layout = layouts[row:] = Layout.of(value)
            else:
                self.outline.comment(line, word, key, value)
        return layouts

    def _take_cells(self, rows: Rows, is_node: Flags, layouts: Ints) -> None:
        marked, cells = rows.attribute(_ENTITY)
        values, lines = EntityValues(cells, layouts[marked]), rows.lines[marked]
        for index in values.faulty:
            self.problems.add(
                f"line {lines[index]}: Entity={excerpt(cells[index].decode())} is not brackets "
                "such as (e1), (e1 or e1)"
            )
        for line in lines[np.bincount(values.value, None, len(lines)) > 2 * brackets.MAX_NESTING]:
            self.problems.add(f"line {line}: Entity has over {2 * brackets.MAX_NESTING:,} brackets")
        for line in lines[~is_node[marked]].tolist():
            self.problems.add(f"line {line}: Entity belongs on words, not on their range")
        nodes = self.word_count + len(self.empty) + np.cumsum(is_node)[marked] - 1
        entities = np.fromiter(map(self.entities.__getitem__, values.names()), np.int64)
        heads = np.fromiter(map(_head_number, values.heads()), np.int64)
        self.brackets.append(
            np.stack([values.kind, entities, nodes[values.value], lines[values.value], heads])
        )
        self.types += values.types() if self.reading.role == "corpus" else []
        for row, value in zip(*rows.attribute(_SPLIT), strict=True):
            for pair in value.decode().split(","):
                antecedent, is_pair, entity = pair.partition("<")
                if is_pair:
                    self.splits.append((int(rows.lines[row]), entity, antecedent))
        if not self.entities and not self.foreign and len(found := rows.attribute(_FOREIGN)[0]):
            misc = excerpt(rows.field(found[0], 9).decode())
            self.foreign = f"line {rows.lines[found[0]]}: {misc}"

    def finish(self) -> list[Document]:
        if self.foreign and not self.entities and self.reading.role != "corpus":
            self.problems.add(
                f"{self.foreign} looks like coreference, but no word has CorefUD's `Entity` "
                "attribute, which is what is read. Convert the file to CorefUD 1.0 or later."
            )
        if len(self.empty) and not self.outline.drafts:
            self.outline.draft(1, 0)
        numbers, empty = self._number_nodes()
        self.problems.raise_if_any()
        kinds, entities, nodes, lines, heads = np.concatenate(self.brackets, axis=1)
        found = brackets.Brackets(kinds, entities, self._documents_at(lines), nodes, lines)
        named = {name.decode(): number for name, number in self.entities.items()}
        skip = self.reading.skip_unsupported
        paired = brackets.join_brackets(self.path, found, [*named], skip_unbalanced=skip)
        mentions = self._mentions(paired, heads[paired.opens], numbers, named)
        mentions.empty = empty
        self.problems.raise_if_any()
        documents = self.outline.documents(self._words_by_document(), self.word_count)
        documents = [replace(document, is_signed_by_sentence=True) for document in documents]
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

    def _mentions(
        self, paired: brackets.Paired, head: Ints, numbers: Ints, named: dict[str, int]
    ) -> NodeMentions:
        first, stop, entity = paired.mentions.T.copy()
        head_node = np.where((head > 0) & (head <= stop - first), first + head - 1, NO_HEAD)
        whole = np.ones(len(first), dtype=np.bool_)
        parts = {}
        for name, rows in self._discontinuous(paired, named):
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
        return NodeMentions(
            table=np.column_stack([numbers[first], numbers[stop - 1], entity, heads, heads])[whole],
            documents=paired.documents[whole],
            lines=paired.lines[whole],
            entity_names=[*named],
            entity_types=[self.types[b].decode() for b in paired.opens[whole]]
            if self.types
            else (),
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

    def _discontinuous(
        self, paired: brackets.Paired, named: dict[str, int]
    ) -> Iterator[tuple[str, list[int]]]:
        """Yield the entity and the rows of each mention in pieces: `e1[1/2]`, then `e1[2/2]`."""
        pieces = {
            number: (found[1], int(found[2]), int(found[3]))
            for name, number in named.items()
            if name.endswith("]") and (found := _PIECE.fullmatch(name))
        }
        waiting: dict[tuple[int, str, int, int], list[list[int]]] = defaultdict(list)
        for row in np.flatnonzero(np.isin(paired.mentions[:, 2], [*pieces])).tolist():
            name, place, total = pieces[int(paired.mentions[row, 2])]
            document = int(paired.documents[row])
            earlier = waiting[document, name, place, total]
            rows = [*(earlier.pop(0) if earlier else ()), row]
            if place == total == len(rows):
                yield name, rows
            else:
                waiting[document, name, place + 1, total].append(rows)
        for (_, name, _, total), incomplete in waiting.items():
            for rows in incomplete:
                if not self.reading.skip_unsupported:
                    self.problems.add(
                        f"line {paired.lines[rows[0]]}: a discontinuous mention of "
                        f"{excerpt(name)} has {len(rows)} of its {total} pieces"
                    )
                yield name, rows


@lru_cache(maxsize=1000)
def _head_number(field: bytes) -> int:
    """Counted from 1 among the mention's nodes, or 0 if none is given."""
    return (int(field[:9]) if field.isdigit() else 0) or (_NO_NUMBER if field else 0)
