"""The bracket notation of the CoNLL formats: `(3` opens, `3)` closes, `(3)` does both."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from corefbench.arrays import Ints, pair_keys, ranges, run_starts
from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt, warn
from corefbench.formats.document import Document

OPEN, SINGLE, CLOSE = 1, 0, -1
MAX_NESTING = 1000
"""The most mentions that may be open at one token, or written in one cell."""

Bracket: TypeAlias = tuple[int, str, Hashable]
"""OPEN, SINGLE or CLOSE, the id by which brackets pair, and what else it says of its mention."""
Parser: TypeAlias = Callable[[str], Iterable[Bracket]]
"""Reads one cell, or raises ValueError."""


class Paired(NamedTuple):
    """A file's mentions in the order in which they open."""

    first_lines: Ints
    last_lines: Ints
    names: Ints
    details: Ints
    documents: Ints
    unbalanced: list[int]
    """The document of each bracket that was left out for lack of a partner."""


class _Codes(dict[bytes, int]):
    def __init__(self, make: Callable[[bytes], int]) -> None:
        self.make = make

    def __missing__(self, cell: bytes) -> int:
        code = self[cell] = self.make(cell)
        return code


class Brackets:
    """Gathers a file's cells, and then pairs their brackets. A repeated cell is parsed once."""

    def __init__(self, path: Path, problems: Problems) -> None:
        self.path, self._problems = path, problems
        self.names: dict[str, int] = {}
        self.details: dict[Hashable, int] = {}
        self._codes = _Codes(self._code)
        self._parse: Parser = lambda cell: ()
        self._parsed, self._sizes = array("i"), array("i")
        """Three numbers for each bracket of a distinct cell, and how many brackets each has."""
        self._faults: dict[int, str] = {}
        self._cells = [np.empty((2, 0), dtype=np.int32)]

    def add(self, cells: Sequence[bytes], lines: Ints, parse: Parser) -> None:
        if parse is not self._parse:
            self._codes.clear()
            self._parse = parse
        codes = np.fromiter(map(self._codes.__getitem__, cells), np.int32, len(cells))
        self._cells.append(np.stack([codes, lines], dtype=np.int32))
        for index in np.flatnonzero(np.isin(codes, [*self._faults])) if self._faults else ():
            if not self._problems.is_full:
                self._problems.add(f"line {lines[index]}: {self._faults[int(codes[index])]}")

    def _code(self, cell: bytes) -> int:
        brackets: list[Bracket] = []
        try:
            if len(cell) > MAX_NESTING and max(map(cell.count, b"()")) > MAX_NESTING:
                raise ValueError(f"the cell has more brackets than the limit of {MAX_NESTING:,}")
            brackets = [*self._parse(cell.decode())]
        except ValueError as error:
            self._faults[len(self._sizes)] = str(error)
        for kind, name, detail in brackets:
            number = self.names.setdefault(name, len(self.names))
            self._parsed.extend((kind, number, self.details.setdefault(detail, len(self.details))))
        self._sizes.append(len(brackets))
        return len(self._sizes) - 1

    def pair(self, documents_at: Callable[[Ints], Ints], *, skip_unbalanced: bool) -> Paired:
        """A close belongs to the latest unclosed open with its id, in its document."""
        kind, name, detail, lines = self._brackets()
        documents = documents_at(lines)
        halves = np.flatnonzero(kind != SINGLE)
        chain = pair_keys(documents[halves], name[halves])
        by_chain = np.argsort(chain, kind="stable")
        halves, chain = halves[by_chain], chain[by_chain]
        depth, alone = np.cumsum(kind[halves]), halves[:0]
        if depth.min(initial=0) < 0 or depth[np.roll(run_starts(chain), -1)].any():
            alone = np.sort(halves[_without_partner(chain, kind[halves])])
            names = [*self.names]
            faults = [f"line {lines[i]}: {_lacks_partner(kind[i], names[name[i]])}" for i in alone]
            self._report_unbalanced(faults, skip=skip_unbalanced)
            halves = halves[~np.isin(halves, alone)]
            depth = np.cumsum(kind[halves])
            kind[alone] = SINGLE
        if len(too_deep := lines[np.cumsum(kind) > MAX_NESTING]):
            raise CorefbenchError(
                f"{self.path} line {too_deep[0]}: mentions are nested deeper than the limit of "
                f"{MAX_NESTING:,}."
            )

        # At one depth of one chain, opens and closes alternate.
        paired = halves[np.argsort(depth + (kind[halves] == CLOSE), kind="stable")]
        last_lines = lines.copy()
        last_lines[paired[0::2]] = lines[paired[1::2]]
        kind[alone] = CLOSE
        opens = kind != CLOSE
        first, last, name, detail = lines[opens], last_lines[opens], name[opens], detail[opens]
        return Paired(first, last, name, detail, documents[opens], documents[alone].tolist())

    def _brackets(self) -> tuple[Ints, Ints, Ints, Ints]:
        codes, lines = np.concatenate(self._cells, axis=1)
        self._cells.clear()
        sizes = np.array(self._sizes, dtype=np.int64)
        chosen = ranges((np.cumsum(sizes) - sizes)[codes], sizes[codes])
        kind, name, detail = np.array(self._parsed).reshape(-1, 3).take(chosen, axis=0).T
        return kind, name, detail, np.repeat(lines, sizes[codes])

    def _report_unbalanced(self, faults: Sequence[str], *, skip: bool) -> None:
        if skip:
            count = counted(len(faults), "unbalanced bracket")
            warn(f"{self.path}: left out {count}; {faults[0]}.")
            return
        problems = Problems(f"{self.path} has unbalanced brackets")
        for fault in faults:
            problems.add(fault)
        problems.hint(f"Pass {argument('skip_unsupported', True)} to leave them out.")
        problems.raise_if_any()


