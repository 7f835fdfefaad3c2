"""Writes dialogues in any format that can be written."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.conversion import spans_only
from corefbench.formats.output import refuse_existing, write_chunks
from corefbench.formats.predictions import HEADER_KEY, Header, encode_rows, header_comment
from corefbench.formats.registry import writable_formats
from corefbench.schema import Dialogue

_FORMAT_OF_SUFFIX = {"jsonl": "turns", "json": "turns", "ndjson": "turns", "txt": "marked"}
_NOT_WRITTEN = ("parquet", "arrow", "tsv", "xlsx", "xls", "vtt", "srt")


def export(
    dialogues: Iterable[Dialogue],
    path: str | Path,
    *,
    format: str | None = None,
    labels: bool = True,
    overwrite: bool = False,
) -> None:
    """Write `dialogues` to `path`, gzipped if it ends in `.gz`. Without `labels`, no mentions.

    The default format is that of the suffix, or else `turns`.
    """
    format = format or format_of_suffix(Path(path)) or "turns"
    refuse_existing(Path(path), overwrite=overwrite)
    chosen = [
        d if labels else replace(d, turns=[replace(turn, mentions=[]) for turn in d.turns])
        for d in dialogues
    ]
    write_chunks(Path(path), encode(chosen, format))


def suffix_of(path: Path) -> str:
    """Of OntoNotes' `.v4_gold_conll`, it is `conll`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:].rpartition("_")[2]


def format_of_suffix(path: Path) -> str | None:
    if (suffix := suffix_of(path)) in _NOT_WRITTEN:
        raise CorefbenchError(
            f"no format is written as .{suffix}. Name one with {argument('format')}: "
            f"{', '.join(writable_formats())}. `corefbench prepare` writes Parquet."
        )
    return suffix if suffix in writable_formats() else _FORMAT_OF_SUFFIX.get(suffix)


def encode(dialogues: Sequence[Dialogue], format: str) -> Iterator[bytes]:
    formats = writable_formats()
    if format not in formats or not (write := formats[format].write):
        raise CorefbenchError(f"unknown format {format!r}. Choose from {', '.join(formats)}.")
    return map(str.encode, write(dialogues if format == "turns" else spans_only(dialogues, format)))


def with_header(lines: Iterable[bytes], header: Header | None, format: str) -> Iterator[bytes]:
    """Put it where other programs that read the format pass over it. CSV holds no predictions."""
    lines = iter(lines)
    if header and format == "jsonlines":
        rows = (msgspec.json.decode(line) | {HEADER_KEY: header} for line in lines)
        lines = (msgspec.json.encode(row) + b"\n" for row in rows)
    elif header and format == "turns":
        yield encode_rows([], header)
    elif header and format != "csv":
        if (first := next(lines, b"")).startswith(b"# global.columns"):  # It must be the first.
            yield first + header_comment(header)
        else:
            yield header_comment(header) + first
    yield from lines
