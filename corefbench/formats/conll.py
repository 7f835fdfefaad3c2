"""CoNLL-2012: a token a row, coreference in the last column.

Rows are handled a block at a time as arrays, since files of millions of rows are scored.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Flags, Ints, run_starts
from corefbench.errors import CorefbenchError, Problems
from corefbench.formats import brackets
from corefbench.formats.columns import Columns
from corefbench.formats.conll_cells import (
    CellTable,
    is_cell,
    refuse_other_column,
    refuse_stray_ids,
    without_marked_ids,
)
from corefbench.formats.conll_layout import (
    WORD_COLUMN,
    Layout,
    default_word_column,
    named_columns,
    split_at_tabs,
    split_row,
)
from corefbench.formats.document import UNNAMED, Document, flatten, join_speakers
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.ids import BEGIN, name_in_header

_BEGIN = re.compile(BEGIN.encode(), re.IGNORECASE)
_END = re.compile(rb"#\s*end\s+document\b", re.IGNORECASE)
_EMPTY_TURN = b"# empty turn"
_FULL_WIDTH = 12
_WORD_COLUMN = np.array(WORD_COLUMN)


def read(source: Source, reading: ReadOptions) -> Contents:
    reader = _Reader(source.path, reading)
    for block in source.blocks:
        reader.feed(block)
        if reader.problems.is_full:
            break
    return Contents(documents=reader.finish())


def marked_lines(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Yield each line, and whether it is a token's row."""
    width = 0
    for block in blocks:
        rows = _Rows(block, True, width)
        width = int(rows.widths[-1]) if len(rows.widths) else width
        is_row = set(rows.lines.tolist())
        yield from ((line, index in is_row) for index, line in enumerate(rows.texts[:-1]))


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


def _ends_in_cell(line: bytes) -> bool:
    return not _BEGIN.match(line) and is_cell(line.rsplit(None, 1)[-1])


@dataclass(slots=True)
class _Draft:
    """A document that may go on in the next block. Tokens are counted over the file."""

    name: str
    line: int
    first_token: int
    end_token: int = 0
    words: list[bytes] = field(default_factory=list)
    turn_starts: list[int] = field(default_factory=list)
    speakers: list[list[str]] | None = None
    rows: list[tuple[int, bytes]] = field(default_factory=list)
    """With their line numbers. Kept only for the layout, until the document ends."""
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

    @cached_property
    def texts(self) -> list[bytes]:
        """All the lines of the block."""
        return self.columns.block.split(b"\n")


class _Reader:
    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self.path, self.skip = path, reading.skip_unsupported
        self.layout: Layout | None = None
        """None where no word is shown to a system, so that their columns need not be certain."""
        if reading.role == "corpus" or reading.columns:
            named = named_columns(reading.columns)
            self.layout = Layout(path, named, strict=reading.role != "predictions")
        self.sample = b""
        self.problems = Problems(f"{path} is not valid CoNLL-2012")
        self.table = CellTable()
        self.cells: list[Ints] = [np.empty((3, 0), dtype=np.int64)]
        self.drafts: list[_Draft] = []
        self.current: _Draft | None = None
        self.lines = self.tokens = 0
        self.after_break = True

    def feed(self, block: bytes) -> None:
        rows = _Rows(block, self.after_break, self.current.width if self.current else 0)
        if not self.sample and b"(" in block.replace(b"document (", b""):
            self.sample = block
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
        if self.layout:
            indexes = rows.lines[start:stop].tolist()
            draft.rows += [(self.lines + i + 1, rows.texts[i]) for i in indexes]
        width = min(int(rows.widths[start]), _FULL_WIDTH)
        if rows.is_even and draft.width in (0, width):
            draft.words.append(rows.words[rows.word_bounds[start] : rows.word_bounds[stop]])
            draft.width = width
        else:
            for first, end in pairwise(sorted({start, *turn_rows.tolist(), stop})):
                self._take_uneven(draft, rows, first, end)

    def _take_uneven(self, draft: _Draft, rows: _Rows, start: int, stop: int) -> None:
        """Check the rows of one sentence. One that is cut off at a `-` would lose its mentions."""
        table = [split_row(rows.texts[index]) for index in rows.lines[start:stop].tolist()]
        widths = sorted(min(len(fields), _FULL_WIDTH) for fields in table)
        alone = len(table) == 1 and draft.width == _FULL_WIDTH
        if not draft.width or (rows.starts_turn[start] and not alone):
            draft.width = widths[len(widths) // 2]
        column = default_word_column(draft.width)
        for row, fields in enumerate(table, start):
            place = f"line {self.lines + rows.lines[row] + 1}"
            if len(fields) < draft.width:
                fields = max(fields, split_at_tabs(rows.texts[rows.lines[row]]), key=len)
            if len(fields) < draft.width:
                self.problems.add(
                    f"{place}: {len(fields)} columns, where other rows have {draft.width}. "
                    "Is the line cut off, or its word blank?"
                )
            elif b" " in fields[-1] and _ends_in_cell(fields[-1].split()[-2]):
                self.problems.add(f"{place}: the last column has a space between its brackets")
            word = fields[column] if len(fields) > column + 1 else b"-"
            draft.words.append((word or b"_") + b"\n")

    def _obey(self, comment: bytes, line: int, token: int) -> None:
        if begin := _BEGIN.match(comment):
            self._refuse_unfinished()
            name = name_in_header(begin[1].decode(), f"{UNNAMED}{len(self.drafts) + 1}")
            self.current = _Draft(name, line, token)
            self.drafts.append(self.current)
        elif self.current and _END.match(comment):
            self.current.end_token = token
            if self.layout and not self.problems.count:
                self._lay_out(self.current, self.layout)
            self.current = None
        elif self.current and comment == _EMPTY_TURN:
            self.current.turn_starts.append(token)

    def _lay_out(self, draft: _Draft, layout: Layout) -> None:
        bounds = [token - draft.first_token for token in (*draft.turn_starts, draft.end_token)]
        words, draft.speakers = layout.read([draft.rows[a:b] for a, b in pairwise(bounds)])
        draft.words, draft.rows = [words], []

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
        if self.layout:
            self.layout.check()
        codes, tokens, lines = np.concatenate(self.cells, axis=1)
        self.cells.clear()
        firsts = np.array([draft.first_token for draft in self.drafts], dtype=np.int64)
        owners = np.searchsorted(firsts, tokens, side="right") - 1
        cells = brackets.Cells(codes, owners, tokens - firsts[owners], lines)
        if not len(codes):
            refuse_other_column(self.path, self.sample)
        paired = brackets.pair_brackets(self.path, self.table, cells, skip_unbalanced=self.skip)
        refuse_stray_ids(self.path, self.table, cells, paired)
        names = list(self.table.entity_numbers)
        breaks = [token for draft in self.drafts for token in draft.turn_starts]
        sentences = np.searchsorted(
            breaks, firsts[paired.documents] + paired.mentions[:, 0], side="right"
        )
        paired, marked = without_marked_ids(self.path, names, paired, sentences, skip=self.skip)
        skipped = Counter([*paired.unbalanced, *marked])
        mentions = paired.settle(self.path, len(self.drafts))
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
                speakers=draft.speakers,
                skipped=skipped[index],
            )
            for index, (draft, spans) in enumerate(zip(self.drafts, mentions, strict=True))
        ]
