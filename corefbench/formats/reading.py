"""Reads a file of any format as a corpus, as a key or as predictions."""

from collections.abc import Sequence
from pathlib import Path

from corefbench.errors import warn
from corefbench.formats.document import Document, refuse_repeated_names
from corefbench.formats.format import Contents, Reading, Source
from corefbench.formats.predictions import PredictionFile
from corefbench.formats.registry import recognise
from corefbench.formats.source import MAX_BYTES
from corefbench.schema import Dialogue

_LONG_SENTENCE = 100


def read_documents(
    path: str | Path, *, speakers: bool = True, skip_unsupported: bool = False
) -> list[Document]:
    """Read gold. Scoring needs no `speakers`, and CoNLL is read faster without."""
    path = Path(path)
    reading = Reading(
        role="corpus" if speakers else "key", corpus=path.name, skip_unsupported=skip_unsupported
    )
    return _documents(_read(path, reading))


def read_dialogues(
    path: str | Path, *, corpus: str | None = None, skip_unsupported: bool = False
) -> Sequence[Dialogue]:
    """Read a user's own corpus. In the interchange formats a sentence is a turn."""
    path = Path(path)
    reading = Reading(role="corpus", corpus=corpus or path.name, skip_unsupported=skip_unsupported)
    documents, dialogues, _ = _read(path, reading)
    if documents and all(
        len(d.turn_lengths) == 1 and d.token_count > _LONG_SENTENCE for d in documents
    ):
        warn(f"{path} has no sentence breaks, so each document is one turn and nothing is online.")
    return dialogues or [document.to_dialogue(corpus=reading.corpus) for document in documents]


def read_predictions(
    path: str | Path | PredictionFile, *, skip_unsupported: bool = False, max_bytes: int = MAX_BYTES
) -> PredictionFile:
    if isinstance(path, PredictionFile):
        return path
    path = Path(path)
    reading = Reading(role="predictions", corpus=path.name, skip_unsupported=skip_unsupported)
    contents = _read(path, reading, max_bytes)
    return contents.predictions or PredictionFile(path, None, documents=_documents(contents))


def _read(path: Path, reading: Reading, max_bytes: int = MAX_BYTES) -> Contents:
    source = Source(path, max_bytes=max_bytes)
    contents = recognise(source).read(source, reading)
    refuse_repeated_names(path, contents.documents)
    return contents


def _documents(contents: Contents) -> list[Document]:
    return [*contents.documents, *map(Document.of, contents.dialogues)]
