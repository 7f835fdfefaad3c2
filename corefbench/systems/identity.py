"""A fingerprint of the code behind a system, by which a resumed run notices an edit."""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from corefbench.credentials import is_secret, public_setting
from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.source import MIB
from corefbench.systems.command import CommandResolver
from corefbench.systems.loading import model_files
from corefbench.systems.python import loading, module_file

_SAMPLES, _SAMPLE_BYTES = 16, MIB // 16


def code_fingerprint(
    system: object, reference: str = "", options: Mapping[str, str] | None = None
) -> str | None:
    """Cover the files that a program, or a `reference` and its options, name. Or else the class.

    It cannot see what those import or load, so the harness also replays a dialogue.
    """
    named = system if isinstance(system, CommandResolver) else reference
    if of_files := source_fingerprint(named, options):
        return of_files
    with suppress(OSError, TypeError):  # Code that was typed in, or is built in, has no source.
        return fingerprint([*_settings(system), inspect.getsource(type(system)).encode()])
    return None


def source_fingerprint(system: object, options: Mapping[str, str] | None) -> str | None:
    """The same without loading the system. None if it names no file."""
    files = [path for name, path in _named_files(system, options) if not is_secret(name, str(path))]
    with suppress(OSError):
        return fingerprint(map(_sample, files)) if files else None
    return None


def input_files(system: object, options: Mapping[str, str] | None) -> list[Path]:
    """What a system is known to read: its source, its model's folder, and its options' files."""
    model = model_files(system) if isinstance(system, str | Path) else []
    return [*model, *(path for _, path in _named_files(system, options))]


def _named_files(system: object, options: Mapping[str, str] | None) -> list[tuple[str, Path]]:
    """Each with the option or flag that names it, if one does."""
    if isinstance(system, CommandResolver):
        words = pairwise(["", *map(str, system.arguments)])
        named = [_flag_and_value(before, word) for before, word in words]
    else:
        source = system.rpartition(":")[0] if isinstance(system, str) else ""
        if source and not source.endswith(".py"):
            with suppress(CorefbenchError), loading(source):
                source = module_file(source)
        named = [("", source), *(options or {}).items()]
    # Unlike Path.is_file, this takes an argument of any length.
    return [(name, Path(text)) for name, text in named if os.path.isfile(str(text))]  # noqa: PTH113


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
