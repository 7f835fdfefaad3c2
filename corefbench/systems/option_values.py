"""Reads the options of a built-in system, which come as strings, and imports its extra."""

import importlib
from types import ModuleType
from typing import Annotated, Any

import msgspec

from corefbench.errors import CorefbenchError, excerpt

_SWITCH = {"true": True, "yes": True, "on": True, "1": True}
_SWITCH |= {"false": False, "no": False, "off": False, "0": False}


def whole_number(name: str, value: str | int, *, least: int) -> int:
    kind = Annotated[int, msgspec.Meta(ge=least)]
    return int(_converted(name, value, kind, f"a whole number, {least} or more"))


def seconds(name: str, value: str | float) -> float:
    kind = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    return float(_converted(name, value, kind, "a positive number of seconds"))


def number(name: str, value: str | float) -> float:
    kind = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
    return float(_converted(name, value, kind, "a number, 0 or more"))


def choice(name: str, value: object, *choices: str) -> str:
    if (word := str(value).strip().lower()) not in choices:
        raise _refusal(name, value, " or ".join(choices))
    return word


def switch(name: str, value: str | bool) -> bool:
    if (word := str(value).strip().lower()) not in _SWITCH:
        raise _refusal(name, value, "true or false")
    return _SWITCH[word]


def from_extra(module: str, extra: str) -> ModuleType:
    """Import a module of the extra that has the system's name."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CorefbenchError(
            f"{extra} needs its extra ({error}). In a clone: pip install '.[{extra}]'"
        ) from error


def _converted(name: str, value: object, kind: object, expected: str) -> Any:
    try:
        return msgspec.convert(str(value).strip(), kind, strict=False)
    except msgspec.ValidationError:
        raise _refusal(name, value, expected) from None


def _refusal(name: str, value: object, expected: str) -> CorefbenchError:
    return CorefbenchError(f"the option {name} must be {expected}, not {excerpt(value)}.")
