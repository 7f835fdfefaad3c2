"""Writes dialogues in any of the formats."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from corefbench.atomic import refuse_existing, write_chunks
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats import conll, conllu, jsonlines, turns
from corefbench.formats.document import Document
from corefbench.schema import Dialogue

_DOCUMENT_WRITERS = {"conll": conll.write, "conllu": conllu.write, "jsonlines": jsonlines.write}
FORMATS = ("turns", *_DOCUMENT_WRITERS)


def export(
    dialogues: Iterable[Dialogue],
    path: str | Path,
    *,
    format: str = "turns",
    labels: bool = True,
    overwrite: bool = False,
) -> None:
    """Write `dialogues` to `path`, gzipped if it ends in `.gz`. Without `labels`, no mentions."""
    if format not in FORMATS:
        raise CorefbenchError(f"unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    path = Path(path)
    refuse_existing(path, overwrite=overwrite)
    chosen = [
        d if labels else replace(d, turns=[replace(turn, mentions=[]) for turn in d.turns])
        for d in dialogues
    ]
    if format == "turns":
        lines = turns.write(chosen)
    else:
        plurals = sum(m.is_plural for d in chosen for turn in d.turns for m in turn.mentions)
        if plurals:
            warn(f"{counted(plurals, 'plural mention')} left out: {format} cannot hold them.")
        lines = _DOCUMENT_WRITERS[format](map(Document.of, chosen))
    write_chunks(path, (line.encode() for line in lines))
