"""JSON and JSON Lines as records, with errors that name the line."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corefbench.errors import CorefbenchError, Problems
from corefbench.formats.frames import restored
from corefbench.formats.source import numbered_lines, read_blocks

JSON_ERRORS = (msgspec.DecodeError, RecursionError)
_CUT_OFF = "the JSON is cut off"
_SCANNER = json.JSONDecoder()
_GAPS = (re.compile(r"(?:[ \t\n,]|\[[ \t\n,]*+\])*+"), re.compile(r"[ \t\n,]*"))
"""What may stand between rows: outside an array, and inside one."""
_NO_LINE_OF_JSON = re.compile(r"\{[ \t]*\n|\[")
_LINES_AT_ONCE = 64

Record = TypeVar("Record")


class NotJsonError(CorefbenchError):
    """The text is at fault, and not the file that holds it."""


def read_json(
    path: Path, record_type: type[Record], blocks: Iterable[bytes] | None = None
) -> Record:
    """Read a file that is one JSON value."""
    content = b"".join(read_blocks(path) if blocks is None else blocks)
    if not content.strip():
        raise CorefbenchError(f"{path} is empty.")
    try:
        return msgspec.json.decode(content, type=record_type)
    except JSON_ERRORS as error:
        raise CorefbenchError(f"{path} cannot be read: {json_fault(error)}") from error


def json_rows(path: Path, blocks: Iterable[bytes] | None = None) -> list[tuple[int, Any]]:
    """Read JSON Lines, or a JSON array of the same rows. Each row comes with its line number."""
    return [*stream_json_rows(path, read_blocks(path) if blocks is None else blocks)]


def stream_json_rows(
    path: Path, blocks: Iterable[bytes], *, split_arrays: bool = True
) -> Iterator[tuple[int, Any]]:
    """Yield the rows as they are read. They may also be indented, or joined without newlines."""
    lines = numbered_lines(blocks)
    for number, line in lines:
        if not (start := line.lstrip()):
            continue
        if not start.startswith(b"["):
            try:
                row = decode_json(line)
            except JSON_ERRORS:
                pass
            else:
                yield number, row
                continue
        rest = chain([line], (text for _, text in lines))
        yield from _rows_in_any_arrangement(path, number, rest, split_arrays)


def _rows_in_any_arrangement(
    path: Path, number: int, lines: Iterator[bytes], split_arrays: bool
) -> Iterator[tuple[int, Any]]:
    """Read values that stand in arrays or outside them, from the line `number` on."""
    text, at, in_array = "", 0, False

    def read_more() -> bool:
        nonlocal text, at
        more = [*islice(lines, max(_LINES_AT_ONCE, text.count("\n", at)))]
        if more:
            text, at = text[at:] + b"\n".join([*more, b""]).decode(), 0
        return bool(more)

    while at < len(text) or read_more():
        start = gap.end() if (gap := _GAPS[in_array].match(text, at)) else at
        number, at = number + text.count("\n", at, start), start
        if at == len(text):
            continue
        if split_arrays and text[at] == "[]"[in_array]:
            at, in_array = at + 1, not in_array
            continue
        try:
            end = _SCANNER.raw_decode(text, at)[1]
            row = decode_json(text[at:end].encode())
        except (ValueError, *JSON_ERRORS) as error:
            place = getattr(error, "pos", at)
            is_cut = place >= len(text) - 1
            if place == len(text) and read_more():
                continue
            if not in_array and not _NO_LINE_OF_JSON.match(text, at):
                _refuse_lines(path, number, chain(text[at:].encode().splitlines(), lines))
            fault = getattr(error, "msg", json_fault(error))
            line = number + text.count("\n", at, min(place, len(text) - 1))
            raise NotJsonError(
                f"{path} line {line} is not valid JSON: {_CUT_OFF if is_cut else fault}"
            ) from error
        yield number, row
        number, at = number + text.count("\n", at, end), end
    if in_array:
        raise NotJsonError(f"{path} is not a valid JSON array: {_CUT_OFF}")


def _refuse_lines(path: Path, first: int, lines: Iterable[bytes]) -> None:
    problems = Problems(f"{path} is not valid JSON Lines")
    for number, line in enumerate(lines, first):
        try:
            decode_json(line.strip() or b"{}")
        except JSON_ERRORS as error:
            problems.add(f"line {number}: {json_fault(error)}")
            if line.lstrip().startswith(b"{'") and not problems.hints:
                problems.hint("These look like Python dicts. Write them with json.dumps.")
            if problems.is_full:
                break
    problems.raise_if_any(NotJsonError)


def convert_rows(
    path: Path, rows: Iterable[tuple[int, Any]], record_type: type[Record]
) -> list[tuple[int, Record]]:
    """Check rows of JSON against a record type. Keys that it does not know are ignored."""
    records = []
    problems = Problems(f"{path} has rows of the wrong form")
    for line, row in rows:
        try:
            records.append((line, convert_row(row, record_type)))
        except JSON_ERRORS as error:
            problems.add(f"line {line}: {json_fault(error)}")
            if problems.is_full:
                break
    problems.raise_if_any()
    return records


def convert_row(row: Any, record_type: type[Record]) -> Record:
    """Also take a row that has been through a data frame. Raises one of JSON_ERRORS."""
    try:
        return msgspec.convert(row, record_type)
    except msgspec.ValidationError as error:
        if "missing required field" in str(error):
            raise
        return msgspec.convert(restored(row), record_type)


def decode_json(content: bytes) -> Any:
    """Also accept the NaN and Infinity that Python writes, as in a confidence beside a mention."""
    try:
        return msgspec.json.decode(content)
    except msgspec.DecodeError:
        if b"NaN" in content or b"Infinity" in content:
            with suppress(ValueError):
                # Through msgspec again, so that nothing else that it would refuse gets in.
                return msgspec.json.decode(json.dumps(json.loads(content, parse_constant=_null)))
        raise


def _null(constant: str) -> None:
    return None


def json_fault(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if "truncated" in str(error):
        return _CUT_OFF
    return str(error)
