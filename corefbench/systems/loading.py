"""Finds the system that a name, a model folder or a reference to Python code stands for."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from corefbench import plugins
from corefbench.baselines.model_folder import MANIFEST, read_manifest
from corefbench.baselines.recipes import FAMILIES, load_model
from corefbench.credentials import public_message, public_options, public_setting, register_secrets
from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import fingerprint
from corefbench.systems.python import accepts, check_options, find_target, load_reference

BUILT_IN = {
    "rules": "corefbench.baselines.rules:RuleResolver",
    "stream": "corefbench.baselines.stream.ready:load",
    "llm": "corefbench.systems.llm.system:llm",
    "fastcoref": "corefbench.systems.published.fastcoref:fastcoref",
    "stanza": "corefbench.systems.published.stanza:stanza",
}
"""The factory behind each name. It is imported when asked for, and takes options as keywords."""


class Extra(NamedTuple):
    name: str
    module: str
    """Its presence shows that the extra is installed."""

    @property
    def is_installed(self) -> bool:
        return bool(sys.modules.get(self.module) or find_spec(self.module))


EXTRAS = {
    "llm": Extra("llm", "openai"),
    "fastcoref": Extra("fastcoref", "fastcoref"),
    "stanza": Extra("stanza", "stanza"),
    "stream": Extra("baselines", "torch"),
}
"""What a built-in system needs beyond the base install."""
ADJUSTABLE = {"llm": {"retries", "timeout", "cache", "base_url"}}
"""The options that say how a built-in system is reached. A resumed run may change them."""
RECIPES = [*FAMILIES]


def load_system(system: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load a built-in or plug-in's name, a model's folder, `module:name` or `file.py:name`."""
    register_secrets(options or {})
    if _is_model_folder(system):
        loaded = load_model(system, options)
    else:
        loaded = load_reference(_installed(system), options or {}, str(system))
    with suppress(AttributeError, TypeError):  # A saved conversation says which system it had.
        object.__setattr__(loaded, "_corefbench_origin", header_fields(system, options))
    return loaded


def check_system(system: str | Path, options: Mapping[str, str]) -> None:
    """Refuse what `load_system` would, as far as that shows without making the system."""
    register_secrets(options)
    if _is_model_folder(system):
        read_manifest(Path(system))
    else:
        check_options(find_target(_installed(system), str(system)), options, str(system))


def takes_option(system: str | Path, name: str) -> bool:
    """A model's options are not known before it is loaded, but `device` is the usual one."""
    if _is_model_folder(system):
        return name == "device"
    return accepts(find_target(_installed(system), str(system)), name)


def _installed(system: str | Path) -> str:
    extra = EXTRAS.get(str(system)) if system in BUILT_IN else None
    if extra and not extra.is_installed:
        raise CorefbenchError(
            f"{system} needs {extra.module}. Install corefbench with its `{extra.name}` extra: "
            f"pip install '.[{extra.name}]' in a clone."
        )
    return reference_of(system)


def reference_of(system: str | Path) -> str:
    """Return the `module:name` or `file.py:name` behind a system that is no model folder."""
    if isinstance(system, str):
        if system in BUILT_IN or ":" in system:
            return BUILT_IN.get(system, system)
        if entry := plugins.find_plugin(plugins.SYSTEMS, system):
            return f"{entry.module}:{entry.attr or ''}"
    if system in RECIPES:
        raise CorefbenchError(
            f"{system} needs training first, with `corefbench train`. Then name the model's folder."
        )
    names = ", ".join(BUILT_IN | plugins.offered(plugins.SYSTEMS))
    raise CorefbenchError(
        f"unknown system {public_setting(public_message(str(system)))!r}. Give a name ({names}), "
        "the folder of a trained model, module:name or file.py:name."
    )


def header_fields(system: str | Path, options: Mapping[str, str] | None) -> dict[str, object]:
    """What a prediction file records of the system that `load_system` finds."""
    fields: dict[str, object] = {
        "system": str(system),
        "options": public_options(options or {}) or None,
    }
    if _is_model_folder(system):
        fields["system"] = Path(system).resolve().name
        fields["model"] = fingerprint([Path(system, MANIFEST).read_bytes()])
    return fields


def model_files(system: str | Path) -> list[Path]:
    """Not all that is in the folder, since people keep predictions beside a model."""
    if not _is_model_folder(system):
        return []
    return [Path(system, MANIFEST), *Path(system).glob("*.safetensors")]


def _is_model_folder(system: str | Path) -> bool:
    """A trained model wins over a name, as `train stream -o stream` expects, except `rules`."""
    if system == "rules" or not Path(system).is_dir():
        return False
    if Path(system, MANIFEST).exists():
        return True
    return system not in BUILT_IN and system not in plugins.offered(plugins.SYSTEMS)
