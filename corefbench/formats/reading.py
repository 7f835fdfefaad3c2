"""Reads a file of any format, or a folder of such, as a corpus, as a key or as predictions.

`options` are the fields of `ReadOptions`.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats.answer_keys import with_answers_under
from corefbench.formats.conversion import dialogue_of, document_of, documents_of
from corefbench.formats.document import UNNAMED, Document
from corefbench.formats.folders import data_files, data_name, is_folder, splits_in
from corefbench.formats.format import Contents, ReadOptions, Source, reading_options
from corefbench.formats.predictions import (
    HEADER_KEY,
    Header,
    PredictionFile,
    header_in_comments,
    merge_headers,
)
from corefbench.formats.registry import recognise
from corefbench.formats.source import MAX_BYTES
from corefbench.formats.turn_grouping import regrouped
from corefbench.schema import Dialogue


def read_documents(path: str | Path, *, speakers: bool = True, **options: Any) -> list[Document]:
    """Read gold. Scoring needs no `speakers`, and CoNLL is read faster without."""
    path = Path(path)
    if options.get("turns"):
        return documents_of(read_dialogues(path, **options))
    reading = ReadOptions(
        role="corpus" if speakers else "key",
        split=None,
        corpus=data_name(path),
        **reading_options(options),
    )
    found = [
        (source.path, d) for source, contents in _read(path, reading) for d in _documents(contents)
    ]
    _refuse_repeats((file, document.line, document.name) for file, document in found)
    return [document for _, document in found]


def read_dialogues(
    path: str | Path, *, corpus: str | None = None, **options: Any
) -> list[Dialogue]:
    """Read a user's own corpus, or with `split` the files of a folder that are named so."""
    found = [*_dialogues(Path(path), corpus, options)]
    _refuse_repeats((file, 0, dialogue.dialogue_id) for file, dialogue in found)
    return [dialogue for _, dialogue in found]


def stream_dialogues(
    path: str | Path, *, corpus: str | None = None, **options: Any
) -> Iterator[Dialogue]:
    """Yield a corpus's dialogues as its formats read them. None is kept, so ids may repeat."""
    return (dialogue for _, dialogue in _dialogues(Path(path), corpus, options))


def read_predictions(
    path: str | Path | PredictionFile, *, max_bytes: int = MAX_BYTES, **options: Any
) -> PredictionFile:
    """The files of a folder are the `shards` of one run."""
    if isinstance(path, PredictionFile):
        return path
    path = Path(path)
    options |= {"encoding": None, "select": None}  # They describe the corpus.
    reading = ReadOptions(
        role="predictions", split=None, corpus=data_name(path), **reading_options(options)
    )
    files = [
        _predictions(source, contents, reading.predictions_key)
        for source, contents in _read(path, reading, max_bytes)
    ]
    if not is_folder(path):
        return files[0]
    return PredictionFile(
        path,
        merge_headers((str(file.path), file.header) for file in files),
        rows=[row for file in files for row in file.rows],
        documents=[document for file in files for document in file.documents],
        parts=files,
    )


def stated_header(path: Path, encoding: str | None) -> Header | None:
    """That of a file of predictions, or of a folder's first, without reading those of a corpus."""
    if not (file := data_files(path)[0]).is_file():
        return None
    if HEADER_KEY in (source := Source(file, encoding=encoding)).keys:
        return read_predictions(file).header
    return header_in_comments(file, source.comments)


def _predictions(source: Source, contents: Contents, key: str | None) -> PredictionFile:
    path = source.path
    file = contents.predictions or PredictionFile(path, None, documents=_documents(contents))
    headers = [(str(path), h) for h in (file.header, header_in_comments(path, source.comments))]
    return with_answers_under(replace(file, header=merge_headers(headers)), key)


def _dialogues(
    path: Path, corpus: str | None, options: dict[str, Any]
) -> Iterator[tuple[Path, Dialogue]]:
    reading = ReadOptions(
        role="corpus",
        corpus=corpus or data_name(path),
        split=options.pop("split", None),
        **reading_options(options),
    )
    for source, contents in _read(path, reading):
        file = source.path
        made = _dialogues_of(file, contents.documents, reading.corpus)
        for dialogue in chain(made, contents.dialogues):
            yield file, regrouped(dialogue, reading.turns)


def _dialogues_of(path: Path, documents: Sequence[Document], corpus: str) -> Iterator[Dialogue]:
    joined = []
    for document in documents:
        yield (dialogue := dialogue_of(document, corpus))
        joined += [document.name] * (len(document.turn_lengths) - len(dialogue.turns))
    if joined:
        warn(
            f"{path}: {counted(len(joined), 'turn')} joined to the one before, since a mention "
            f"runs across both; the first in {joined[0]}."
        )


def _read(
    path: Path, reading: ReadOptions, max_bytes: int = MAX_BYTES
) -> Iterator[tuple[Source, Contents]]:
    splits = splits_in(path) if reading.split else {}
    for file in (None not in splits and splits.get(reading.split)) or data_files(path):
        source = Source(file, max_bytes=max_bytes, encoding=reading.encoding, select=reading.select)
        source.is_one_split = bool(reading.split)
        contents = recognise(source).read(source, reading)
        yield source, contents if file == path else _named_after(file.relative_to(path), contents)


def _named_after(file: Path, contents: Contents) -> Contents:
    """In a folder, each file's dialogues without ids would have the same made-up ones."""
    stem = file.with_name(file.name.removesuffix(".gz")).with_suffix("").as_posix()

    def name(old: str) -> str:
        return f"{stem}_{old.removeprefix(UNNAMED)}" if old.startswith(UNNAMED) else old

    def renamed(dialogue: Dialogue) -> Dialogue:
        if (new := name(dialogue.dialogue_id)) == dialogue.dialogue_id:
            return dialogue
        turns = [replace(turn, dialogue_id=new) for turn in dialogue.turns]
        return replace(dialogue, dialogue_id=new, turns=turns)

    return contents._replace(
        documents=[replace(d, name=name(d.name)) for d in contents.documents],
        dialogues=map(renamed, contents.dialogues),
    )


def _refuse_repeats(names: Iterable[tuple[Path, int, str]]) -> None:
    """Each comes with its file, and its line or 0."""
    first: dict[str, tuple[Path, int]] = {}
    for file, line, name in names:
        if name in first:
            where = f"also in {first[name][0]}" if first[name][0] != file else "repeated"
            place, earlier = (f" line {n}" * bool(n) for n in (line, first[name][1]))
            raise CorefbenchError(
                f"{file}{place}: the dialogue {name} is {where}"
                f"{earlier and f' (first on{earlier})'}. Ids must differ."
            )
        first[name] = file, line


def _documents(contents: Contents) -> list[Document]:
    return [*contents.documents, *map(document_of, contents.dialogues)]
