"""Turns a file, however it was saved, into UTF-8 text with `\\n` line ends, within size limits.

A file is read once from start to end, so a pipe serves as well.
"""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corefbench.errors import CorefbenchError, Problems

MIB = 2**20
MAX_BYTES = 2048 * MIB
MAX_LINE_BYTES = 256 * MIB
MAX_EXPANSION = 200
"""How many times its own size a gzip file may unpack to, once past FREE_EXPANSION_BYTES."""
FREE_EXPANSION_BYTES = 16 * MIB
_BLOCK_BYTES = MIB // 2  # Small enough that the arrays made from a block stay in the CPU's cache.
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OTHER_CONTAINERS = {
    b"PK\x03\x04": "a zip archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh9": "a bzip2 archive",
    b"PAR1": "a Parquet file",
    b"\x1f\x8b": "compressed twice",
}
JSON_ERRORS = (msgspec.DecodeError, RecursionError)

Record = TypeVar("Record")


def read_blocks(path: Path, *, max_bytes: int = MAX_BYTES) -> Iterator[bytes]:
    """Yield the text in blocks of whole lines, each line ending in a newline."""
    done = 0
    for block in _whole_lines(path, _as_utf8(path, _unpacked(path, max_bytes))):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not block.isascii():
            _check_utf8(path, block, done)
            # Files joined with `cat` have a BOM at the start of each part.
            block = block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if b"\0" in block:
            raise CorefbenchError(
                f"{path} holds NUL bytes: it is binary, damaged, or UTF-16 without a byte order "
                "mark. Save it as UTF-8."
            )
        done += block.count(b"\n")
        yield block


def read_bytes(path: Path, *, max_bytes: int = MAX_BYTES) -> bytes:
    return b"".join(read_blocks(path, max_bytes=max_bytes))


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    return read_bytes(path, max_bytes=max_bytes).decode()


def read_json(path: Path, record_type: type[Record]) -> Record:
    """Read a file that is one JSON value."""
    content = read_bytes(path)
    if not content.strip():
        raise CorefbenchError(f"{path} is empty.")
    try:
        return msgspec.json.decode(content, type=record_type)
    except JSON_ERRORS as error:
        raise CorefbenchError(f"{path} cannot be read: {json_fault(error)}") from error


def numbered_lines(blocks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    return enumerate(chain.from_iterable(block.splitlines() for block in blocks), 1)


def json_rows(path: Path, blocks: Iterable[bytes] | None = None) -> list[tuple[int, Any]]:
    """Read JSON Lines, or a JSON array of the same rows. Each row comes with its line number."""
    content = b"".join(read_blocks(path) if blocks is None else blocks)
    if content.lstrip().startswith(b"["):
        return _array_rows(path, content)
    rows = []
    problems = Problems(f"{path} is not valid JSON Lines")
    for number, line in numbered_lines([content]):
        if not line.strip():
            continue
        try:
            rows.append((number, decode_json(line)))
        except JSON_ERRORS as error:
            problems.add(f"line {number}: {json_fault(error)}")
            if number == 1 and _is_one_value(content):
                problems.hint(
                    "Put each record on one line, or all of them in one JSON array. "
                    "A file in the layout of Friends or MuDoCo can only be a --corpus."
                )
                break
            if line.lstrip().startswith(b"{'") and not problems.hints:
                problems.hint("These look like Python dicts. Write them with json.dumps.")
            if problems.is_full:
                break
    problems.raise_if_any()
    return rows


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


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CorefbenchError(f"{path} is a cut-off or damaged gzip file: {error}") from error
    except OSError as error:
        raise CorefbenchError(f"cannot read {path}: {error.strerror}") from error


def _unpacked(path: Path, max_bytes: int) -> Iterator[bytes]:
    too_large = f"{path} is larger than the limit of {max_bytes // MIB:,} MiB of text."
    with _opened(path) as file:
        size = path.stat().st_size if path.is_file() else None
        if size is not None and size > max_bytes:
            raise CorefbenchError(too_large)
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        total = 0
        while chunk := stream.read(_BLOCK_BYTES):
            total += len(chunk)
            if total > max_bytes:
                raise CorefbenchError(too_large)
            if size and total > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * file.tell()):
                raise CorefbenchError(
                    f"{path} unpacks to more than {MAX_EXPANSION} times its size, which is past "
                    "the limit. If it is real data, unpack it first."
                )
            yield chunk


def _as_utf8(path: Path, chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    for magic, kind in _OTHER_CONTAINERS.items():
        if first.startswith(magic):
            raise CorefbenchError(f"{path} is {kind}. Only plain text and gzip can be read.")
    encoding = next((name for bom, name in _WIDE_ENCODINGS.items() if first.startswith(bom)), None)
    if encoding is None:
        yield from chain([first], chunks)
        return
    try:
        for text in codecs.iterdecode(chain([first], chunks), encoding):
            yield text.encode()
    except UnicodeError as error:
        raise CorefbenchError(f"{path} is cut-off or damaged {encoding.upper()}.") from error


def _whole_lines(path: Path, chunks: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for chunk in chunks:
        # A final \r may be half of a \r\n, so it never ends a block.
        cut = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
        if cut:
            yield b"".join([*held, memoryview(chunk)[:cut]])
            held = []
        held.append(chunk[cut:])
        if sum(map(len, held)) > MAX_LINE_BYTES:
            raise CorefbenchError(
                f"{path} has a line longer than the limit of {MAX_LINE_BYTES // MIB} MiB."
            )
    if rest := b"".join(held):
        yield rest + b"\n"


def _check_utf8(path: Path, block: bytes, lines_before: int) -> None:
    try:
        block.decode()
    except UnicodeDecodeError as error:
        line = lines_before + block.count(b"\n", 0, error.start) + 1
        raise CorefbenchError(
            f"{path} line {line} is not UTF-8 (byte 0x{block[error.start]:02x}). "
            "Save the file as UTF-8."
        ) from error
