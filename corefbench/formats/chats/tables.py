"""A table with a turn a row, in Parquet or as JSON rows. csv.py and workbooks.py read the rest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.chats.messages import (
    Message,
    dialogues_of,
    order_kind,
    plain_key,
    read_message,
)
from corefbench.formats.chats.raw_text import cell_text, unlabelled
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.predictions import HEADER_KEY, split_header
from corefbench.formats.spool import by_dialogue

OTHER_FORMATS = frozenset(
    [HEADER_KEY, "tokens", "mentions", "doc_key", "sentences", "episodes", "dialogs"]
)
"""Keys of rows that hold more than raw text."""
TITLE_ROWS = 30
"""How many may stand above the header."""
_USUAL = {
    "speaker_column": "speaker speakers speaker_name speaker_id name author sender from user",
    "text_column": "text content message utterance body value",
    "dialogue_column": "dialogue_id dialog_id conversation_id conv_id chat_id session_id thread_id "
    "dialogue conversation",
}
"""The first wins over the others, which are taken only where there is just one."""
_OF_ONE_TURN = (
    r"|unnamed\d*|(?:speaker|author|sender).*|end(?:time.*|ms|seconds)?|duration.*|tool.*"
    r"|(?:message)?type|sentiment|emotion|intent|(?:dialog|dialogue)?act|confidence|score|to"
    r"|.*(?:message|msg)id"
)
"""Columns that do not tell dialogues apart."""


class Row(NamedTuple):
    place: str
    header: tuple[str, ...]
    """Each row of JSON has keys of its own."""
    cells: Sequence[Any]


def _candidates(header: Sequence[str], option: str, given: str | None = None) -> list[int]:
    if given in header:
        return [index for index, name in enumerate(header) if name == given]
    usual, *others = map(plain_key, [given] if given else _USUAL[option].split())
    found = [index for index, name in enumerate(header) if plain_key(name) == usual]
    return found or [index for index, name in enumerate(header) if plain_key(name) in others]


def has_text(header: Iterable[str], given: str | None = None) -> bool:
    return bool(_candidates([*header], "text_column", given))


def has_speaker(header: Sequence[str], given: str | None = None) -> bool:
    return bool(_candidates(header, "speaker_column", given)) or "role" in map(plain_key, header)


def header_rank(cells: Sequence[str], reading: ReadOptions) -> tuple[int, int]:
    """The header is the first row that names the most of our columns, or else the fullest."""
    known = has_text(cells, reading.text_column) + has_speaker(cells, reading.speaker_column)
    return known, 0 if known == 2 else sum(map(bool, cells))


class _Columns(NamedTuple):
    role: int | None
    speaker: int | None
    text: int | None
    dialogue: int | None

    @classmethod
    def of(cls, path: Path, reading: ReadOptions, header: Sequence[str], is_first: bool) -> Self:
        """A later row of JSON may leave out a key, as most messages do their `name`."""
        names = [*map(plain_key, header)]
        role = next((names.index(name) for name in ("role", "from") if name in names), None)

        def find(option: str, *, needed: bool) -> int | None:
            given = getattr(reading, option)
            found = _candidates(header, option, given)
            if "role" in names and not given and [names[index] for index in found] == ["user"]:
                found.append(names.index("role"))  # It may be whose chat this is.
            if len(found) == 1 or not (found or (is_first and needed)):
                return next(iter(found), None)
            wanted = excerpt(given or _USUAL[option].split()[0])
            fault = f"several columns that could be {wanted}" if found else f"no column {wanted}"
            listed = ", ".join(excerpt(name, 30) for name in header[:20] if name)
            raise CorefbenchError(
                f"{path} has {fault}. Its header is {listed}. Name one with {argument(option)}."
            )

        return cls(
            role,
            find("speaker_column", needed=role is None or bool(reading.speaker_column)),
            find("text_column", needed=True),
            find("dialogue_column", needed=reading.dialogue_column not in (None, "none")),
        )


def table_conversations(
    path: Path, rows: Iterable[Row], reading: ReadOptions
) -> Iterator[tuple[str, list[Message]]]:
    """A log that is sorted by time mixes its dialogues' rows."""
    return by_dialogue(_messages(path, rows, reading), Message)