def _without_partner(chains: Ints, kinds: Ints) -> list[int]:
    unclosed: dict[int, list[int]] = {}
    unopened = []
    for index, (own, kind) in enumerate(zip(chains.tolist(), kinds.tolist(), strict=True)):
        stack = unclosed.setdefault(own, [])
        if kind == OPEN:
            stack.append(index)
        elif stack:
            stack.pop()
        else:
            unopened.append(index)
    return unopened + [index for stack in unclosed.values() for index in stack]


def _lacks_partner(kind: int, name: str) -> str:
    if kind == OPEN:
        return f"{excerpt('(' + name) if name else 'a mention'} is never closed"
    return f"{excerpt(name + ')')} closes a mention that is not open"


def write_brackets(
    document: Document, name: Callable[[int], str], details: Sequence[str] = ()
) -> list[list[str]]:
    """Return the brackets of each token: closes, inner first, then opens, outer first.

    `details` has what follows the id where each mention opens.
    """
    closes: list[list[str]] = [[] for _ in range(document.token_count)]
    opens: list[list[str]] = [[] for _ in closes]
    open_ends: dict[int, list[int]] = {}
    rows = zip(document.mentions.tolist(), details or repeat(""), strict=False)
    for (start, end, entity), detail in sorted(rows, key=lambda row: (row[0][0], -row[0][1])):
        if end - start == 1:
            opens[start].append(f"({name(entity)}{detail})")
            continue
        ends = open_ends.setdefault(entity, [])
        while ends and ends[-1] <= start + 1:
            ends.pop()
        if ends and ends[-1] < end:
            raise CorefbenchError(
                f"{document.name}: two mentions of one entity cross at token {start}, which "
                "brackets cannot express. Use the format jsonlines or turns."
            )
        ends.append(end)
        opens[start].append(f"({name(entity)}{detail}")
        closes[end - 1].insert(0, f"{name(entity)})")
    return [closing + opening for closing, opening in zip(closes, opens, strict=True)]
