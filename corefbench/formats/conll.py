"""CoNLL-2012: a token a row, coreference in the last column.

Rows are handled a block at a time as arrays, since files of millions of rows are scored.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Flags, Ints, run_starts
from corefbench.errors import CorefbenchError, Problems, excerpt
from corefbench.formats import brackets
from corefbench.formats.columns import Columns
from corefbench.formats.document import UNNAMED, Document, flatten, join_speakers, split_speakers
from corefbench.formats.format import Contents, Format, Reading, Source

_BEGIN = re.compile(rb"#\s*begin\s+document\b(.*)", re.IGNORECASE)
_END = re.compile(rb"#\s*end\s+document\b", re.IGNORECASE)
_PART = re.compile(r"(?:;|(?<=\)))\s{0,9}part\s{0,9}(\d{1,9});?$", re.IGNORECASE)
_BRACKET = re.compile(r"\(([^()|*]+)(\)?)|([^()|*]+)\)|\|")
_EMPTY_TURN = b"# empty turn"
_FULL_WIDTH = 12
_SPEAKER_COLUMN = 9
_WORD_COLUMN = np.array([0, 0, 0, 1, 2, 3])
"""By the number of columns. Rows of five or more have the word fourth, as in the shared task."""


def read(source: Source, reading: Reading) -> Contents:
    reader = _Reader(source.path, speakers=reading.role == "corpus")
    for block in source.blocks:
        reader.feed(block)
        if reader.problems.is_full:
            break
    return Contents(documents=reader.finish())


def write(documents: Iterable[Document]) -> Iterator[str]:
    """Write 12 columns, a turn as one sentence."""
    headers: dict[tuple[str, int], str] = {}
    for document in documents:
        numbered = re.fullmatch(r"(.+)_(0|[1-9][0-9]{0,2})", document.name)
        name, part = (numbered[1], int(numbered[2])) if numbered else (document.name, 0)
        if headers.setdefault((name, part), document.name) != document.name:
            raise CorefbenchError(
                f"{headers[name, part]} and {document.name} would have the same name and part in "
                "CoNLL-2012. Rename one, or use another format."
            )
        yield f"#begin document ({' '.join(name.split())}); part {part:03d}\n"
        label = _one_field(name).lstrip("#") or "-"
        rows = zip(document.tokens, brackets.write_brackets(document, str), strict=True)
        for turn, length in enumerate(document.turn_lengths):
            speaker = _one_field(
                join_speakers(document.speakers[turn] if document.speakers else [])
            )
            for index, (word, cell) in zip(range(length), rows, strict=False):
                yield (
                    f"{label}\t{part}\t{index}\t{_one_field(word)}\t-\t-\t-\t-\t-\t{speaker}\t*\t"
                    f"{'|'.join(cell) or '-'}\n"
                )
            yield "\n" if length else _EMPTY_TURN.decode() + "\n\n"
        yield "#end document\n"


FORMAT = Format(
    title="CoNLL-2012, which starts with `#begin document`",
    recognises=lambda source: any(_BEGIN.match(c.strip()) for c in source.comments.splitlines()),
    read=read,
    write=lambda dialogues: write(flatten(dialogues, "conll")),
)


def _one_field(text: str) -> str:
    return re.sub(r"[\x00-\x20]", "_", text) or "_"


def _parse_cell(cell: str) -> list[brackets.Bracket]:
    found = []
    position = 0
    while match := _BRACKET.match(cell, position):
        opened, shut, closed = match.groups()
        if opened:
            found.append((brackets.SINGLE if shut else brackets.OPEN, opened))
        elif closed:
            found.append((brackets.CLOSE, closed))
        position = match.end()
    if position < len(cell) or not found:
        raise ValueError(
            f"the last column is {excerpt(cell)}, not coreference such as (1), (1, 1) or -. "
            "Is the line cut off, or the column missing?"
        )
    return found


def _ends_in_cell(line: bytes) -> bool:
    cell = line.rsplit(None, 1)[-1].decode()
    try:
        return not _BEGIN.match(line) and (cell in ("-", "_") or bool(_parse_cell(cell)))
    except ValueError:
        return False


def _document_name(header: bytes, position: int) -> str:
    """`(bc/x); part 002` is `bc/x_2`, as in e2e-coref's jsonlines."""
    name = header.decode().strip()
    part = _PART.search(name)
    name = (name[: part.start()] if part else name).rstrip("; \t")
    if name.startswith("(") and name.endswith(")"):
        name = name[1:-1].strip()
    name = name or f"{UNNAMED}{position}"
    return f"{name}_{int(part[1])}" if part else name


