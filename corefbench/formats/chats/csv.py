"""A table with a turn a row, as CSV or TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats.chats.messages import Message, dialogues_of
from corefbench.formats.chats.raw_text import unlabelled
from corefbench.formats.chats.tables import (
    TITLE_ROWS,
    Row,
    has_speaker,
    has_text,
    header_rank,
    table_conversations,
)
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.source import MAX_LINE_BYTES, numbered_lines
from corefbench.schema import Dialogue

_SEPARATORS = ",;\t|"
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
"""What a spreadsheet would compute. A `'` before it keeps it text, and is taken off on reading."""
_COLUMN_NAME = re.compile(r"[\w .#-]{0,40}")
_TSV_ROW = re.compile(r"\n[^\t\n]+\t")


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])


def _headers(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line, split at each separator that it has."""
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            if len(cells := _cells(line, separator)) > 1 and any(cells):
                yield index, separator, cells


def recognises(source: Source) -> bool:
    if source.is_parquet or source.first_line.startswith((b"{", b"[")):
        return False
    if {".csv", ".tsv"} & {suffix.lower() for suffix in source.path.suffixes[-2:]}:
        return bool(source.first_line)
    lines = (source.comments + source.head).decode(errors="ignore").split("\n")[:TITLE_ROWS]
    for index, separator, cells in _headers(lines):
        if ": " not in cells[0] and has_text(cells) and has_speaker(cells):
            return True
        if index == 0 and len(lines) > 1 and all(map(_COLUMN_NAME.fullmatch, cells)):
            below = _cells(lines[1], separator)
            if len(below) == len(cells) and ": " not in below[0]:
                return True
    return False


def _conversations(source: Source, reading: ReadOptions) -> Iterator[tuple[str, list[Message]]]:
    lines = (line.decode() + "\n" for _, line in numbered_lines(source.blocks))
    top = [*islice(lines, TITLE_ROWS)]
    index, separator, header = max(
        _headers(top),
        key=lambda found: header_rank(found[2], reading),
        default=(0, ",", [top[0].strip()]),
    )
    rows = _rows(source.path, chain(top[index + 1 :], lines), index + 1, separator, header)
    yield from table_conversations(source.path, rows, reading)


def _rows(
    path: Path, lines: Iterable[str], skipped: int, separator: str, header: list[str]
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    line, names = skipped + 1, tuple(name.strip() for name in header[:width])
    try:
        for cells in reader:
            # Joined files repeat the header, and a table copied from Markdown ends in a fence.
            if any(map(str.strip, cells)) and cells not in (header, ["```"]):
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise CorefbenchError(
                        f"{path} line {line} has {counted(len(cells), 'cell')}, and the header "
                        f"{width}. Text with {separator!r} or a line break must stand in quotes."
                    )
                # Many write TSV without quoting, so that two stray quotes may swallow rows.
                if separator == "\t" and any(map(_TSV_ROW.search, cells)):
                    raise CorefbenchError(
                        f"{path} line {line}: a quote makes one cell of several lines that look "
                        "like rows. Save the table as CSV or as a workbook."
                    )
                yield Row(f"{path} line {line}", names, [*map(_unguarded, cells)])
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise CorefbenchError(
            f"{path} line {line}: a quote is not closed where its cell ends ({error}). Text that "
            'begins with a quote must itself stand in quotes, with each inner one doubled: """Hi"" '
            'she said".'
        ) from error


def _unguarded(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell).strip()


def _line(cells: Iterable[str]) -> str:
    text = io.StringIO()
    # All in quotes, since some locales split at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow("'" + cell if _FORMULA.match(cell) else cell for cell in cells)
    return text.getvalue()


def write(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    if mentions := sum(len(turn.mentions) for turn in turns):
        warn(f"{counted(mentions, 'mention')} left out: csv cannot hold them.")
    yield "\ufeffdialogue_id,speaker,text\r\n"  # Excel needs the mark to know UTF-8.
    for turn in turns:
        yield _line([turn.dialogue_id, " & ".join(turn.speakers), turn.text])


def read(source: Source, reading: ReadOptions) -> Contents:
    if reading.role == "predictions" and b"mentions" in source.first_line:
        raise CorefbenchError(f"{source.path} is CSV. Save predictions as JSON Lines or Parquet.")
    found = _conversations(source, reading)
    return unlabelled(source, reading, dialogues_of(source.path, reading.corpus, found))


FORMAT = Format(
    title="CSV or TSV, whose header has `speaker` and `text`",
    recognises=recognises,
    read=read,
    write=write,
)
