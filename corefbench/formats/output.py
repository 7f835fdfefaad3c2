"""Writing a file so that it appears whole or not at all."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.source import STANDARD_STREAM


def refuse_existing(path: Path, *, overwrite: bool) -> None:
    """Guard an output file before the work that fills it begins."""
    if path == STANDARD_STREAM:
        return
    if path.is_dir():
        raise CorefbenchError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():
        raise CorefbenchError(f"{path} is a device or a pipe. Name a regular file to write.")
    if path.exists() and not overwrite:
        raise CorefbenchError(f"{path} exists. Pass {argument('overwrite', True)} to replace it.")


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the name `path` only if the block ends without error."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    """Write atomically. A name that ends in `.gz` is compressed, the same bytes every time."""
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
        return
    with atomic_file(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0) as compressed:
                compressed.writelines(chunks)
        else:
            file.writelines(chunks)
