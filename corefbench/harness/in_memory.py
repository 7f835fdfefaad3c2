"""Conversations that a program holds, which `resolve` reads as it does a file of such rows."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from corefbench.errors import CorefbenchError
from corefbench.formats.frames import records_of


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
            file.writelines(map(_line, records_of(chats)))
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


def _line(row: object) -> bytes:
    if not isinstance(row, dict | list):
        raise CorefbenchError(
            f"`chats` holds a {type(row).__name__}. Give each conversation as a list of messages, "
            "or as a dict with `messages`."
        )
    conversation = {"messages": row} if isinstance(row, list) else row
    return msgspec.json.encode(conversation, enc_hook=str) + b"\n"
