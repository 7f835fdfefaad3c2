"""Keeps replies on disk, a file each, so that a repeated run sends no request."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from corefbench.errors import CorefbenchError
from corefbench.systems.llm.server import Reply


class ReplyCache:
    """`origin` is all that shapes a reply besides its request. Processes may share a folder."""

    def __init__(self, folder: Path, origin: object) -> None:
        self._folder = folder
        self._origin = origin
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)

    def get(self, request: object) -> Reply | None:
        with suppress(OSError, ValueError, msgspec.DecodeError):  # A damaged file is a miss.
            return msgspec.json.decode(self._path(request).read_bytes(), type=Reply)
        return None

    def put(self, request: object, reply: Reply) -> None:
        draft = self._folder / f".{os.urandom(8).hex()}"
        with self._writing():
            draft.write_bytes(msgspec.json.encode(reply))
            draft.replace(self._path(request))

    def _path(self, request: object) -> Path:
        key = msgspec.json.encode([self._origin, request], order="sorted")
        return self._folder / f"{hashlib.sha256(key).hexdigest()}.json"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CorefbenchError(
                f"cannot keep replies in the folder {self._folder}: {error.strerror}."
            ) from error
