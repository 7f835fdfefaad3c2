"""The one way to open a text file: plain or gzip, with any byte order mark and line ends."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from corefbench.errors import CorefbenchError, argument

STANDARD_STREAM = Path("-")
"""Stands for stdin where a file is read, and for stdout where one is written."""
MIB = 2**20
MAX_BYTES = 2048 * MIB
MAX_LINE_BYTES = 256 * MIB
MAX_EXPANSION = 200
"""How many times its own size a gzip file may unpack to, once past FREE_EXPANSION_BYTES."""
FREE_EXPANSION_BYTES = 16 * MIB
_BLOCK_BYTES = MIB // 4  # Small enough that the arrays made from a block stay in the CPU's cache.
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "UTF-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "UTF-16",
    (codecs.BOM_UTF8,): "UTF-8",
}


class _CountingReader(io.BufferedReader):
    """A pipe cannot `tell` how much of it was read."""

    taken = 0

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self.taken += len(data)
        return data


def read_blocks(
    path: Path, *, max_bytes: int = MAX_BYTES, encoding: str | None = None
) -> Iterator[bytes]:
    """Yield UTF-8 in blocks of whole lines, each ending in `\\n`. A pipe serves as well.

    `encoding` is that of a file without a byte order mark.
    """
    too_large = f"{path} is larger than the limit of {max_bytes // MIB:,} MiB of text."
    is_stdin, size, lines = path == STANDARD_STREAM, 0, 0
    try:
        if not is_stdin and path.stat().st_size > max_bytes:
            raise CorefbenchError(too_large)
        raw = io.FileIO(sys.stdin.fileno(), closefd=False) if is_stdin else io.FileIO(path)
        with _CountingReader(raw) as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            marked = (e for m, e in _BYTE_ORDER_MARKS.items() if stream.peek(4).startswith(m))
            encoding = next(marked, encoding or "UTF-8")
            text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
            while start := text.read(_BLOCK_BYTES):
                start += text.readline(min(max_bytes, MAX_LINE_BYTES))
                block = _utf8(path, start, lines, encoding)
                size, lines = size + len(block), lines + _count_lines(block)
                if size > max_bytes:
                    raise CorefbenchError(too_large)
                if stream is not file and size > max(
                    FREE_EXPANSION_BYTES, MAX_EXPANSION * file.taken
                ):
                    raise CorefbenchError(
                        f"{path} unpacks to more than {MAX_EXPANSION} times its size, which is "
                        "past the limit. If it is real data, unpack it first."
                    )
                if len(block) - block.rfind(b"\n", 0, -1) > MAX_LINE_BYTES:
                    raise CorefbenchError(
                        f"{path} has a line longer than the limit of {MAX_LINE_BYTES // MIB} MiB."
                    )
                yield block
    except LookupError as error:
        raise CorefbenchError(f"{encoding!r} is no text encoding, as cp1252 is.") from error
    except UnicodeError as error:
        raise CorefbenchError(f"{path} is cut-off or damaged {encoding}.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CorefbenchError(f"{path} is a cut-off or damaged gzip file: {error}") from error
    except OSError as error:
        raise CorefbenchError(f"cannot read {path}: {error.strerror}") from error


def _count_lines(block: bytes) -> int:
    """Ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, dtype=np.uint8) == ord("\n")))


def _utf8(path: Path, text: str, lines_before: int, encoding: str) -> bytes:
    if "\0" in text:
        raise CorefbenchError(
            f"{path} holds NUL bytes: it is binary, an archive other than gzip, damaged, or UTF-16 "
            "without a byte order mark. Save it as UTF-8 text or as .xlsx, or pass "
            f"{argument('encoding')}."
        )
    if "\ufeff" in text:  # Files joined with `cat` have one at the start of each part.
        text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    try:
        return (text if text.endswith("\n") else text + "\n").encode()
    except UnicodeEncodeError as error:
        line = lines_before + text.count("\n", 0, error.start) + 1
        raise CorefbenchError(
            f"{path} line {line} is not {encoding}. Save it as UTF-8, or name the encoding of a "
            f"corpus, as in {argument('encoding', 'cp1252')}."
        ) from None


def is_zip(path: Path) -> bool:
    """It is read from its end, so it cannot come through a pipe."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4) == b"PK\x03\x04"
    return False


def read_bytes(path: Path, *, max_bytes: int = MAX_BYTES) -> bytes:
    return b"".join(read_blocks(path, max_bytes=max_bytes))


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    return read_bytes(path, max_bytes=max_bytes).decode()


def numbered_lines(blocks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    return enumerate(chain.from_iterable(block.splitlines() for block in blocks), 1)
