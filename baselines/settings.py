"""Applying `KEY=VALUE` overrides to a record of settings."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from corefbench.errors import CorefbenchError

Settings = TypeVar("Settings", bound=msgspec.Struct)


def override(settings: Settings, changes: Mapping[str, object]) -> Settings:
    """Return `settings` with `changes`, whose values may be text, checked against its types.

    The text of a mapping is JSON.
    """
    values = msgspec.to_builtins(settings)
    for key in changes:
        if key not in settings.__struct_fields__:
            known = ", ".join(settings.__struct_fields__) or "none"
            raise CorefbenchError(f"unknown setting {key!r}. The settings are: {known}.")
    for key, change in changes.items():
        is_json = isinstance(change, str) and isinstance(values.get(key), dict)
        values[key] = _mapping(key, str(change)) if is_json else change
    try:
        return msgspec.convert(values, type(settings), strict=False)
    except msgspec.ValidationError as error:
        raise CorefbenchError(f"bad setting: {error}") from error


def _mapping(key: str, text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise CorefbenchError(
            f'bad setting: {key} takes JSON such as {{"name": 0.5}}, not {text!r}.'
        ) from error
