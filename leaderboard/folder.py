"""Reads a stranger's folder: plain files only, of bounded size, that hold no corpus text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corefbench.errors import CorefbenchError, Problems, argument, excerpt
from corefbench.formats import Header, PredictionFile
from corefbench.formats.json_rows import convert_rows, stream_json_rows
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
_ID = re.compile(r"\S{0,40}")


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


def read_file(path: Path) -> PredictionFile:
    file = split_header(path, _rows(path))
    if not (file.header or file.rows):
        raise CorefbenchError(f"{path} is empty.")
    return file


def _rows(path: Path) -> Iterator[tuple[int, Any]]:
    """One at a time, so that a file of nothing but faults is refused after the first few."""
    return stream_json_rows(path, _blocks(path))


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


def read_offsets(path: Path, row_type: type[Row]) -> PredictionFile:
    """Read predictions, and refuse anything in them that `row_type` has no place for."""
    problems = Problems(f"{path} holds more than offsets")

    def answers() -> Iterator[tuple[int, Any]]:
        for line, row in _rows(path):
            if fault := next(_extras(row, row_type), None):
                problems.add(f"line {line}: {fault}")
            elif HEADER_KEY not in row:
                yield line, row
            if problems.is_full:
                break

    convert_rows(path, answers(), row_type)
    problems.hint(
        "A submission holds offsets and no corpus text. To get such a copy of a file, keep it "
        f"elsewhere and pass it to `submission init` with {argument('add')}."
    )
    problems.raise_if_any()
    return read_file(path)


def _extras(row: Any, row_type: type[Row]) -> Iterator[str]:
    if not isinstance(row, dict):
        yield f"{excerpt(row)} is not an object"
    elif row.keys() == {HEADER_KEY}:
        yield from _unknown_keys(row[HEADER_KEY], Header.__struct_fields__)
    elif row.get("dialogue_id") is None:
        yield "the row has no `dialogue_id`"
    else:
        yield from _unknown_keys(row, row_type.__struct_fields__)
        mentions = row.get("mentions")
        if isinstance(mentions, dict):
            yield "`mentions` is not a list"
        for mention in mentions if isinstance(mentions, list) else []:
            if not (isinstance(mention, dict) and mention):
                yield f"{excerpt(mention)} is not a mention"
                return
            yield from _unknown_keys(mention, PredictedMention.__struct_fields__)
            several = mention.get("entities")
            for entity in [mention.get("entity"), *(several if isinstance(several, list) else [])]:
                if isinstance(entity, str) and not _ID.fullmatch(entity):
                    yield f"the entity {excerpt(entity)} is text, not a number or a short id"


def _unknown_keys(value: object, known: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict) and (unknown := [key for key in value if key not in known]):
        yield f"no place for {excerpt(unknown)}"
