"""Finds the rows, fields and comments of a CoNLL file as arrays, since millions are scored."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from corefbench.arrays import Flags, Ints, ranges

_TAB, _NEWLINE, _SPACE, _HASH = b"\t\n #"
_TO_LAST_BLANK_LINE = re.compile(rb".*\n[ \t]*\n", re.DOTALL)
_TABBED_WIDTH = 5
"""A row with so many fields between tabs has no other separator."""


@dataclass(frozen=True)
class Rows:
    """Some whole sentences of a file. The arrays have an element for each row."""

    text: np.typing.NDArray[np.uint8]
    """Starts with a newline, and has one tab between fields."""
    edges: Ints
    """Where its tabs and newlines are."""
    first_edge: Ints
    widths: Ints
    lines: Ints
    """Their numbers in the file, as are the others here."""
    comments: list[tuple[int, bytes]]
    blank_lines: Ints
    has_tabs: bool
    """Whether the file itself has."""

    def select(self, chosen: Ints | Flags | slice) -> Self:
        first_edge, widths = self.first_edge[chosen], self.widths[chosen]
        return replace(self, first_edge=first_edge, widths=widths, lines=self.lines[chosen])

    def column(self, index: int | Ints, count: int = 1) -> bytes:
        """Join a field of each row, or so many with their tabs, a newline after each."""
        starts, sizes = self._bounds(index, count)
        joined = self.text.take(ranges(starts, sizes + 1))
        joined[np.cumsum(sizes + 1) - 1] = _NEWLINE
        return joined.tobytes()

    def fields(self, index: int | Ints) -> list[bytes]:
        return self.column(index).split(b"\n")[:-1]

    def filled(self, index: int | Ints) -> Flags:
        """Mark the rows whose field is more than `-` or `_`."""
        starts, sizes = self._bounds(index)
        first = self.text[starts]
        filled: Flags = (sizes > 1) | ((first != ord("-")) & (first != ord("_")))
        return filled

    def _bounds(self, index: int | Ints, count: int = 1) -> tuple[Ints, Ints]:
        edge = self.first_edge + index
        starts = self.edges.take(edge) + 1
        return starts, self.edges.take(edge + count) - starts


def read_rows(
    blocks: Iterable[bytes], ends_like_a_row: Callable[[bytes], bool] | None = None
) -> Iterator[Rows]:
    """Split rows at tabs, or else at spaces. Only ASCII separates, so a word may hold U+00A0.

    Where a row may start with a word, `#` can be one. Such a line is as wide as the rows near it,
    and `ends_like_a_row`.
    """
    lines_before = width = 0
    for block in _whole_sentences(blocks):
        lines = _Lines(block if (has_tabs := b"\t" in block) else _tabs_for_spaces(block))
        if has_tabs and (tidy := lines.tidied()) != block:
            lines = _Lines(tidy)
        widths, is_row = lines.widths, ~(lines.is_hashed | lines.is_blank)
        plain, hashed = np.flatnonzero(is_row), np.flatnonzero(lines.is_hashed)
        texts = lines.hashed
        if lines.block is not block:  # A comment keeps its own spaces.
            texts = [*map(block.split(b"\n").__getitem__, (hashed + 1).tolist())]
        if ends_like_a_row:
            near = np.append(widths[plain], widths[plain[-1]] if len(plain) else width)
            width = int(near[-1])
            for index in np.flatnonzero(widths[hashed] == near[np.searchsorted(plain, hashed)]):
                is_row[hashed[index]] = ends_like_a_row(texts[index])
        rows, numbers = np.flatnonzero(is_row), (hashed + lines_before + 1).tolist()
        are_rows = is_row[hashed].tolist()
        yield Rows(
            lines.text,
            lines.edges,
            lines.first_edge[rows],
            widths[rows],
            rows + lines_before + 1,
            [(n, t.strip()) for n, t, row in zip(numbers, texts, are_rows, strict=True) if not row],
            np.flatnonzero(lines.is_blank) + lines_before + 1,
            has_tabs,
        )
        lines_before += len(widths)


def _whole_sentences(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield blocks that end in a blank line, each with a newline put before it."""
    waiting: list[bytes] = []
    for block in blocks:
        if found := _TO_LAST_BLANK_LINE.match(block):
            yield b"".join([b"\n", *waiting, memoryview(block)[: found.end()]])
            waiting, block = [], block[found.end() :]
        waiting.append(block)
    if any(waiting):
        yield b"".join([b"\n", *waiting])


