"""A table with a turn a row, in Parquet or as JSON rows. csv.py reads its text forms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt, warn
from corefbench.formats.chats.raw_text import (
    SILENT_ROLES,
    cell_text,
    content_text,
    text_dialogue,
    unlabelled,
)
from corefbench.formats.document import UNNAMED
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.predictions import HEADER_KEY, split_header
from corefbench.formats.spool import by_dialogue
from corefbench.schema import Dialogue

OTHER_FORMATS = frozenset(
    [HEADER_KEY, "tokens", "mentions", "doc_key", "sentences", "episodes", "dialogs"]
)
"""Keys of rows that hold more than raw text."""
_USUAL = {
    "speaker_column": "speaker speakers speaker_name speaker_id name author sender from user",
    "text_column": "text content message utterance body value",
    "dialogue_column": "dialogue_id dialog_id conversation_id conv_id chat_id session_id thread_id "
    "dialogue conversation",
}
"""The first wins over the others, which are taken only where there is just one."""
_ROWS_FOR_KEYS = 1000
_TURN_NUMBER = re.compile(r"turn(?:id|index|number|no)?")
_NO_DIALOGUE_ID = re.compile(r"|index.*|unnamed.*|turn.*|.*(?:time|date|start|end|createdat).*")


def _plain(name: str) -> str:
    """`Dialogue ID` is `dialogue_id`."""
    return re.sub(r"[\W_]", "", name.casefold())


def _candidates(header: Sequence[str], option: str, given: str | None = None) -> list[int]:
    if given in header:
        return [index for index, name in enumerate(header) if name == given]
    usual, *others = map(_plain, [given] if given else _USUAL[option].split())
    found = [index for index, name in enumerate(header) if _plain(name) == usual]
    return found or [index for index, name in enumerate(header) if _plain(name) in others]


def has_text(header: Iterable[str], given: str | None = None) -> bool:
    return bool(_candidates([*header], "text_column", given))


def has_speaker(header: Sequence[str], given: str | None = None) -> bool:
    return bool(_candidates(header, "speaker_column", given)) or "role" in map(_plain, header)


class Columns(NamedTuple):
    speaker: int | None
    text: int
    dialogue: int | None
    role: int | None
    number: int | None

    @classmethod
    def of(cls, path: Path, header: Sequence[str], reading: ReadOptions) -> Self:
        names = [*map(_plain, header)]
        role = names.index("role") if "role" in names else None
        listed = ", ".join(excerpt(name, 30) for name in header[:20] if name)

        def find(option: str, *, needed: bool) -> int | None:
            given = getattr(reading, option)
            found = _candidates(header, option, given)
            if role is not None and not given and [names[index] for index in found] == ["user"]:
                found.append(role)  # It may be whose chat this is, on the assistant's rows too.
            if len(found) == 1 or not (found or needed or given):
                return next(iter(found), None)
            wanted = excerpt(given or _USUAL[option].split()[0])
            fault = f"several columns that could be {wanted}" if found else f"no column {wanted}"
            raise CorefbenchError(
                f"{path} has {fault}. Its header is {listed}. Name one with {argument(option)}."
            )

        columns = cls(
            speaker=find("speaker_column", needed=role is None),
            text=find("text_column", needed=True) or 0,
            dialogue=find("dialogue_column", needed=False),
            role=role,
            number=next((i for i, name in enumerate(names) if _TURN_NUMBER.fullmatch(name)), None),
        )
        unused = [
            excerpt(header[index], 30)
            for index, name in enumerate(names)
            if index not in columns and not _NO_DIALOGUE_ID.fullmatch(name)
        ]
        if columns.dialogue is None and unused:
            warn(
                f"{path} has no column 'dialogue_id', so it is one dialogue. If "
                f"{' or '.join(unused[:5])} tells dialogues apart, pass "
                f"{argument('dialogue_column')}."
            )
        return columns


class _Row(NamedTuple):
    number: int | None
    speaker: str
    text: str


def table_dialogues(
    path: Path, columns: Columns, rows: Iterable[tuple[str, Sequence[Any]]], corpus: str
) -> Iterator[Dialogue]:
    """Each row comes with its place. A log that is sorted by time mixes its dialogues' rows."""
    for name, turns in by_dialogue(_named_rows(path, columns, rows), _Row):
        if len({turn.number for turn in turns} - {None}) == len(turns):
            turns.sort()
        elif columns.dialogue is None and any(
            None not in (a.number, b.number) and a[:1] > b[:1] for a, b in pairwise(turns)
        ):
            warn(f"{path} is one dialogue, though its turns count anew. Add a column dialogue_id.")
        yield text_dialogue(corpus, name, ((turn.speaker, turn.text) for turn in turns))


