"""An Excel workbook, each of whose sheets is a table with a turn a row."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from corefbench.errors import CorefbenchError, excerpt, warn
from corefbench.formats.chats.messages import Message, dialogues_of
from corefbench.formats.chats.raw_text import cell_text, unlabelled
from corefbench.formats.chats.tables import TITLE_ROWS, Row, header_rank, table_conversations
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.source import MAX_BYTES, MIB


def read(source: Source, reading: ReadOptions) -> Contents:
    found = _conversations(source.path, reading)
    return unlabelled(source, reading, dialogues_of(source.path, reading.corpus, found))


def _conversations(path: Path, reading: ReadOptions) -> Iterator[tuple[str, list[Message]]]:
    import zipfile

    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise CorefbenchError(f"{path} unpacks past the limit of {MAX_BYTES // MIB:,} MiB.")
        with path.open("rb") as file:  # Given a name, openpyxl would insist on its suffix.
            with warnings.catch_warnings(action="ignore"):  # They are about styles.
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield from _sheets(path, book.worksheets, reading)
    except (CorefbenchError, Warning):
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise.
        raise CorefbenchError(
            f"{path} is a damaged workbook, or another zip archive, which must be unpacked: {error}"
        ) from error


def _sheets(
    path: Path, sheets: list[Any], reading: ReadOptions
) -> Iterator[tuple[str, list[Message]]]:
    def rank(row: tuple[int, tuple[str, ...]]) -> tuple[int, int]:
        return header_rank(row[1], reading)

    tops = {sheet: top for sheet in sheets if (top := [*islice(_cells(sheet), TITLE_ROWS)])}
    headers = {sheet: max(top, key=rank) for sheet, top in tops.items()}
    best = max((rank(header)[0] for header in headers.values()), default=0)
    for sheet, (start, header) in headers.items():
        if rank((start, header))[0] < best:
            warn(f"{path}: the sheet {excerpt(sheet.title)} is no table of turns, and is left out.")
            continue
        place, padding = f"{path} sheet {excerpt(sheet.title)} row", [""] * len(header)
        rows = (
            Row(f"{place} {number}", header, [*cells, *padding])
            for number, cells in _cells(sheet)
            if number > start and cells != header
        )
        yield from table_conversations(path, rows, reading)


def _cells(sheet: Any) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row that is not empty, with its number."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs declare them wrongly, and rows would be lost.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cells := tuple(unescape(cell_text(value)).strip() for value in values)):
            yield number, cells


FORMAT = Format(
    title="an Excel workbook (.xlsx), whose header has `speaker` and `text`",
    recognises=lambda source: source.is_zip,
    read=read,
)
