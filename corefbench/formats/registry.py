"""The table of formats."""

import importlib
from collections.abc import Iterator

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.format import Format, Source

FORMATS = {
    "conll": "formats.conll.conll2012",
    "conllua": "formats.conll.conllua",
    "conllu": "formats.conll.conllu",
    "messages": "formats.chats.messages",
    "table": "formats.chats.tables",
    "turns": "formats.turns",
    "jsonlines": "formats.jsonlines",
    "friends": "loaders.friends",
    "mudoco": "loaders.mudoco",
    "ldc": "loaders.ldc_coref",
    "subtitles": "formats.chats.subtitles",
    "csv": "formats.chats.csv",
    "marked": "formats.chats.transcripts",
}
"""Each module has a `FORMAT`. They are imported, and tried on a file, in this order."""


def _formats() -> Iterator[tuple[str, Format]]:
    return ((n, importlib.import_module(f"corefbench.{m}").FORMAT) for n, m in FORMATS.items())


def writable_formats() -> dict[str, Format]:
    return {name: format for name, format in _formats() if format.write}


def recognise(source: Source) -> Format:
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
        for key in source.keys:
            if isinstance(first[key], list) and first[key] and isinstance(first[key][0], dict):
                found += f", an object with rows under {excerpt(key)} and not at the top,"
                break
    titles = "".join(f"\n  {format.title}" for _, format in _formats())
    raise CorefbenchError(
        f"{source.path} line {line}: {found} starts no format that we read:{titles}"
    )