def _messages(
    path: Path, rows: Iterable[Row], reading: ReadOptions
) -> Iterator[tuple[str, Message]]:
    columns_of = lru_cache(partial(_Columns.of, path, reading))
    has_ids, first_without_id = False, None
    unused: dict[str, list[Any]] = defaultdict(list)
    for count, (place, header, cells) in enumerate(rows):
        columns = columns_of(header, count == 0)
        role, speaker, content, name = (None if i is None else cells[i] for i in columns)
        others = {column: cells[i] for i, column in enumerate(header) if i not in columns}
        fields = {plain_key(column): cell for column, cell in others.items()}
        speaker = " & ".join(map(cell_text, speaker)) if isinstance(speaker, list) else speaker
        if cell_text(role).lower() == "developer" and speaker not in (None, "", role):
            role = ""  # Beside a name it is a job.
        try:
            if columns.text is None and not fields.get("toolcalls"):
                raise ValueError(f"{excerpt(dict(zip(header, cells, strict=False)))} has no text")
            content = cell_text(content) if isinstance(content, int | float) else content
            message, name = read_message(role, speaker, content, fields), cell_text(name)
        except (ValueError, RecursionError) as error:
            raise CorefbenchError(f"{place}: {error}.") from None
        if not (message.role or message.name or (message.text or "").strip()):
            continue
        has_ids |= columns.dialogue is not None
        if not name and message.text is not None and not message.is_system:
            first_without_id = first_without_id or place
            for column, cell in others.items():
                unused[column].append(cell)
        if has_ids and first_without_id:
            raise CorefbenchError(f"{first_without_id}: the dialogue's id is empty. Fill it in.")
        yield name, message
    suspects = [excerpt(name, 30) for name in unused if _may_be_ids(name, unused[name])]
    if suspects and not reading.dialogue_column:
        raise CorefbenchError(
            f"{path} has no column 'dialogue_id', but {' or '.join(suspects[:5])} may tell its "
            f"dialogues apart. Name the column with {argument('dialogue_column')}, or pass "
            f"{argument('dialogue_column', 'none')} if all is one dialogue."
        )


def _may_be_ids(column: str, values: list[Any]) -> bool:
    key, distinct = plain_key(column), len({*map(cell_text, values)})
    if kind := order_kind(key):
        return kind == "id" and 1 < distinct < len(values)
    is_scalar = cell_text(values[0]) and not isinstance(values[0], dict | list | bool)
    return bool(distinct > 1 and is_scalar and not re.fullmatch(_OF_ONE_TURN, key))


def read_records(source: Source, reading: ReadOptions) -> Contents:
    if reading.role == "predictions" and {"dialogue_id", "turn"} <= source.keys:
        # Those of any task may carry their turn's speaker and text along.
        return Contents(predictions=split_header(source.path, source.stream_rows()))

    def table(rows: Iterable[tuple[int, Any]]) -> Iterator[Row]:
        for number, row in rows:
            if not isinstance(row, dict):
                raise CorefbenchError(f"{source.place(number)}: {excerpt(row)} is no object.")
            yield Row(source.place(number), tuple(row), [*row.values()])

    tables: Iterable[Iterator[Row]]
    has_ids = _candidates([*source.keys], "dialogue_column", reading.dialogue_column)
    if has_ids or not source.first_line.startswith(b"["):
        tables = [table(source.stream_rows())]
    else:  # Each array is a dialogue.
        arrays = source.stream_rows(split_arrays=False)
        tables = (table((n, r) for r in (a if isinstance(a, list) else [a])) for n, a in arrays)
    found = (each for rows in tables for each in table_conversations(source.path, rows, reading))
    return unlabelled(source, reading, dialogues_of(source.path, reading.corpus, found))


def recognises(source: Source) -> bool:
    keys = source.keys
    if keys & {*OTHER_FORMATS, "turns"} or {"dialogue_id", "turn", "speakers"} <= keys:
        return False
    if has_text(keys) and has_speaker([*keys]):
        return True
    return source.is_parquet and not {"dialogue_id", "turn"} <= keys


FORMAT = Format(
    title="a table in Parquet or JSON, whose rows have `speaker` and `text`",
    recognises=recognises,
    read=read_records,
)
