"""The description of a system, which goes into headers and saved conversations."""

import inspect
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from corefbench.credentials import is_secret, public_options, public_setting
from corefbench.formats.fingerprints import fingerprint
from corefbench.systems.code import SCRIPTS, files_fingerprint, python_fingerprint, scripts_beside
from corefbench.systems.command import CommandResolver

_ATTRIBUTE = "_corefbench_spec"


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
    """That of as much of its code and weights as can be seen. None if that is too little."""
    is_ours: bool = False
    """Whether it is made of corefbench's code and of weights, all of which `code` covers."""
    is_known: bool = False
    """Whether it is also sure to be as it was loaded."""
    files: tuple[Path, ...] = ()
    """What it is known to read, which no output may replace."""

    def header_fields(self) -> dict[str, Any]:
        options = public_options(self.options) or None
        return {"system": self.name, "options": options, "model": self.model, "code": self.code}

    def loaded_as(self, system: object) -> Self:
        """Add what shows of other people's Python code only once it is loaded."""
        if self.is_ours or self.command:
            return self
        code = python_fingerprint(system, self.code or "", is_named=self.reference is not None)
        return replace(self, code=code)

    def attach(self, system: object) -> None:
        with suppress(AttributeError, TypeError):  # An object with slots has no room for it.
            label = _Label()
            label.spec, label.settings = self, _settings(system)
            object.__setattr__(system, _ATTRIBUTE, label)


class _Label(dict[str, str]):
    """Empty as JSON, so that a `get_state` that returns `vars(self)` saves no secret option."""

    spec: SystemSpec
    settings: list[bytes]


class Reloadable:
    """A system that pickles as its description, and so comes back without a dialogue."""

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self)] = copy = self.__copy__()
        vars(copy).update(deepcopy(vars(self), memo))
        return copy

    def __reduce__(self) -> str | tuple[Any, ...]:
        if (spec := spec_of(self)).reference is None:
            return super().__reduce__()
        return resolve_name("corefbench.systems.loading:portable")(spec), ()


def spec_of(system: object) -> SystemSpec:
    """An object that `load_system` did not make, or that was changed since, goes by its class."""
    if isinstance(system, SystemSpec):
        return system
    if isinstance(system, CommandResolver):
        command = tuple(system.arguments)
        files = existing_files([*command, *(word.rpartition("=")[2] for word in command)])
        scripts = [p for file in files if file.suffix in SCRIPTS for p in scripts_beside(file)]
        code = files_fingerprint([*files, *scripts], system.name) if scripts else None
        return SystemSpec(name=system.name, command=command, code=code, files=files)
    # Not getattr, which a wrapper would pass on to the system inside it.
    label = getattr(system, "__dict__", {}).get(_ATTRIBUTE)
    if isinstance(label, _Label) and label.settings == _settings(system):
        # Whoever holds it may have changed it or its weights, unless those are on a server.
        is_known = label.spec.reference == "llm" and "step" not in vars(system)
        return replace(label.spec, is_known=is_known)
    return SystemSpec(name=type(system).__name__)


def existing_files(texts: Iterable[str]) -> tuple[Path, ...]:
    # Unlike those of Path, these take a text of any length and form.
    return tuple(Path(t) for t in map(os.path.expanduser, map(str, texts)) if os.path.isfile(t))  # noqa: PTH113


def class_fingerprint(system: object) -> str | None:
    with suppress(OSError, TypeError):  # Code that was typed in, or is built in, has no source.
        return fingerprint([*_settings(system), inspect.getsource(type(system)).encode()])
    return None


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
