"""Parquet files as the rows that JSON Lines would give. pyarrow is imported only for one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from corefbench.errors import CorefbenchError
from corefbench.formats.source import MIB

_MAGIC = b"PAR1"
_BATCH_ROWS = 1024


def is_parquet(path: Path) -> bool:
    """Parquet is read from its end, so it cannot come through a pipe."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(len(_MAGIC))
                file.seek(-len(_MAGIC), os.SEEK_END)
                return start == file.read() == _MAGIC
    return False


def parquet_columns(path: Path) -> list[str]:
    with _opened(path) as file:
        return [*file.schema_arrow.names]


def parquet_rows(path: Path, max_bytes: int) -> Iterator[tuple[int, Any]]:
    """Yield each row with its number, from 1."""
    size = count = 0
    with _opened(path) as file:
        for batch in file.iter_batches(_BATCH_ROWS):
            size += batch.nbytes + batch.num_rows
            if size > max_bytes:
                raise CorefbenchError(f"{path} unpacks past the limit of {max_bytes // MIB:,} MiB.")
            yield from enumerate(batch.to_pylist(), count + 1)
            count += batch.num_rows


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise CorefbenchError(f"{path} is a damaged Parquet file: {error}") from error
