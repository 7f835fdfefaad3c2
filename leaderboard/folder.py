"""Reads an untrusted folder: plain files only, of bounded size, that hold no corpus text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, defstruct

from corefbench.errors import CorefbenchError, Problems, argument, excerpt
from corefbench.formats import Header, PredictionFile
from corefbench.formats.json_rows import JSON_ERRORS, convert_row, json_fault, stream_json_rows
from corefbench.formats.predictions import HEADER_KEY, Row, split_header
from corefbench.formats.source import MIB, read_blocks
from corefbench.leaderboard.submission import SUBMISSION_FILE
from corefbench.schema import PredictedMention

MAX_BYTES = 16 * MIB
"""Of one unpacked file. The largest test set takes less than 1 MiB."""
_MAX_OBJECTS = MAX_BYTES // 20
"""Objects and lists. The shortest row is one of each in 40 bytes, so no valid file has more."""
PREDICTIONS_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*\.jsonl(\.gz)?")
_OTHER_FILES = (SUBMISSION_FILE, "README.md", "LICENSE", ".DS_Store")
_Entity = int | Annotated[str, Meta(pattern=r"^\S{0,40}\Z")]
"""A number or a short id, and not a mention's words."""


class _StrictMention(PredictedMention, frozen=True, forbid_unknown_fields=True):
    entity: _Entity | None = None
    entities: list[_Entity] | None = None


class _StrictHeader(Header, frozen=True, forbid_unknown_fields=True):
    pass


class _HeaderRow(Struct, forbid_unknown_fields=True, rename={"header": HEADER_KEY}):
    header: _StrictHeader


def plain_files(folder: Path, problems: list[str]) -> set[str]:
    """Name the files that are safe to open. A link could lead out, and a pipe would never end."""
    if folder.is_symlink():
        raise CorefbenchError(f"{folder} is a symbolic link. A submission is a real folder.")
    if not folder.is_dir():
        raise CorefbenchError(f"{folder} is not a folder.")
    names = set()
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or not path.is_file():
            problems.append(f"{excerpt(path.name)} is not a plain file: no links, no folders.")
        elif path.name in _OTHER_FILES or PREDICTIONS_NAME.fullmatch(path.name):
            names.add(path.name)
        else:
            problems.append(
                f"{excerpt(path.name)} does not belong here. A submission is {SUBMISSION_FILE}, "
                "predictions named like friends-test.jsonl.gz, and at most README.md and LICENSE."
            )
    return names


def read_header(path: Path) -> Header | None:
    return split_header(path, stream_json_rows(path, _blocks(path))).header


def read_offsets(path: Path, row_type: type[Row]) -> PredictionFile:
    """Read predictions, and refuse anything in them that `row_type` has no place for."""
    file = split_header(path, _strict_rows(path, row_type))
    if not file.rows:
        raise CorefbenchError(f"{path} holds no predictions.")
    return file


def _strict_rows(path: Path, row_type: type[Row]) -> Iterator[tuple[int, Any]]:
    """One at a time, so that a file of nothing but faults is refused after the first few."""
    fields = (
        [("mentions", list[_StrictMention])] if "mentions" in row_type.__struct_fields__ else []
    )
    strict = defstruct("Row", fields, bases=(row_type,), kw_only=True, forbid_unknown_fields=True)
    problems = Problems(f"{path} holds more than offsets, or rows of the wrong form")
    for line, row in stream_json_rows(path, _blocks(path)):
        try:
            convert_row(row, _HeaderRow if isinstance(row, dict) and HEADER_KEY in row else strict)
        except JSON_ERRORS as error:
            problems.add(f"line {line}: {json_fault(error)[:200]}")
            if problems.is_full:
                break
        else:
            yield line, row
    problems.hint(
        "A submission holds offsets and no corpus text. To get such a copy of a file, keep it "
        f"elsewhere and pass it to `submission init` with {argument('add')}."
    )
    problems.raise_if_any()


def _blocks(path: Path) -> Iterator[bytes]:
    """Count before decoding, since `{}` takes many times its size in memory."""
    objects = 0
    for block in read_blocks(path, max_bytes=MAX_BYTES):
        objects += block.count(b"{") + block.count(b"[")
        if objects > _MAX_OBJECTS:
            raise CorefbenchError(
                f"{path} has more JSON objects and lists than the limit of {_MAX_OBJECTS:,}."
            )
        yield block
