"""Conversations that a program holds, which `resolve` reads as it does a file of such rows."""

import json
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from corefbench.errors import CorefbenchError
from corefbench.formats.frames import rows_of, rows_of_columns


def through_files(
    resolve: Callable[[Path, str | Path], Any],
    chats: Iterable[Any],
    output: str | Path | None,
    *,
    is_json: bool,
) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "chats.jsonl"), Path(folder, "resolved")
        with source.open("wb") as file:
            file.writelines(map(_line, _rows(chats)))
        if output is None and not source.stat().st_size:
            return [] if is_json else ""
        try:
            usage = resolve(source, target if output is None else output)
        except (CorefbenchError, KeyboardInterrupt) as error:
            if isinstance(error, CorefbenchError):
                named = str(error).replace(f"{source} line", f"{source} row")
                error.args = (named.replace(str(source), "`chats`"),)
            error.__notes__ = [n for n in getattr(error, "__notes__", []) if folder not in n]
            raise
        if output is not None:
            return usage
        content = target.read_bytes()
    return msgspec.json.Decoder().decode_lines(content) if is_json else content.decode()


def _rows(chats: Any) -> Iterable[Any]:
    """A mapping is one conversation if it has a list of messages, and else a batch of columns."""
    if isinstance(chats, Mapping):
        lists = [value for value in chats.values() if isinstance(value, list)]
        if not any(isinstance(item, Mapping) for own in lists for item in own):
            chats = rows_of_columns({**chats})
    return rows_of(chats)


def _line(row: Any) -> bytes:
    row = row.tolist() if hasattr(row, "tolist") else row
    if not isinstance(row, Mapping | list | tuple):
        raise CorefbenchError(
            f"`chats` holds a {type(row).__name__}. Give each conversation as a list of messages, "
            "or as a dict with `messages`."
        )
    try:
        line = json.dumps(
            {**row} if isinstance(row, Mapping) else {"messages": row}, default=_plain
        )
    except (TypeError, ValueError) as error:
        raise CorefbenchError(f"`chats` holds a row that JSON cannot: {error}.") from None
    return f"{line}\n".encode()


def _plain(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for method in ("total_seconds", "tolist", "decode", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)
