"""Chat logs as JSON: OpenAI's `messages` and ShareGPT's `conversations`, a conversation a row."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from corefbench.errors import Problems, counted, excerpt, warn
from corefbench.formats.chats.raw_text import (
    SILENT_ROLES,
    cell_text,
    content_text,
    text_dialogue,
    unlabelled,
)
from corefbench.formats.chats.tables import OTHER_FORMATS, has_text
from corefbench.formats.document import UNNAMED
from corefbench.formats.format import Format, Source
from corefbench.formats.json_rows import JSON_ERRORS, decode_json
from corefbench.schema import Dialogue

_LISTS = ("messages", "conversations", "conversation")
_IDS = ("dialogue_id", "conversation_id", "id")
_ROLES = ("role", "from")
_NAMES = ("name", "speaker", "author", "sender", "sender_name")
_TYPES = ("human", "ai", "system", "tool")
"""LangChain's word for a role is `type`."""
_LIST_OF_LISTS = re.compile(rb"\[\s*\[\s*\{")
_CONTENTS = ("content", "value", "text", "parts")
_CALLS = ("tool_calls", "function_call", "audio", "refusal")


def recognises(source: Source) -> bool:
    keys = {key.lower() for key in source.keys}
    if keys & OTHER_FORMATS:
        return False
    has_list = keys & {*_LISTS[:2]} or (_LISTS[2] in keys and not has_text(keys))
    return bool(has_list or _LIST_OF_LISTS.match(source.head))


def _dialogues(source: Source, corpus: str) -> Iterator[Dialogue]:
    problems = Problems(f"{source.path} is not a valid file of chats")
    silent = 0
    for position, (number, row) in enumerate(source.stream_rows(), 1):
        try:
            fields = _fields({"messages": row} if isinstance(row, list) else row, "a conversation")
            said = [turn for message in _messages(fields) if (turn := _said(message))]
        except (ValueError, RecursionError) as error:
            problems.add(f"{'row' if source.is_parquet else 'line'} {number}: {error}")
            if problems.is_full:
                break
            continue
        silent += not said
        if said and not problems.count:
            name = cell_text(_first(fields, _IDS)) or f"{UNNAMED}{position}"
            yield text_dialogue(corpus, name, said)
    problems.raise_if_any()
    if silent:
        warn(f"{source.path}: {counted(silent, 'conversation')} without a turn left out.")


def _fields(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be an object, not {excerpt(value)}")
    return {key.lower(): item for key, item in value.items()}


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """Parquet gives a null for each key that only other rows have."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _messages(fields: dict[str, Any]) -> list[Any]:
    messages = _first(fields, _LISTS)
    if isinstance(messages, str):  # As a database exports a column of JSON.
        try:
            messages = decode_json(messages.encode())
        except JSON_ERRORS:
            raise ValueError(f"{excerpt(messages)} is not a list of messages") from None
    if messages is None:
        raise ValueError("it has no `messages` or `conversations`")
    return msgspec.convert(messages, list[Any])


def _said(message: object) -> tuple[str, str] | None:
    fields = _fields(message, "a message")
    role, kind = _first(fields, _ROLES), fields.get("type")
    if role is None and kind in _TYPES:
        role, fields = kind, _fields(fields.get("data") or fields, "`data`")
    if role is None and kind not in (None, "message") and not _first(fields, _CONTENTS):
        return None  # A call, its result or reasoning, in the log of OpenAI's Responses API.
    name = _first(fields, _NAMES)
    if role is None and isinstance(name, dict):
        role = name.get("role")
    if not isinstance(role if role is not None else name, str | int | dict):
        raise ValueError(f"the message {excerpt(message)} has no `role` or `from` that is text")
    if cell_text(role).lower() in SILENT_ROLES:
        return None
    has_call = any(fields.get(key) for key in _CALLS)
    if not (has_call or fields.keys() & {*_CONTENTS}):
        raise ValueError(f"the message {excerpt(message)} has no `content` or `value`")
    text = content_text(_first(fields, (*_CONTENTS, "refusal")))
    if text is None or (has_call and not text):
        return None
    return cell_text(name) or cell_text(role), text


FORMAT = Format(
    title="chats as JSON, with `messages` or `conversations`",
    recognises=recognises,
    read=lambda source, reading: unlabelled(source, reading, _dialogues(source, reading.corpus)),
)