def _tabs_for_spaces(block: bytes) -> bytes:
    text = np.frombuffer(block, dtype=np.uint8)
    kept = text != _SPACE
    kept[:-1] |= kept[1:] & (text[1:] != _NEWLINE)
    spaced: bytes = text.compress(kept).tobytes()
    return spaced.replace(b"\n ", b"\n").translate(bytes.maketrans(b" ", b"\t"))


class _Lines:
    """The lines of a block, split at each tab."""

    def __init__(self, block: bytes) -> None:
        self.block, self.text = block, np.frombuffer(block, dtype=np.uint8)
        self._is_edge = self.text - _TAB <= _NEWLINE - _TAB  # Lower bytes wrap round.
        self.edges = np.flatnonzero(self._is_edge)
        newlines = np.flatnonzero(self.text.take(self.edges) == _NEWLINE)
        self.first_edge, self.widths = newlines[:-1], np.diff(newlines)
        self._ends = ends = self.edges[newlines]
        initials = self.text[ends[:-1] + 1]
        self.is_hashed, self.is_blank = initials == _HASH, initials == _NEWLINE
        bounds = np.stack([ends[:-1][self.is_hashed] + 1, ends[1:][self.is_hashed]], axis=1)
        self.hashed = [block[start:end] for start, end in bounds.tolist()]

    def tidied(self) -> bytes:
        """Put just one tab between fields. Only rows with a space or a blank field need a look."""
        is_empty, is_space = self._is_edge[1:] & self._is_edge[:-1], self.text[1:] == _SPACE
        has_blanks = np.count_nonzero(is_empty) > np.count_nonzero(self.is_blank)
        comments = b"".join(line for line in self.hashed if b"\t" not in line)
        if not has_blanks and np.count_nonzero(is_space) == comments.count(b" "):
            return self.block
        is_odd = np.zeros(len(self.widths), dtype=np.bool_)
        is_odd[np.searchsorted(self._ends, np.flatnonzero(is_empty | is_space), "right") - 1] = True
        usual = {*self.widths[~is_odd & ~self.is_hashed].tolist()} - {1}
        lines = self.block.split(b"\n")
        keeps_blanks = (has_blanks or b"\t " in self.block) and _tabs_end_blank_fields(lines)
        is_odd &= ~(self.is_blank | (self.is_hashed & (self.widths == 1)))
        for index in np.flatnonzero(is_odd) + 1:
            lines[index] = b"\t".join(_split(lines[index], usual, keeps_blanks=bool(keeps_blanks)))
        return b"\n".join(lines)


def _tabs_end_blank_fields(lines: Sequence[bytes]) -> bool:
    """They do not where they line columns up, or indent rows, or always come in twos."""
    rows = [line for line in lines if not line.lstrip().startswith(b"#")]
    sentences = [[*own] for is_blank, own in groupby(rows, lambda r: not r.strip()) if not is_blank]
    table = [line.split(b"\t", 2) for sentence in sentences for line in sentence]
    return all(
        len({line.count(b"\t") for line in sentence}) == 1
        or len({line.rstrip().count(b"\t") for line in sentence}) == 1
        for sentence in sentences
    ) and all(any(b"".join(row[n : n + 1]).strip() for row in table) for n in (0, 1))


def _split(line: bytes, usual: set[int], *, keeps_blanks: bool) -> list[bytes]:
    """Between tabs a field may hold spaces. `usual` has the widths of the unambiguous rows."""
    by_space, by_tab = line.split(), [field.strip() for field in line.rstrip().split(b"\t")]
    by_tab = [field or b"_" for field in by_tab if field or keeps_blanks]
    if len(by_tab) in usual or len(by_space) in usual:
        return by_tab if len(by_tab) in usual else by_space
    is_tabbed = len(by_tab) >= max(2, min(_TABBED_WIDTH, len(by_space) - 1))
    return by_tab if is_tabbed and (usual or b" " not in by_tab[0]) else by_space
