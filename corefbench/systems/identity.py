"""A fingerprint of the code behind a system, by which a resumed run notices an edit."""

import inspect
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from corefbench.credentials import is_secret, public_setting
from corefbench.errors import CorefbenchError
from corefbench.fingerprints import fingerprint
from corefbench.formats.source import MIB
from corefbench.systems.command import CommandResolver
from corefbench.systems.loading import model_files
from corefbench.systems.python import loading, module_file


def code_fingerprint(system: object, reference: str = "") -> str | None:
    """Cover a program's scripts, or the module of a `reference`, or else the system's class.

    It cannot see what those import or load, so the harness also replays a dialogue.
    """
    if files := _source_files(system if isinstance(system, CommandResolver) else reference):
        return _of_files(files)
    with suppress(OSError, TypeError):  # Code that was typed in, or is built in, has no source.
        return fingerprint([*_settings(system), inspect.getsource(type(system)).encode()])
    return None


def source_fingerprint(system: object) -> str | None:
    """The same for a program or a reference, without loading it. None for all else."""
    return _of_files(_source_files(system))


def input_files(system: object, options: Mapping[str, str] | None) -> list[Path]:
    """What a system is known to read: its source, its model's folder, and its options' files."""
    if isinstance(system, CommandResolver):
        return _files(str(word).rpartition("=")[2] for word in system.arguments)
    model = model_files(system) if isinstance(system, str | Path) else []
    return [*_source_files(system), *model, *_files(map(str, (options or {}).values()))]


def _source_files(system: object) -> list[Path]:
    if isinstance(system, CommandResolver):
        words = ["", *map(str, system.arguments)]
        return _files(word for flag, word in pairwise(words) if not _names_secret(flag, word))
    source = system.rpartition(":")[0] if isinstance(system, str) else ""
    if source and not source.endswith(".py"):
        with suppress(CorefbenchError), loading(source):
            source = module_file(source)
    return _files([source])


def _files(names: Iterable[str]) -> list[Path]:
    # Unlike Path.is_file, this takes an argument of any length.
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113


def _of_files(files: list[Path]) -> str | None:
    with suppress(OSError):
        if parts := [path.read_bytes() for path in files if path.stat().st_size < MIB]:
            return fingerprint(parts)
    return None


def _names_secret(flag: str, word: str) -> bool:
    return flag.startswith("-") and "=" not in flag and is_secret(flag, word)


def _settings(system: object) -> Iterator[bytes]:
    """The plain arguments of its constructor that it keeps under their own names.

    Secrets are left out: a hash lets a guess be tested, and a new key makes no new system.
    """
    with suppress(ValueError):
        for name in inspect.signature(type(system)).parameters:
            value = getattr(system, name, None)
            if isinstance(value, str | int | float) and not is_secret(name, str(value)):
                public = public_setting(value) if isinstance(value, str) else value
                yield f"{name}={public!a}".encode()
