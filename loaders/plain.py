"""Reading plain UTF-8 source files."""

from pathlib import Path
from typing import TypeVar

import msgspec

_T = TypeVar("_T")


def read_bytes(path: Path) -> bytes:
    return path.read_bytes()


def read_json(path: Path, shape: type[_T]) -> _T:
    return msgspec.json.decode(read_bytes(path), type=shape)
