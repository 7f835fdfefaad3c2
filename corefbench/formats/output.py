"""Writing a file so that it appears whole or not at all."""

import errno
import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.folders import data_files, is_folder
from corefbench.formats.source import STANDARD_STREAM
from corefbench.terminal import printable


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
    if path.exists() and not os.access(path, os.W_OK):
        raise CorefbenchError(f"{path} is read-only. Name another file to write.")
    refuse_unwritable(path.resolve().parent)


def refuse_unwritable(folder: Path) -> None:
    """Try the folder, or the nearest above it that exists, since permissions do not tell all."""
    nearest = next(f for f in (folder.absolute(), *folder.absolute().parents) if f.exists())
    try:
        tempfile.NamedTemporaryFile(dir=nearest, prefix=".corefbench-").close()
    except OSError as error:
        raise CorefbenchError(f"cannot write in {nearest}: {error.strerror}.") from error


def refuse_input(output: Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is one of `inputs` under any name, or lies in a folder among them."""
    if output == STANDARD_STREAM:
        return
    for path in (Path(name) for name in inputs if name):
        if is_folder(path) and output.resolve().is_relative_to(path.resolve()):
            raise CorefbenchError(
                f"{output} is inside {path}, all of whose files are read. Write somewhere else."
            )
        if any(_is_same(output, file) for file in data_files(path)):
            raise CorefbenchError(f"{output} is also an input, which would be lost. Name another.")


def _is_same(output: Path, file: Path) -> bool:
    try:
        return os.path.samestat(
            os.fstat(0) if file == STANDARD_STREAM else file.stat(), output.stat()
        )
    except OSError:
        return False


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name the file in an error that names none, as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(path)
        raise


def keep_mode(old: Path, new: Path) -> None:
    """What replaces a private file is private too. Some file systems have no modes."""
    with suppress(OSError):
        shutil.copymode(old, new)


@contextmanager
def atomic_file(path: Path, partial: Path | None = None) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the name `path` only if the block ends without error.

    If it is named as `partial`, it is kept after an error.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = partial or path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with writing_to(partial or path), temporary.open("wb" if partial else "xb") as file:
            keep_mode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        if not partial:
            temporary.unlink(missing_ok=True)


def _write_stdout(chunks: Iterable[bytes]) -> None:
    """A pipe gets each chunk exactly, and at once. A terminal gets control characters as text."""
    stdout = sys.stdout  # Making the chunks may redirect it.
    is_terminal = stdout.isatty()
    stdout.flush()
    for chunk in chunks:
        if is_terminal:
            chunk = printable(chunk.decode().replace("\r\n", "\n")).encode()
        stdout.buffer.write(chunk)
        stdout.buffer.flush()


def write_chunks(path: Path, chunks: Iterable[bytes], partial: Path | None = None) -> None:
    """Write atomically. A name that ends in `.gz` is compressed, the same bytes every time."""
    if path == STANDARD_STREAM:
        _write_stdout(chunks)
        return
    with atomic_file(path, partial) as file, ExitStack() as stack:
        is_packed = path.suffix.lower() == ".gz"
        sink = (
            stack.enter_context(gzip.GzipFile("", "wb", fileobj=file, mtime=0))
            if is_packed
            else file
        )
        for chunk in chunks:
            sink.write(chunk)
            if partial:  # So that a kill leaves it there.
                file.flush()
