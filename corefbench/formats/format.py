"""What a format offers, the open file that it is shown, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.document import Document
from corefbench.formats.json_rows import NotJsonError, stream_json_rows
from corefbench.formats.parquet_rows import is_parquet, parquet_columns, parquet_rows
from corefbench.formats.predictions import PredictionFile
from corefbench.formats.source import MAX_BYTES, is_zip, read_blocks
from corefbench.schema import Dialogue

_CONTENT_LINE = re.compile(rb"^[^\S\n]*((?!//|```)[^#\s].*)", re.MULTILINE)
_ASIDE = re.compile(rb"\n(?:#|//|```).*")
"""A comment among rows of JSON, or the fence of a Markdown block around them."""
_HEAD_BYTES = 4096


class Source:
    """A file that every format may look at, and one may then read. It is opened only once."""

    def __init__(
        self,
        path: Path,
        *,
        max_bytes: int = MAX_BYTES,
        encoding: str | None = None,
        select: str | None = None,
    ) -> None:
        self.path, self._max_bytes, self.select = path, max_bytes, select
        self.is_one_split = False
        """Set where a split is asked for, so that rows of several cannot pass for it."""
        self.is_parquet = is_parquet(path)
        """Such a file has `keys` and rows, and no text."""
        self.is_zip = is_zip(path)
        """As a workbook is. It has neither."""
        rest = read_blocks(path, max_bytes=max_bytes, encoding=encoding)
        rest = iter(()) if self.is_parquet or self.is_zip else rest
        seen, found = [], None
        while not found and (block := next(rest, None)):
            seen.append(block)
            found = _CONTENT_LINE.search(block)
        self.blocks: Iterator[bytes] = chain(seen, rest)
        self.comments = b"".join([*seen[:-1], seen[-1][: found.start()]] if found else seen)
        """The lines before `first_line`, which are blank, comments or a Markdown fence."""
        self.first_line = found[1] if found else b""
        self.head = seen[-1][found.start(1) :][:_HEAD_BYTES] if found else b""
        """The text from `first_line` on, for a few kilobytes."""

    def place(self, number: int) -> str:
        return f"{self.path} {'row' if self.is_parquet else 'line'} {number}"

    def stream_rows(self, *, split_arrays: bool = True) -> Iterator[tuple[int, Any]]:
        """The rows of JSON Lines, a JSON array or Parquet, each with its line or row number."""
        if "rows" in self.__dict__:
            return iter(self.rows)
        if self.is_parquet:
            rows = parquet_rows(self.path, self._max_bytes)
        else:
            rows = self._json_rows(self.blocks, split_arrays)
        return self._of_one_split(rows) if self.is_one_split else rows

    def _of_one_split(self, rows: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        splits = set()
        for number, row in rows:
            if isinstance(row, dict) and isinstance(row.get("split"), str):
                splits.add(excerpt(row["split"]))
            if len(splits) > 1:
                raise CorefbenchError(
                    f"{self.path} mixes the splits {' and '.join(sorted(splits))}. Save the one "
                    "that you mean apart, or name no split for all of it."
                )
            yield number, row

    def _json_rows(self, blocks: Iterable[bytes], split_arrays: bool) -> Iterator[tuple[int, Any]]:
        bare = (_ASIDE.sub(b"\n", b"\n" + block)[1:] for block in blocks)
        return stream_json_rows(self.path, bare, split_arrays=split_arrays)

    @cached_property
    def rows(self) -> list[tuple[int, Any]]:
        """All of `stream_rows`."""
        if rows := [*self.stream_rows()]:
            return rows
        raise CorefbenchError(f"{self.path} is empty.")

    @cached_property
    def first_row(self) -> Any:
        """None if the file is not JSON or Parquet. Looking at it takes nothing from the rest."""
        row = None
        if self.is_parquet:
            _, row = next(self.stream_rows(), (0, None))
        elif self.first_line.startswith((b"{", b"[")):
            seen: list[bytes] = []
            with suppress(NotJsonError):
                _, row = next(self._json_rows(_noted(self.blocks, seen), True), (0, None))
            self.blocks = chain(seen, self.blocks)
        return row

    @cached_property
    def keys(self) -> Set[str]:
        """Those of the first row, if that is a JSON object, or Parquet's columns."""
        if self.is_parquet:
            return dict.fromkeys(parquet_columns(self.path)).keys()
        return self.first_row.keys() if isinstance(self.first_row, dict) else set()


def _noted(blocks: Iterable[bytes], seen: list[bytes]) -> Iterator[bytes]:
    for block in blocks:
        seen.append(block)
        yield block


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file is read for, and how. Each field with a default is an option of the user's.

    Every function that reads a file takes it as a keyword, and a run's header keeps it, so its
    value is one that JSON can hold.
    """

    role: Literal["corpus", "key", "predictions"]
    """Only a corpus needs its speakers."""
    corpus: str
    """The name that its dialogues get."""
    split: str | None
    """The one that was asked for, if any was."""
    skip_unsupported: bool = False
    speaker_column: str | None = None
    text_column: str | None = None
    dialogue_column: str | None = None
    select: str | None = None
    """A JMESPath expression that makes `{id, messages}` of a row of JSON, or a list of those."""
    encoding: str | None = None
    skip_unlabelled: bool = False
    keep_unlabelled: bool = False
    predictions_key: str | None = None
    """The key of each row that holds the predictions."""
    columns: str | dict[str, int] | None = None
    """Of CoNLL, counted from 1, as in `word=2,speaker=11`."""
    turns: Literal["sentence", "speaker"] | None = None
    """What makes a turn, in place of the file's own."""


READING_OPTIONS = {f.name: f.default for f in fields(ReadOptions) if f.default is not MISSING}
RESPONSE_OPTIONS = ("skip_unsupported", "predictions_key", "columns")
"""Those that bear on predictions too, and so are of use beside a built-in corpus."""


def reading_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the options that are set."""
    if unknown := given.keys() - READING_OPTIONS.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {
        name: value for name, value in given.items() if value and value != READING_OPTIONS[name]
    }


def take_reading(keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the reading options from a function's keywords, and return those that are set."""
    return reading_options({n: keywords.pop(n) for n in READING_OPTIONS if n in keywords})


class Contents(NamedTuple):
    """A format fills in the one that is nearest to its files. The others are derived."""

    documents: Sequence[Document] = ()
    dialogues: Iterable[Dialogue] = ()
    """May be a generator, so that a large file is never held whole."""
    predictions: PredictionFile | None = None


@dataclass(frozen=True, kw_only=True)
class Format:
    title: str
    """Its name and how it is known, for the error about a file of no format."""
    recognises: Callable[[Source], object]
    read: Callable[[Source, ReadOptions], Contents]
    write: Callable[[Sequence[Dialogue]], Iterable[str]] | None = None
    rewrite: Callable[[Source, Sequence[Document]], Iterable[bytes]] | None = None
    """Copies a file with only its coreference replaced by that of these, its documents."""
