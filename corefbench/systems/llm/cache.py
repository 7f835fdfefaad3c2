"""A folder with a file for each reply of the model. Threads and processes may share it."""

import hashlib
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from corefbench.formats.output import refuse_unwritable, write_chunks
from corefbench.systems.llm.completions import Reply

_LATEST = 10_000


class Cache:
    """A file is named by a hash of `origin` and the request, before a server's changes to it."""

    def __init__(self, folder: Path, origin: object) -> None:
        refuse_unwritable(folder)
        self._folder, self._origin = folder, origin
        self._written: deque[tuple[Path, int]] = deque(maxlen=_LATEST)

    def get(self, request: Mapping[str, Any]) -> Reply | None:
        try:
            reply = msgspec.json.decode(self._path(request).read_bytes(), type=Reply)
        except (OSError, ValueError, msgspec.DecodeError):  # A damaged file is a miss too.
            return None
        return reply if _is_answer(reply, request) else None  # Earlier releases kept faults too.

    def put(self, request: Mapping[str, Any], reply: Reply, prompt_tokens: int) -> None:
        if _is_answer(reply, request):
            write_chunks(path := self._path(request), [msgspec.json.encode(reply)])
            self._written.append((path, prompt_tokens))

    def forget(self, *, longer_than: float) -> None:
        """Delete the replies that it was lately given for prompts of more tokens than that."""
        for path, prompt_tokens in self._written.copy():
            if prompt_tokens > longer_than:
                path.unlink(missing_ok=True)

    def _path(self, request: Mapping[str, Any]) -> Path:
        key = hashlib.sha256(msgspec.json.encode([self._origin, request], order="sorted"))
        return self._folder / f"{key.hexdigest()}.json"


def _is_answer(reply: Reply, request: Mapping[str, Any]) -> bool:
    """Anything else may be the server's doing, and end with a change in its settings."""
    return bool(reply.text.strip()) and not (
        reply.has_failed
        or reply.is_withheld
        or reply.ran_out_thinking(request.get("max_tokens", 0))
    )