@dataclass(slots=True)
class _Draft:
    """A document that may go on in the next block. Tokens are counted over the file."""

    name: str
    line: int
    first_token: int
    end_token: int = 0
    words: list[bytes] = field(default_factory=list)
    turn_starts: list[int] = field(default_factory=list)
    speakers: list[list[str]] = field(default_factory=list)
    width: int = 0


class _Rows:
    """The token rows of one block, and the comments between them."""

    def __init__(self, block: bytes, after_break: bool, width_before: int) -> None:
        self.columns = columns = Columns(block)
        filled = np.flatnonzero(columns.widths)
        hashed = columns.bytes[columns.starts[columns.first_field[filled]]] == ord("#")
        comments = self._comments(filled, hashed, width_before)
        is_row = columns.widths > 0
        is_row[[index for index, _ in comments]] = False
        self.lines = np.flatnonzero(is_row)
        rows_before = np.searchsorted(self.lines, [index for index, _ in comments]).tolist()
        self.comments = list(zip(rows_before, comments, strict=True))
        self.widths = columns.widths[self.lines]
        first_field = columns.first_field[self.lines]
        word_field = first_field + _WORD_COLUMN[np.minimum(self.widths, len(_WORD_COLUMN) - 1)]
        self.words, self.word_bounds = columns.gather(word_field)
        self.last_field = first_field + self.widths - 1

        blanks = np.cumsum(columns.widths == 0)
        sentence = blanks[self.lines]
        self.starts_turn: Flags = run_starts(sentence)
        if len(self.lines):
            self.starts_turn[0] = after_break or sentence[0] > 0
            self.ends_in_break = bool(blanks[-1] > sentence[-1])
        else:
            self.ends_in_break = after_break or bool(blanks[-1])
        capped = np.minimum(self.widths, _FULL_WIDTH)
        self.is_even = not len(capped) or 1 < capped.min() == capped.max()
        if b"\t" in block:
            word_ends = columns.bytes[columns.ends[word_field]]
            before_cells = columns.bytes[columns.starts[self.last_field] - 1]
            self.is_even &= not ((word_ends == ord(" ")) | (before_cells == ord(" "))).any()

    def _comments(self, filled: Ints, hashed: Flags, width: int) -> list[tuple[int, bytes]]:
        """Where the word comes first, `#` can be a word: its line looks like the rows near it."""
        plain = filled[~hashed]
        comments = []
        for index in filled[hashed].tolist():
            line = self.columns.line(index)
            if line.endswith((b"-", b"_", b")")) or b"(" in line.rsplit(None, 1)[-1]:
                if len(plain):
                    nearest = plain[min(int(np.searchsorted(plain, index)), len(plain) - 1)]
                    width = self.columns.widths[nearest]
                if width == self.columns.widths[index] and _ends_in_cell(line):
                    continue
            comments.append((index, line))
        return comments

    def annotated(self) -> Ints:
        """The rows whose last column is more than `-` or `_`."""
        starts = self.columns.starts[self.last_field]
        first = self.columns.bytes[starts]
        is_long = self.columns.ends[self.last_field] - starts > 1
        return np.flatnonzero(is_long | ((first != ord("-")) & (first != ord("_"))))

    def fields(self, row: int) -> list[bytes]:
        """Split one row with care: between tabs, a word or a speaker may hold spaces."""
        line = self.columns.line(self.lines[row])
        by_tab = [part.strip() for part in line.split(b"\t") if part.strip()]
        return (
            by_tab
            if len(by_tab) >= min(5, self.widths[row] - 1) and b"\t" in line
            else line.split()
        )


