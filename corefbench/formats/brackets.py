"""The bracket notation of CoNLL-2012 and CoNLL-U: `(3` opens, `3)` closes, `(3)` does both."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from corefbench.arrays import Ints, pair_keys, ranges, run_starts
from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt, warn
from corefbench.formats.document import Document, deduplicate_mentions

OPEN, SINGLE, CLOSE = 1, 0, -1
MAX_NESTING = 1000
"""The most mentions that may be open at one token, or written in one cell."""

Bracket: TypeAlias = tuple[int, str]
"""OPEN, SINGLE or CLOSE, and an entity's id."""


class Cells(NamedTuple):
    """The cells of a file that hold brackets, in order."""

    codes: Ints
    documents: Ints
    tokens: Ints
    lines: Ints


class Brackets(NamedTuple):
    """The brackets of a file, in order."""

    kinds: Ints
    entities: Ints
    documents: Ints
    tokens: Ints
    lines: Ints


class CellCodes(dict[bytes, int]):
    """Numbers the distinct cells of a file, so that each is parsed once however often it occurs.

    `parse` raises ValueError for a cell that it cannot read.
    """

    def __init__(self, parse: Callable[[str], list[Bracket]]) -> None:
        self.parse = parse
        self.entity_numbers: dict[str, int] = {}
        self.brackets: list[tuple[int, int]] = []
        self.sizes: list[int] = []
        self.faults: dict[int, str] = {}

    def __missing__(self, cell: bytes) -> int:
        code = self[cell] = len(self)
        try:
            if max(cell.count(b"("), cell.count(b")")) > MAX_NESTING:
                raise ValueError(f"the cell has more brackets than the limit of {MAX_NESTING:,}")
            brackets = self.parse(cell.decode())
        except ValueError as error:
            self.faults[code] = str(error)
            brackets = []
        numbers = self.entity_numbers
        self.brackets += [(kind, numbers.setdefault(name, len(numbers))) for kind, name in brackets]
        self.sizes.append(len(brackets))
        return code

    def report_faults(self, codes: Ints, lines: Ints, problems: Problems) -> None:
        if self.faults:
            for code, line in zip(codes.tolist(), lines.tolist(), strict=True):
                if code in self.faults and not problems.is_full:
                    problems.add(f"line {line}: {self.faults[code]}")


class Paired(NamedTuple):
    """A file's mentions in the order in which they open, each with its document and line."""

    mentions: Ints
    documents: Ints
    lines: Ints
    unbalanced: Sequence[int] = ()
    """The document of each bracket that was left out for lack of a partner."""
    opens: Ints = np.empty(0, dtype=np.int64)
    """For each mention, the place among the file's brackets of the one that opens it."""

    def settle(self, path: Path, document_count: int) -> list[Ints]:
        return deduplicate_mentions(
            path, self.mentions, self.documents, document_count, lambda i: f"line {self.lines[i]}"
        )


def pair_brackets(
    path: Path, table: CellCodes, cells: Cells, *, skip_unbalanced: bool = False
) -> Paired:
    sizes = np.array(table.sizes, dtype=np.int64)
    per_cell = sizes[cells.codes]
    cell = np.repeat(np.arange(len(per_cell)), per_cell)
    parsed = np.array(table.brackets, dtype=np.int64).reshape(-1, 2)
    kind, entity = parsed[ranges((np.cumsum(sizes) - sizes)[cells.codes], per_cell)].T
    found = Brackets(kind, entity, cells.documents[cell], cells.tokens[cell], cells.lines[cell])
    return join_brackets(path, found, [*table.entity_numbers], skip_unbalanced=skip_unbalanced)


def join_brackets(
    path: Path, brackets: Brackets, names: Sequence[str], *, skip_unbalanced: bool
) -> Paired:
    """Join brackets into mentions. A close belongs to its entity's latest unclosed open."""
    kind, entity, documents, tokens, lines = brackets
    halves = np.flatnonzero(kind != SINGLE)
    chain = pair_keys(documents[halves], entity[halves])
    by_chain = np.argsort(chain, kind="stable")
    halves, chain = halves[by_chain], chain[by_chain]
    depth = np.cumsum(kind[halves])
    alone = halves[:0]
    if depth.min(initial=0) < 0 or depth[np.roll(run_starts(chain), -1)].any():
        alone = np.sort(halves[_without_partner(chain, kind[halves])])
        faults = [
            f"line {lines[index]}: {_lacks_partner(kind[index], names[entity[index]])}"
            for index in alone
        ]
        _report_unbalanced(path, faults, skip=skip_unbalanced)
        halves = halves[~np.isin(halves, alone)]
        depth = np.cumsum(kind[halves])
        kind[alone] = SINGLE
    too_deep = np.flatnonzero(np.cumsum(kind) > MAX_NESTING)
    if len(too_deep):
        raise CorefbenchError(
            f"{path} line {lines[too_deep[0]]}: mentions are nested deeper than the "
            f"limit of {MAX_NESTING:,}."
        )

    # At one depth of one chain, opens and closes alternate.
    paired = halves[np.argsort(depth + (kind[halves] == CLOSE), kind="stable")]
    last_token = tokens.copy()
    last_token[paired[0::2]] = tokens[paired[1::2]]
    kind[alone] = CLOSE
    opens = np.flatnonzero(kind != CLOSE)
    mentions = np.column_stack([tokens[opens], last_token[opens] + 1, entity[opens]])
    return Paired(mentions, documents[opens], lines[opens], documents[alone].tolist(), opens)


def _without_partner(chains: Ints, kinds: Ints) -> list[int]:
    unclosed: dict[int, list[int]] = {}
    unopened = []
    for index, (chain, kind) in enumerate(zip(chains.tolist(), kinds.tolist(), strict=True)):
        stack = unclosed.setdefault(chain, [])
        if kind == OPEN:
            stack.append(index)
        elif stack:
            stack.pop()
        else:
            unopened.append(index)
    return unopened + [index for stack in unclosed.values() for index in stack]


def _lacks_partner(kind: int, name: str) -> str:
    if kind == OPEN:
        return f"{excerpt('(' + name)} is never closed"
    return f"{excerpt(name + ')')} closes a mention that is not open"


def _report_unbalanced(path: Path, faults: Sequence[str], *, skip: bool) -> None:
    if skip:
        warn(f"{path}: left out {counted(len(faults), 'unbalanced bracket')}; {faults[0]}.")
        return
    problems = Problems(f"{path} has unbalanced brackets")
    for fault in faults:
        problems.add(fault)
    problems.hint(f"Pass {argument('skip_unsupported', True)} to leave them out.")
    problems.raise_if_any()


def write_brackets(document: Document, name: Callable[[int], str]) -> list[list[str]]:
    """Return the brackets of each token: closes, inner first, then opens, outer first."""
    closes: list[list[str]] = [[] for _ in range(document.token_count)]
    opens: list[list[str]] = [[] for _ in closes]
    open_ends: dict[int, list[int]] = {}
    for start, end, entity in sorted(document.mentions.tolist(), key=lambda m: (m[0], -m[1])):
        if end - start == 1:
            opens[start].append(f"({name(entity)})")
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
        opens[start].append(f"({name(entity)}")
        closes[end - 1].insert(0, f"{name(entity)})")
    return [closing + opening for closing, opening in zip(closes, opens, strict=True)]
