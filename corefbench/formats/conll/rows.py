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

    def column(self, index: int | Ints) -> bytes:
        """Join a field of each row, a newline after each."""
        starts, sizes = self._bounds(index)
        joined = self.text[ranges(starts, sizes + 1)]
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

    def _bounds(self, index: int | Ints) -> tuple[Ints, Ints]:
        edge = self.first_edge + index
        starts = self.edges[edge] + 1
        return starts, self.edges[edge + 1] - starts


def read_rows(
    blocks: Iterable[bytes], ends_like_a_row: Callable[[bytes], bool] | None = None
) -> Iterator[Rows]:
    """Split rows at tabs, or else at spaces. Only ASCII separates, so a word may hold U+00A0.

    Where a row may start with a word, `#` can be one. Such a line is as wide as the rows near it,
    and `ends_like_a_row`.
    """
    lines_before = width = 0
    for block in _whole_sentences(blocks):
        text, edges, first_edge, widths = _measured(block)
        is_hashed = text[edges[first_edge] + 1] == _HASH
        if (tidy := _tidied(block, text, edges, first_edge, widths, is_hashed)) is not None:
            text, edges, first_edge, widths = _measured(tidy)
        initials = text[edges[first_edge] + 1]
        is_row = (initials != _HASH) & (initials != _NEWLINE)
        plain, hashed = np.flatnonzero(is_row), np.flatnonzero(initials == _HASH)
        if tidy is None:
            starts, ends = edges[first_edge[hashed]], edges[(first_edge + widths)[hashed]] - 1
            texts = [block[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        else:
            texts = [*map(block.split(b"\n").__getitem__, hashed.tolist())]
        if ends_like_a_row:
            near = np.append(widths[plain], widths[plain[-1]] if len(plain) else width)
            width = int(near[-1])
            for index in np.flatnonzero(widths[hashed] == near[np.searchsorted(plain, hashed)]):
                is_row[hashed[index]] = ends_like_a_row(texts[index])
        rows, numbers = np.flatnonzero(is_row), (hashed + lines_before + 1).tolist()
        are_rows = is_row[hashed].tolist()
        yield Rows(
            text,
            edges,
            first_edge[rows],
            widths[rows],
            rows + lines_before + 1,
            [(n, t.strip()) for n, t, row in zip(numbers, texts, are_rows, strict=True) if not row],
            np.flatnonzero(initials == _NEWLINE) + lines_before + 1,
            b"\t" in block,
        )
        lines_before += len(widths)


def _whole_sentences(blocks: Iterable[bytes]) -> Iterator[bytes]:
    waiting: list[bytes | memoryview] = []
    for block in blocks:
        if found := _TO_LAST_BLANK_LINE.match(block):
            yield b"".join([*waiting, memoryview(block)[: found.end()]])
            waiting, block = [], block[found.end() :]
        waiting.append(block)
    if rest := b"".join(waiting):
        yield rest


def _measured(block: bytes) -> tuple[np.typing.NDArray[np.uint8], Ints, Ints, Ints]:
    """Return the text and its edges, and the first edge and the width of each line."""
    text = np.frombuffer(b"\n" + block, dtype=np.uint8)
    edges = np.flatnonzero(text - _TAB <= _NEWLINE - _TAB)  # Lower bytes wrap round.
    newlines = np.flatnonzero(text[edges] == _NEWLINE)
    return text, edges, newlines[:-1], np.diff(newlines)


def _tidied(
    block: bytes,
    text: np.typing.NDArray[np.uint8],
    edges: Ints,
    first_edge: Ints,
    widths: Ints,
    is_hashed: Flags,
) -> bytes | None:
    """Return the block with one tab between fields, or None if it is so already."""
    if b"\t" not in block:
        kept = text != _SPACE
        kept[:-1] |= text[1:] > _SPACE
        spaced: bytes = text[kept].tobytes()
        return spaced.replace(b"\n ", b"\n").replace(b" ", b"\t")[1:]
    is_gap = text <= _NEWLINE
    doubled = is_gap[1:] & is_gap[:-1] & ((text[1:] == _TAB) | (text[:-1] == _TAB))
    marks = np.flatnonzero(doubled | (text[1:] == _SPACE))
    is_odd = np.zeros(len(widths), dtype=np.bool_)
    is_odd[np.searchsorted(edges[first_edge], marks, side="right") - 1] = True
    if not (odd := np.flatnonzero(is_odd & ~(is_hashed & (widths == 1))).tolist()):
        return None
    lines, usual = block.split(b"\n"), {*widths[~is_odd & ~is_hashed].tolist()} - {1}
    keeps_blanks = (bool(doubled.any()) or b"\t " in block) and _tabs_end_blank_fields(lines)
    for index in odd:
        lines[index] = b"\t".join(_split(lines[index], usual, keeps_blanks=keeps_blanks))
    return None if (tidy := b"\n".join(lines)) == block else tidy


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
    return by_tab if len(by_tab) >= max(2, min(_TABBED_WIDTH, len(by_space) - 1)) else by_space
