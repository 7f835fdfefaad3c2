"""Writes dialogues in any format that can be written."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from corefbench.errors import CorefbenchError
from corefbench.formats.conversion import spans_only
from corefbench.formats.output import refuse_existing, write_chunks
from corefbench.formats.registry import writable_formats
from corefbench.schema import Dialogue


def export(
    dialogues: Iterable[Dialogue],
    path: str | Path,
    *,
    format: str = "turns",
    labels: bool = True,
    overwrite: bool = False,
) -> None:
    """Write `dialogues` to `path`, gzipped if it ends in `.gz`. Without `labels`, no mentions."""
    formats = writable_formats()
    if format not in formats or not (write := formats[format].write):
        raise CorefbenchError(f"unknown format {format!r}. Choose from {', '.join(formats)}.")
    refuse_existing(Path(path), overwrite=overwrite)
    chosen = [
        d if labels else replace(d, turns=[replace(turn, mentions=[]) for turn in d.turns])
        for d in dialogues
    ]
    lines = write(chosen if format == "turns" else spans_only(chosen, format))
    write_chunks(Path(path), map(str.encode, lines))
