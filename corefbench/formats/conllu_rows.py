"""Finds the words, empty nodes, comments and attributes in a block of CoNLL-U, as arrays."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from corefbench.arrays import Ints, ranges
from corefbench.errors import Problems, counted, excerpt
from corefbench.formats.outline import COMMENT_KEYS, NO_BREAK_SPACE

COLUMNS = 10
_TAB, _NEWLINE, _SPACE = b"\t\n "
_DEPS, _MISC = 8, 9
_COMMENT = re.compile(rb"\n#[ \t]*(?:%s)[ \t]*(?:=[^\n]*)?(?=\n)" % COMMENT_KEYS)
_CUT_OFF = re.compile(rb"[\t|](?:E|En|Ent|Enti|Entit|Entity|Entity=)\n")
_OTHER_ID = re.compile(rb"(\d+)([-.])(\d{1,9})")


class Rows:
    """The rows of one block. `lines_before` makes their line numbers those of the file."""

    def __init__(self, block: bytes, lines_before: int, problems: Problems) -> None:
        self._lines_before, self._problems = lines_before, problems
        if not self._measure(b"\n" + block):
            self._measure(b"\n".join([b"", *map(self._tidy, enumerate(block.splitlines())), b""]))
        self.lines: Ints = self._rows + lines_before + 1
        self._lower = self._block.lower().replace(NO_BREAK_SPACE, b"  ")  # Of equal length.
        ids, bounds = self.gather(np.arange(len(self._rows)), 0)
        letters = np.frombuffer(ids, dtype=np.uint8)
        others = np.cumsum((letters < ord("0")) | (letters > ord("9")))[bounds[1:] - 1]
        lengths = np.diff(bounds)
        self.is_word = (np.diff(others, prepend=0) == 1) & (lengths > 1)
        self.is_first_word = (lengths == 2) & (letters[bounds[:-1]] == ord("1"))
        self._refuse_cut_off()

    def _measure(self, block: bytes) -> bool:
        """Return whether every row has ten fields between tabs, and no spaces around them."""
        self._block, self._bytes = block, np.frombuffer(block, dtype=np.uint8)
        self._newlines = newlines = np.flatnonzero(self._bytes == _NEWLINE)
        tabs = np.flatnonzero(self._bytes == _TAB)
        self.line_count = len(newlines) - 1
        first = self._bytes[newlines[:-1] + 1]
        self._rows = np.flatnonzero((first != _NEWLINE) & (first != ord("#")))
        self.blank_lines: Ints = np.flatnonzero(first == _NEWLINE) + self._lines_before + 1
        first_tab = np.searchsorted(tabs, newlines)
        if (np.diff(first_tab)[self._rows] != COLUMNS - 1).any():
            return False
        inner = tabs[first_tab[self._rows, None] + np.arange(COLUMNS - 1)]
        self._edges = np.column_stack([newlines[self._rows], inner, newlines[self._rows + 1]])
        beside = [self._edges[:, [0, 1, _DEPS, _MISC]] + 1, self._edges[:, [1, 2, _MISC, 10]] - 1]
        return bool((self._bytes[np.hstack(beside)] > _SPACE).all())

    def _tidy(self, numbered: tuple[int, bytes]) -> bytes:
        index, line = numbered[0], numbered[1].strip()
        if not line or line.startswith(b"#"):
            return line
        fields = line.split(b"\t")
        if len(fields) != COLUMNS:
            fields = line.split()
        if len(fields) == COLUMNS:
            return b"\t".join(field.strip() for field in fields)
        self._problems.add(
            f"line {self._lines_before + index + 1}: {counted(len(fields), 'column')}, not "
            f"{COLUMNS}. Is the line cut off?"
        )
        return b"#"

    def _refuse_cut_off(self) -> None:
        last = self._bytes[self._edges[:, -1] - 1]
        for row in np.flatnonzero(np.isin(last, [*b"Entiy="])).tolist():
            end = self._edges[row, -1] + 1
            if _CUT_OFF.search(self._block, end - len(b"|Entity=\n"), end):
                self._problems.add(f"line {self.lines[row]}: the Entity attribute is cut off")

    def field(self, row: int, column: int) -> bytes:
        return self._block[self._edges[row, column] + 1 : self._edges[row, column + 1]]

    def gather(self, rows: Ints, column: int) -> tuple[bytes, Ints]:
        """Join a column's fields, a newline after each. Also return their bounds."""
        starts = self._edges[rows, column] + 1
        lengths = self._edges[rows, column + 1] + 1 - starts
        joined = self._bytes[ranges(starts, lengths)]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        joined[bounds[1:] - 1] = _NEWLINE
        return joined.tobytes(), bounds

    def empty_nodes(self) -> Iterator[tuple[int, bool, int, str]]:
        """Yield the row, whether it is before any word, the number after the dot, and DEPS."""
        for row in np.flatnonzero(~self.is_word).tolist():
            name = self.field(row, 0)
            if not (found := _OTHER_ID.fullmatch(name)):
                problem = f"{excerpt(name.decode())} is not a word number"
                self._problems.add(f"line {self.lines[row]}: {problem}")
            elif found[2] == b".":
                yield row, found[1] == b"0", int(found[3]), self.field(row, _DEPS).decode()

    def comments(self) -> Iterator[tuple[int, bytes]]:
        """Yield those that `outline.read_comment` knows, each with its line."""
        found = [match.span() for match in _COMMENT.finditer(self._lower)]
        lines = np.searchsorted(self._newlines, [start for start, _ in found]) + self._lines_before
        for line, (start, end) in zip(lines.tolist(), found, strict=True):
            yield line + 1, self._block[start:end]

    def attribute(self, pattern: re.Pattern[bytes]) -> tuple[Ints, list[bytes]]:
        """Find the rows whose MISC has an attribute, and its values. `pattern` is in lower case."""
        spans = chain.from_iterable(map(re.Match.span, pattern.finditer(self._lower)))
        names, ends = np.fromiter(spans, np.int64).reshape(-1, 2).T
        if not len(names) or not len(self._rows):
            return self._rows[:0], []
        rows = np.maximum(np.searchsorted(self._edges[:, _MISC], names) - 1, 0)
        real = (self._edges[rows, _MISC] < names) & (names < self._edges[rows, -1])
        real &= np.isin(self._bytes[names - 1], [*b"\t|"])
        bounds = zip(names[real].tolist(), ends[real].tolist(), strict=True)
        return rows[real], [self._block[start:end].partition(b"=")[2] for start, end in bounds]