class _Reader:
    def __init__(self, path: Path, speakers: bool) -> None:
        self.path = path
        self.wants_speakers = speakers
        self.problems = Problems(f"{path} is not valid CoNLL-2012")
        self.table = brackets.CellCodes(_parse_cell)
        self.cells: list[Ints] = [np.empty((3, 0), dtype=np.int64)]
        self.drafts: list[_Draft] = []
        self.current: _Draft | None = None
        self.lines = self.tokens = 0
        self.after_break = True

    def feed(self, block: bytes) -> None:
        rows = _Rows(block, self.after_break, self.current.width if self.current else 0)
        done = 0
        for row, (index, comment) in rows.comments:
            self._take(rows, done, row)
            self._obey(comment, self.lines + index + 1, self.tokens + row)
            done = row
        self._take(rows, done, len(rows.lines))

        annotated = rows.annotated()
        cells = rows.columns.gather(rows.last_field[annotated])[0].splitlines()
        codes = np.fromiter(map(self.table.__getitem__, cells), np.int64, len(cells))
        lines = rows.lines[annotated] + self.lines + 1
        self.table.report_faults(codes, lines, self.problems)
        self.cells.append(np.stack([codes, annotated + self.tokens, lines]))
        self.lines += len(rows.columns.widths)
        self.tokens += len(rows.lines)
        self.after_break = rows.ends_in_break

    def _take(self, rows: _Rows, start: int, stop: int) -> None:
        """Add the rows `[start, stop)` of this block to the open document."""
        if start == stop:
            return
        draft = self.current
        if draft is None:
            line = self.lines + rows.lines[start] + 1
            self.problems.add(f"line {line}: a row outside `#begin document` and `#end document`")
            return
        if not draft.words:
            rows.starts_turn[start] = True
        turn_rows = rows.starts_turn[start:stop].nonzero()[0] + start
        draft.turn_starts += (turn_rows + self.tokens).tolist()
        if self.wants_speakers:
            for fields in map(rows.fields, turn_rows.tolist()):
                label = fields[_SPEAKER_COLUMN] if len(fields) > _SPEAKER_COLUMN + 1 else b""
                draft.speakers.append(split_speakers(label.decode()))
        width = min(int(rows.widths[start]), _FULL_WIDTH)
        if rows.is_even and draft.width in (0, width):
            draft.words.append(rows.words[rows.word_bounds[start] : rows.word_bounds[stop]])
            draft.width = width
        else:
            for first, end in pairwise(sorted({start, *turn_rows.tolist(), stop})):
                self._take_uneven(draft, rows, first, end)

    def _take_uneven(self, draft: _Draft, rows: _Rows, start: int, stop: int) -> None:
        """Check the rows of one sentence. One that is cut off at a `-` would lose its mentions."""
        table = [rows.fields(row) for row in range(start, stop)]
        widths = sorted(min(len(fields), _FULL_WIDTH) for fields in table)
        alone = len(table) == 1 and draft.width == _FULL_WIDTH
        if not draft.width or (rows.starts_turn[start] and not alone):
            draft.width = widths[len(widths) // 2]
        column = _WORD_COLUMN[min(draft.width, len(_WORD_COLUMN) - 1)]
        for row, fields in enumerate(table, start):
            place = f"line {self.lines + rows.lines[row] + 1}"
            if len(fields) < draft.width:
                self.problems.add(
                    f"{place}: {len(fields)} columns, where other rows have {draft.width}. "
                    "Is the line cut off?"
                )
            elif b" " in fields[-1] and _ends_in_cell(fields[-1].split()[-2]):
                self.problems.add(f"{place}: the last column has a space between its brackets")
            draft.words.append((fields[column] if len(fields) > column + 1 else b"-") + b"\n")

    def _obey(self, comment: bytes, line: int, token: int) -> None:
        if begin := _BEGIN.match(comment):
            self._refuse_unfinished()
            self.current = _Draft(_document_name(begin[1], len(self.drafts) + 1), line, token)
            self.drafts.append(self.current)
        elif self.current and _END.match(comment):
            self.current.end_token = token
            self.current = None
        elif self.current and comment == _EMPTY_TURN:
            self.current.turn_starts.append(token)
            self.current.speakers.append([])

    def _refuse_unfinished(self) -> None:
        if self.current:
            self.problems.add(
                f"line {self.current.line}: {self.current.name} has no `#end document`. "
                "Is the file cut off?"
            )

    def finish(self) -> list[Document]:
        if not self.problems.is_full:
            self._refuse_unfinished()
        self.problems.raise_if_any()
        codes, tokens, lines = np.concatenate(self.cells, axis=1)
        self.cells.clear()
        firsts = np.array([draft.first_token for draft in self.drafts], dtype=np.int64)
        owners = np.searchsorted(firsts, tokens, side="right") - 1
        cells = brackets.Cells(codes, owners, tokens - firsts[owners], lines)
        mentions = brackets.pair_brackets(self.path, self.table, cells).settle(
            self.path, len(self.drafts)
        )
        names = list(self.table.entity_numbers)
        return [
            Document(
                name=draft.name,
                line=draft.line,
                turn_lengths=list(
                    map(int.__sub__, [*draft.turn_starts[1:], draft.end_token], draft.turn_starts)
                ),
                words=b"".join(draft.words),
                mentions=spans,
                entity_names=names,
                speakers=draft.speakers if self.wants_speakers else None,
            )
            for draft, spans in zip(self.drafts, mentions, strict=True)
        ]
