"""What a format offers, the open file that it is shown, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from corefbench.errors import CorefbenchError
from corefbench.formats.document import Document
from corefbench.formats.json_rows import JSON_ERRORS, decode_json, json_rows
from corefbench.formats.predictions import PredictionFile
from corefbench.formats.source import MAX_BYTES, read_blocks
from corefbench.schema import Dialogue

_CONTENT_LINE = re.compile(rb"^[^\S\n]*([^#\s].*)", re.MULTILINE)
_HEAD_BYTES = 4096


class Source:
    """A file that every format may look at, and one may then read. It is opened only once."""

    def __init__(self, path: Path, *, max_bytes: int = MAX_BYTES) -> None:
        self.path = path
        rest, seen, found = read_blocks(path, max_bytes=max_bytes), [], None
        while not found and (block := next(rest, None)):
            seen.append(block)
            found = _CONTENT_LINE.search(block)
        self.blocks: Iterator[bytes] = chain(seen, rest)
        self.comments = b"".join([*seen[:-1], seen[-1][: found.start()]] if found else seen)
        """The lines before `first_line`, which are blank or start with `#`."""
        self.first_line = found[1] if found else b""
        self.head = seen[-1][found.start(1) :][:_HEAD_BYTES] if found else b""
        """The text from `first_line` on, for a few kilobytes."""

    @cached_property
    def rows(self) -> list[tuple[int, Any]]:
        """The whole file as JSON Lines or a JSON array, each row with its line number."""
        if rows := json_rows(self.path, self.blocks):
            return rows
        raise CorefbenchError(f"{self.path} is empty.")

    @cached_property
    def keys(self) -> Set[str]:
        """Those of the first row, if that is a JSON object."""
        row = None
        if self.first_line.startswith(b"{"):
            with suppress(*JSON_ERRORS):
                row = decode_json(self.first_line)
        elif self.first_line.startswith(b"["):
            row = self.rows[0][1]
        return row.keys() if isinstance(row, dict) else set()


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file is read for."""

    role: Literal["corpus", "key", "predictions"]
    """Only a corpus needs its speakers."""
    corpus: str
    """The name that its dialogues get."""
    skip_unsupported: bool = False


class Contents(NamedTuple):
    """A format fills in the one that is nearest to its files. The others are derived."""

    documents: Sequence[Document] = ()
    dialogues: Sequence[Dialogue] = ()
    predictions: PredictionFile | None = None


@dataclass(frozen=True, kw_only=True)
class Format:
    title: str
    """Its name and how it is known, for the error about a file of no format."""
    recognises: Callable[[Source], object]
    read: Callable[[Source, Reading], Contents]
    write: Callable[[Sequence[Dialogue]], Iterable[str]] | None = None
