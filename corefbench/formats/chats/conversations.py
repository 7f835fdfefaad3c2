"""Chats as JSON or Parquet, a conversation a row: a list of messages, or ChatGPT's tree of them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.chats.content import TEXT_KEYS, UNSPOKEN
from corefbench.formats.chats.messages import (
    ASSISTANTS,
    USERS,
    Message,
    dialogues_of,
    plain_key,
    read_message,
)
from corefbench.formats.chats.raw_text import cell_text, unlabelled
from corefbench.formats.chats.tables import OTHER_FORMATS, has_speaker, has_text
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.json_rows import JSON_ERRORS, decode_json

_LISTS = ("messages", "conversations", "conversation", "contents", "segments")
"""OpenAI's and ShareGPT's, and then those that a table's row may have too: Gemini's, WhisperX's."""
_IDS = ("dialogueid", "conversationid", "id")
_NAMES = ("name", "speaker", "author", "sender", "sendername")
_TYPES = (*USERS, *ASSISTANTS, "system", "tool")
"""LangChain's word for a role is `type`."""
_LIST_OF_LISTS = re.compile(rb"\[\s*\[\s*\{")
_CONTENTS = ("content", *TEXT_KEYS)
_ATTACHMENT = re.compile(f"{UNSPOKEN.pattern}|audio|video|photo|gif|sticker|share|call|unsent")
"""In a key of a message that needs no content."""


def recognises(source: Source) -> bool:
    if source.select:
        return source.is_parquet or source.first_line.startswith((b"{", b"["))
    keys = {*map(plain_key, source.keys)}
    if source.keys & OTHER_FORMATS:
        return False
    is_turn = has_text(source.keys) and has_speaker([*source.keys])
    lists = {*(_LISTS[:2] if is_turn else _LISTS), "mapping", "chunkedprompt"}
    return bool(keys & lists or _LIST_OF_LISTS.match(source.head))


def read(source: Source, reading: ReadOptions) -> Contents:
    return unlabelled(source, reading, dialogues_of(source.path, reading.corpus, _rows(source)))


def _rows(source: Source) -> Iterator[tuple[str, list[Message]]]:
    for number, row in _selected(source, source.select) if source.select else source.stream_rows():
        try:
            name, messages = read_conversation(row)
            if source.select and messages and all(message.text is None for message in messages):
                raise ValueError("its messages have no text")  # A misspelt key gives null.
            yield name, messages
        except (ValueError, RecursionError) as error:
            select = argument("select")
            hint = f"That is after {select}." if source.select else f"{select} reads other shapes."
            raise CorefbenchError(f"{source.place(number)}: {error}. {hint}") from None


def read_conversation(row: object) -> tuple[str, list[Message]]:
    """Return its id, which may be empty, and its messages. Raises ValueError."""
    fields = _fields({"messages": row} if isinstance(row, list) else row, "a conversation")
    return cell_text(_first(fields, _IDS)), _messages(fields)


def _selected(source: Source, expression: str) -> Iterator[tuple[int, Any]]:
    """The expression is given each row. If it does not fit the first, it gets arrays whole."""
    import jmespath
    from jmespath.exceptions import JMESPathError

    def select(value: Any) -> list[Any]:
        found = jmespath.search(expression, value)
        rows = found if isinstance(found, list) else [found]
        if not all(isinstance(row, dict) and isinstance(row.get("messages"), list) for row in rows):
            raise ValueError(
                f"it gives {excerpt(found, 100)}, and not {{id, messages: [{{role, content}}]}} "
                "or a list of those"
            )
        return rows

    fits_rows = False
    with suppress(ValueError, TypeError):
        fits_rows = select(source.first_row) is not None
    for number, value in source.stream_rows(split_arrays=fits_rows):
        try:
            rows = select(value)
        except (JMESPathError, ValueError, TypeError) as error:
            place = source.place(number)
            raise CorefbenchError(f"{argument('select')} fails on {place}: {error}") from None
        yield from ((number, row) for row in rows)


def _fields(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be an object, not {excerpt(value)}")
    return {plain_key(key): item for key, item in value.items()}


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """Parquet gives a null for each key that only other rows have."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _messages(fields: dict[str, Any]) -> list[Message]:
    messages = _first(fields, _LISTS)
    if messages is None and "mapping" in fields:
        return [*_kept_branch(fields["mapping"], fields.get("currentnode"))][::-1]
    if messages is None and "chunkedprompt" in fields:  # Gemini, as AI Studio saves it.
        messages = _fields(fields["chunkedprompt"], "`chunkedPrompt`").get("chunks", [])
    if isinstance(messages, str):  # As a database exports a column of JSON.
        with suppress(*JSON_ERRORS):
            messages = decode_json(messages.encode())
    if not isinstance(messages, list):
        raise ValueError("it has no `messages` or `conversations` that is a list")
    if _first(fields, _LISTS[:-1]) is None and "segments" in fields:  # WhisperX may name nobody.
        segments = (_fields(segment, "a segment") for segment in messages)
        return [read_message("", s.get("speaker"), cell_text(s.get("text")), s) for s in segments]
    return [*map(_message, messages)]


def _kept_branch(mapping: Any, last: Any) -> Iterator[Message]:
    """From its last message upwards. An edit or a new answer begins another branch."""
    if not isinstance(mapping, dict):
        raise ValueError(f"`mapping` must be an object, not {excerpt(mapping)}")
    nodes = {key: _fields(node, "a node of `mapping`") for key, node in mapping.items()}
    if last is None:
        leaves = nodes.keys() - {cell_text(node.get("parent")) for node in nodes.values()}
        if len(leaves) > 1:
            raise ValueError("it has several branches, and no `current_node` says which was kept")
        last = min(leaves, default=None)
    while last is not None:
        if (node := nodes.pop(cell_text(last), None)) is None:
            raise ValueError(f"its `mapping` is broken at the node {excerpt(last)}")
        if node.get("message"):
            fields = _fields(node["message"], "a message")
            marks = _fields(fields.get("metadata") or {}, "`metadata`")
            message = _message({"author": fields.get("author"), "content": fields.get("content")})
            is_for_tool = fields.get("recipient") not in (None, "all")
            is_hidden = is_for_tool or marks.get("isvisuallyhiddenfromconversation")
            yield message._replace(text=None if is_hidden else message.text or None)
        last = node.get("parent")


def _message(message: object) -> Message:
    fields = _fields(message, "a message")
    role, kind = _first(fields, ("role", "from")), fields.get("type")
    if role is None and kind in _TYPES:
        role, fields = kind, _fields(fields.get("data") or fields, "`data`")
    name = _first(fields, _NAMES)
    content = next(filter(None, map(fields.get, _CONTENTS)), _first(fields, _CONTENTS))
    if role is None and isinstance(name, dict):
        role = name.get("role")
    # A call or its result in OpenAI's Responses API, or a notice of Telegram's, has only a type.
    is_event = role is None and kind not in (None, "message")
    has_attachment = any(value and _ATTACHMENT.search(key) for key, value in fields.items())
    if not (is_event or has_attachment or fields.keys() & {*_CONTENTS}):
        raise ValueError(f"the message {excerpt(message)} has no `content` or `value`")
    if not content and (is_event or isinstance(fields.get("audio"), dict)):
        content = {"audio": fields.get("audio")}
    found = read_message(role, name, content, fields)
    if found.text and not isinstance(name if role is None else role, str | int | dict):
        raise ValueError(f"the message {excerpt(message)} has no `role` or `from` that is text")
    return found


FORMAT = Format(
    title="chats as JSON, with `messages` or `conversations`", recognises=recognises, read=read
)
