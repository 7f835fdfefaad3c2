"""The table of formats."""

import importlib
from collections.abc import Iterator

from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.format import Format, Source

FORMATS = {
    "conll": "formats.conll.conll2012",
    "conllua": "formats.conll.conllua",
    "conllu": "formats.conll.conllu",
    "messages": "formats.chats.conversations",
    "table": "formats.chats.tables",
    "turns": "formats.turns",
    "jsonlines": "formats.jsonlines",
    "friends": "loaders.friends",
    "mudoco": "loaders.mudoco",
    "ldc": "loaders.ldc_coref",
    "subtitles": "formats.chats.subtitles",
    "workbook": "formats.chats.workbooks",
    "csv": "formats.chats.csv",
    "marked": "formats.chats.transcripts",
}
"""Each module has a `FORMAT`. They are imported, and tried on a file, in this order."""


def _formats() -> Iterator[tuple[str, Format]]:
    return ((n, importlib.import_module(f"corefbench.{m}").FORMAT) for n, m in FORMATS.items())


def writable_formats() -> dict[str, Format]:
    return {name: format for name, format in _formats() if format.write}


def recognise(source: Source) -> Format:
    if b"#FORMAT=WebAnno" in source.comments:  # It would be taken for a table of turns.
        raise CorefbenchError(
            f"{source.path} is WebAnno TSV, which we do not read. Export the annotations from "
            "WebAnno or INCEpTION as CoNLL 2012."
        )
    for _, format in _formats():
        if format.recognises(source):
            return format
    if not (source.first_line or source.is_parquet):
        only = ", but for comments" if source.comments.strip() else ""
        raise CorefbenchError(f"{source.path} is empty{only}.")
    line, found = source.comments.count(b"\n") + 1, excerpt(source.first_line.decode())
    if source.is_parquet:
        found = excerpt([*source.keys])
    elif source.first_line.startswith((b"{", b"[")):
        # Broken JSON gets its own error here.
        line, first = next(source.stream_rows(), None) or source.rows[0]
        found = excerpt([*source.keys] or first)
    titles = "".join(f"\n  {format.title}" for _, format in _formats())
    raise CorefbenchError(
        f"{source.path} line {line}: {found} starts no format that we read:{titles}\n"
        f"For chats in JSON of another shape, pass {argument('select')}."
    )
