"""JSON and JSON Lines as records, with errors that name the line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corefbench.errors import CorefbenchError, Problems
from corefbench.formats.source import numbered_lines, read_blocks

JSON_ERRORS = (msgspec.DecodeError, RecursionError)

Record = TypeVar("Record")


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


def stream_json_rows(path: Path, blocks: Iterable[bytes]) -> Iterator[tuple[int, Any]]:
    """Yield rows up to the first fault, and then raise an error that lists the faults."""
    rest, start = iter(blocks), b""
    while not start.strip() and (block := next(rest, None)):
        start += block
    if start.lstrip().startswith(b"["):
        yield from _array_rows(path, b"".join([start, *rest]))
        return
    problems = Problems(f"{path} is not valid JSON Lines")
    for number, line in numbered_lines(chain([start], rest)):
        if not line.strip():
            continue
        try:
            row = decode_json(line)
        except JSON_ERRORS as error:
            problems.add(f"line {number}: {json_fault(error)}")
            if number == 1 and (line.strip() == b"{" or _is_one_value(start)):
                problems.hint("Put each record on one line, or all of them in one JSON array.")
                break
            if line.lstrip().startswith(b"{'") and not problems.hints:
                problems.hint("These look like Python dicts. Write them with json.dumps.")
            if problems.is_full:
                break
        else:
            if not problems.count:
                yield number, row
    problems.raise_if_any()


def convert_rows(
    path: Path, rows: Iterable[tuple[int, Any]], record_type: type[Record]
) -> list[tuple[int, Record]]:
    """Check rows of JSON against a record type. Keys that it does not know are ignored."""
    records = []
    problems = Problems(f"{path} has rows of the wrong form")
    for line, row in rows:
        try:
            records.append((line, msgspec.convert(row, record_type)))
        except msgspec.ValidationError as error:
            problems.add(f"line {line}: {error}")
    problems.raise_if_any()
    return records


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


def _is_one_value(content: bytes) -> bool:
    with suppress(*JSON_ERRORS):
        return bool(msgspec.json.decode(content, type=msgspec.Raw))
    return False


def _null(constant: str) -> None:
    return None


def json_fault(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if "truncated" in str(error):
        return "the JSON is cut off"
    return str(error)


def _array_rows(path: Path, content: bytes) -> list[tuple[int, Any]]:
    rows = []
    line, position = 1, 0
    try:
        for raw in msgspec.json.decode(content, type=list[msgspec.Raw]):
            item = bytes(raw)
            start = content.index(item, position)
            line += content.count(b"\n", position, start)
            rows.append((line, msgspec.json.decode(item)))
            line += item.count(b"\n")
            position = start + len(item)
    except JSON_ERRORS as error:
        raise CorefbenchError(f"{path} is not a valid JSON array: {json_fault(error)}") from error
    return rows