def _named_rows(
    path: Path, columns: Columns, rows: Iterable[tuple[str, Sequence[Any]]]
) -> Iterator[tuple[str, _Row]]:
    problems = Problems(f"{path} is not a valid table of turns")
    system_rows, first_speaker, has_others = 0, None, False
    for place, cells in rows:
        speaker, content, name, role, number = (None if i is None else cells[i] for i in columns)
        speaker = " & ".join(map(cell_text, speaker)) if isinstance(speaker, list) else speaker
        speaker, name, role, number = map(cell_text, (speaker, name, role, number))
        if role.lower() == "developer" and speaker not in ("", role):  # Beside a name it is a job.
            role = ""
        system_rows += role.lower() == "system" and first_speaker is not None
        try:
            text = cell_text(content) if isinstance(content, int | float) else content_text(content)
            if (
                text is None
                or role.lower() in SILENT_ROLES
                or not (speaker or role or text.strip())
            ):
                continue
            if columns.dialogue is not None and not name:
                raise ValueError("the dialogue's id is empty. Fill it in on every row.")
        except (ValueError, RecursionError) as error:
            problems.add(f"{place}: {error}")
            if problems.is_full:
                break
        else:
            speaker, digits = speaker or role, re.fullmatch(r"([0-9]{1,18})(?:\.0+)?", number)
            first_speaker = first_speaker or speaker
            has_others |= speaker != first_speaker
            yield name or f"{UNNAMED}1", _Row(int(digits[1]) if digits else None, speaker, text)
    problems.raise_if_any()
    if system_rows and not has_others:
        warn(
            f"{path}: only {excerpt(first_speaker)} speaks, since the role 'system' is left out "
            f"({counted(system_rows, 'row')}). To keep it, call that column 'speaker'."
        )


def read_records(source: Source, reading: ReadOptions) -> Contents:
    if reading.role == "predictions" and {"dialogue_id", "turn"} <= source.keys:
        # Those of any task may carry their turn's speaker and text along.
        return Contents(predictions=split_header(source.path, source.stream_rows()))

    def dialogues() -> Iterator[Dialogue]:
        header, rows = [*source.keys], source.stream_rows()
        first = [*islice(rows, _ROWS_FOR_KEYS)]
        # A JSON row may leave out a key, as most messages do their `name`.
        later = [*{key: None for _, row in first if isinstance(row, dict) for key in row}]
        for option in _USUAL:
            if not _candidates(header, option, given := getattr(reading, option)):
                header += [later[index] for index in _candidates(later, option, given)]
        header += ["name"] if "role" in header and not _candidates(header, "speaker_column") else []
        rows = chain(first, rows)
        is_list_a_line = source.first_line[:1] + source.first_line.rstrip()[-1:] == b"[]"
        has_ids = reading.dialogue_column or _candidates(header, "dialogue_column")
        may_be_several = len(first) == _ROWS_FOR_KEYS or len({line for line, _ in first}) > 1
        if is_list_a_line and may_be_several and not has_ids:
            header, rows = [*header, "dialogue_id"], _a_dialogue_a_line(rows)
        columns = Columns.of(source.path, header, reading)
        table = cells(header, header[columns.text], rows)
        yield from table_dialogues(source.path, columns, table, reading.corpus)

    def cells(
        header: list[str], text: str, rows: Iterable[tuple[int, Any]]
    ) -> Iterator[tuple[str, list[Any]]]:
        for number, row in rows:
            place = f"{'row' if source.is_parquet else 'line'} {number}"
            if not isinstance(row, dict) or not (text in row or row.get("tool_calls")):
                raise CorefbenchError(f"{source.path} {place}: {excerpt(row)} has no {text!r}.")
            yield place, [row.get(name) for name in header]

    return unlabelled(source, reading, dialogues())


def _a_dialogue_a_line(rows: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    for position, (_, own) in enumerate(groupby(rows, key=lambda row: row[0]), 1):
        named = {"dialogue_id": f"{UNNAMED}{position}"}
        yield from ((line, row | named if isinstance(row, dict) else row) for line, row in own)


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
