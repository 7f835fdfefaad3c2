"""The description of a system, which goes into headers and saved conversations."""

import inspect
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from corefbench.credentials import is_secret, public_options, public_setting
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.source import MIB
from corefbench.systems.command import CommandResolver

_ATTRIBUTE = "_corefbench_spec"
_SAMPLES, _SAMPLE_BYTES = 16, MIB // 16


@dataclass(frozen=True, kw_only=True)
class SystemSpec:
    """From one with a `reference` or a `command`, `load_system` makes the system in any process."""

    name: str
    reference: str | Path | None = None
    """A built-in or plug-in's name, a model's folder, `module:name` or `file.py:name`."""
    command: tuple[str, ...] = field(default=(), repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """As they were given, secrets included."""
    model: str | None = None
    """The fingerprint of a trained model's manifest."""
    code: str | None = None
    """That of the files that it names, or else, once it is loaded, of its class.

    It cannot see what those import or load, so a resumed run also replays a dialogue.
    """
    files: tuple[Path, ...] = ()
    """What it is known to read, which no output may replace."""

    def header_fields(self) -> dict[str, Any]:
        options = public_options(self.options) or None
        return {"system": self.name, "options": options, "model": self.model, "code": self.code}

    def loaded_as(self, system: object) -> Self:
        return self if self.code or self.command else replace(self, code=class_fingerprint(system))

    def attach(self, system: object) -> None:
        with suppress(AttributeError, TypeError):  # An object with slots has no room for it.
            label = _Label()
            label.spec, label.settings = self, _settings(system)
            object.__setattr__(system, _ATTRIBUTE, label)


class _Label(dict[str, str]):
    """Empty as JSON, so that a `get_state` that returns `vars(self)` saves no secret option."""

    spec: SystemSpec
    settings: list[bytes]


def spec_of(system: object) -> SystemSpec:
    """An object that `load_system` did not make, or that was changed since, goes by its class."""
    if isinstance(system, SystemSpec):
        return system
    if isinstance(system, CommandResolver):
        command = tuple(map(str, system.arguments))
        code, files = named_files(_flag_and_value(*pair) for pair in pairwise(["", *command]))
        return SystemSpec(name=type(system).__name__, command=command, code=code, files=files)
    # Not getattr, which a wrapper would pass on to the system inside it.
    label = getattr(system, "__dict__", {}).get(_ATTRIBUTE)
    if isinstance(label, _Label) and label.settings == _settings(system):
        return label.spec.loaded_as(system)
    return SystemSpec(name=type(system).__name__).loaded_as(system)


def named_files(values: Iterable[tuple[str, str]]) -> tuple[str | None, tuple[Path, ...]]:
    """Return the fingerprint and the paths of the files among the values of options or flags."""
    # Unlike Path.is_file, this takes an argument of any length.
    files = [(name, Path(text)) for name, text in values if os.path.isfile(str(text))]  # noqa: PTH113
    code = None
    with suppress(OSError):
        samples = [_sample(path) for name, path in files if not is_secret(name, str(path))]
        code = fingerprint(samples) if samples else None
    return code, tuple(path for _, path in files)


def class_fingerprint(system: object) -> str | None:
    with suppress(OSError, TypeError):  # Code that was typed in, or is built in, has no source.
        return fingerprint([*_settings(system), inspect.getsource(type(system)).encode()])
    return None


def _flag_and_value(before: str, word: str) -> tuple[str, str]:
    flag, is_joined, value = word.partition("=")
    if is_joined and not os.path.isfile(word):  # noqa: PTH113
        return flag, value.rpartition("=")[2]
    return before if before.startswith("-") and "=" not in before else "", word


def _sample(path: Path) -> bytes:
    """All of a script or a prompt. Of weights, enough to tell one training from another."""
    if (size := path.stat().st_size) <= MIB:
        return path.read_bytes()
    parts = [str(size).encode()]
    with path.open("rb") as file:
        for number in range(_SAMPLES):
            file.seek((size - _SAMPLE_BYTES) * number // (_SAMPLES - 1))
            parts.append(file.read(_SAMPLE_BYTES))
    return b"".join(parts)


def _settings(system: object) -> list[bytes]:
    """The plain arguments of its constructor that it keeps under their own names.

    Secrets are left out: a hash lets a guess be tested, and a new key makes no new system.
    """
    settings = []
    with suppress(ValueError):
        for name in inspect.signature(type(system)).parameters:
            value = getattr(system, name, None)
            if isinstance(value, str | int | float) and not is_secret(name, str(value)):
                public = public_setting(value) if isinstance(value, str) else value
                settings.append(f"{name}={public!a}".encode())
    return settings
