"""Recognises a file's format and reads it as gold, as a corpus or as predictions."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from corefbench.errors import CorefbenchError, excerpt, warn
from corefbench.formats import conll, conllu, jsonlines, turns
from corefbench.formats.document import Document, refuse_repeated_names
from corefbench.formats.predictions import HEADER_KEY, PredictionFile, split_header
from corefbench.formats.source import MAX_BYTES, json_rows, read_blocks
from corefbench.schema import Dialogue

_FILLED_LINE = re.compile(rb"\S[^\n]*")
_CONLLU_ROW = re.compile(rb"[\d.-]+\s")
_LONG_SENTENCE = 100


class _Content(NamedTuple):
    documents: list[Document]
    rows: list[tuple[int, Any]]
    """Rows of JSON in one of our own formats, if the file has no documents."""
    clusters_key: str | None = None


def read_documents(
    path: str | Path, *, speakers: bool = True, skip_unsupported: bool = False
) -> list[Document]:
    """Read gold in any format. Scoring needs no `speakers`, and CoNLL is read faster without."""
    path = Path(path)
    documents, rows, _ = _read(path, speakers=speakers, skip_unsupported=skip_unsupported)
    return documents or [Document.of(dialogue) for dialogue in _turns(path, rows, path.name)]


def read_dialogues(
    path: str | Path, *, corpus: str | None = None, skip_unsupported: bool = False
) -> list[Dialogue]:
    """Read a user's own corpus. In the interchange formats a sentence is a turn."""
    path = Path(path)
    corpus = corpus or path.name
    documents, rows, _ = _read(path, speakers=True, skip_unsupported=skip_unsupported)
    if not documents:
        return _turns(path, rows, corpus)
    if all(len(d.turn_lengths) == 1 and d.token_count > _LONG_SENTENCE for d in documents):
        warn(f"{path} has no sentence breaks, so each document is one turn and nothing is online.")
    return [document.to_dialogue(corpus=corpus) for document in documents]


def read_predictions(
    path: str | Path, *, skip_unsupported: bool = False, max_bytes: int = MAX_BYTES
) -> PredictionFile:
    path = Path(path)
    documents, rows, key = _read(
        path, predictions=True, skip_unsupported=skip_unsupported, max_bytes=max_bytes
    )
    if documents:
        return PredictionFile(path, None, documents=documents, clusters_key=key)
    return split_header(path, rows)


def _turns(path: Path, rows: list[tuple[int, Any]], corpus: str) -> list[Dialogue]:
    first = rows[0][1]
    if HEADER_KEY in first or ("tokens" not in first and "mentions" in first):
        raise CorefbenchError(
            f"{path} holds predictions, which have no tokens, so it cannot be the gold. "
            "Are the two files swapped?"
        )
    return turns.read(path, rows, corpus=corpus)


def _read(
    path: Path,
    *,
    predictions: bool = False,
    speakers: bool = False,
    skip_unsupported: bool = False,
    max_bytes: int = MAX_BYTES,
) -> _Content:
    kind, blocks = _recognise(path, read_blocks(path, max_bytes=max_bytes))
    key = None
    if kind == "conll":
        documents = conll.read(path, blocks, speakers=speakers)
    elif kind == "conllu":
        documents = conllu.read(path, blocks, skip_unsupported=skip_unsupported)
    else:
        rows = json_rows(path, blocks)
        if not rows:
            raise CorefbenchError(f"{path} is empty.")
        line, first = rows[0]
        keys = first.keys() if isinstance(first, dict) else set()
        if keys & {HEADER_KEY, "dialogue_id"}:
            return _Content([], rows)
        if "doc_key" not in keys:
            raise CorefbenchError(
                f"{path} line {line}: expected an object with `dialogue_id` (turns, predictions) "
                f"or `doc_key` (jsonlines), found {excerpt(list(keys) or first)}."
            )
        key = jsonlines.prediction_key(path, rows) if predictions else None
        documents = jsonlines.read(path, rows, predicted_in=key)
    refuse_repeated_names(path, documents)
    return _Content(documents, [], key)


def _recognise(path: Path, blocks: Iterator[bytes]) -> tuple[str, Iterator[bytes]]:
    """Decide by the first line that is not a mere comment, and hand back all blocks."""
    seen = []
    for block in blocks:
        seen.append(block)
        for match in _FILLED_LINE.finditer(block):
            line = match.group()
            if conll.BEGIN.match(line):
                return "conll", chain(seen, blocks)
            if line.startswith((b"{", b"[")):
                return "json", chain(seen, blocks)
            if line.startswith(b"# global.Entity"):
                return "conllu", chain(seen, blocks)
            if _CONLLU_ROW.match(line) and 10 in (len(line.split()), line.strip().count(b"\t") + 1):
                return "conllu", chain(seen, blocks)
            if not line.startswith(b"#"):
                number = 1 + sum(b.count(b"\n") for b in [*seen[:-1], block[: match.start()]])
                raise CorefbenchError(
                    f"{path} line {number}: {excerpt(line.decode())} starts no format that we "
                    "read: JSON Lines, CoNLL-2012 (which starts with `#begin document`) or "
                    "CoNLL-U (ten columns)."
                )
    only = ", but for comments" if any(block.strip() for block in seen) else ""
    raise CorefbenchError(f"{path} is empty{only}.")
