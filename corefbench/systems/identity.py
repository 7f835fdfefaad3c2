"""A fingerprint of the code behind a system, by which a resumed run notices an edit."""

import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from corefbench.fingerprints import fingerprint
from corefbench.formats.source import MIB
from corefbench.systems.command import CommandResolver


def code_fingerprint(system: object, reference: str = "") -> str | None:
    """Cover a program's scripts, or the module of a `reference`, or else the system's class.

    It cannot see what those import or load, so the harness also replays a dialogue.
    """
    source = reference.rpartition(":")[0]
    if isinstance(system, CommandResolver):
        names = system.arguments
    else:
        names = [getattr(sys.modules.get(source), "__file__", None) or source]
    # Unlike Path.is_file, this takes an argument of any length.
    files = [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113
    parts = []
    with suppress(OSError, TypeError):  # Code that was typed in, or is built in, has no source.
        parts += [path.read_bytes() for path in files if path.stat().st_size < MIB]
        parts += [] if files else [*_settings(system), inspect.getsource(type(system)).encode()]
    return fingerprint(parts) if parts else None


def _settings(system: object) -> Iterator[bytes]:
    """The plain arguments of its constructor that it keeps under their own names."""
    with suppress(ValueError):
        for name in inspect.signature(type(system)).parameters:
            if isinstance(value := getattr(system, name, None), str | int | float):
                yield f"{name}={value!a}".encode()
