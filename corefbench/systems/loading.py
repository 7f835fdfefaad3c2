"""Finds the system that a name, a model folder or a reference to Python code stands for."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from corefbench import plugins
from corefbench.credentials import is_secret, public_message, public_setting, register_secrets
from corefbench.errors import CorefbenchError, argument
from corefbench.formats.fingerprints import fingerprint
from corefbench.systems import python
from corefbench.systems.code import files_fingerprint
from corefbench.systems.command import CommandResolver
from corefbench.systems.spec import SystemSpec, existing_files

BUILT_IN = {
    "rules": "corefbench.baselines.rules:RuleResolver",
    "stream": "corefbench.baselines.stream.ready:load",
    "llm": "corefbench.systems.llm.system:llm",
    "fastcoref": "corefbench.systems.published.fastcoref:fastcoref",
    "stanza": "corefbench.systems.published.stanza:stanza",
}
"""The factory behind each name. It is imported when asked for, and takes options as keywords."""
TRAINED = {
    "load": "corefbench.baselines.recipes:load_model",
    "check": "corefbench.baselines.model_folder:read_manifest",
    "manifest": "corefbench.baselines.model_folder:MANIFEST",
    "overlap": "corefbench.baselines.recipes:known_overlap",
    "recipes": "corefbench.baselines.recipes:FAMILIES",
}
"""Likewise for the folder of a trained model."""
ADJUSTABLE = {"llm": {"retries", "timeout", "cache", "base_url"}}
"""The options that say how a built-in system is reached. A resumed run may change them."""
_KNOWN = ("rules", "stream", "llm")
"""The built-in systems whose code and weights are all ours, or named by their options."""
_MODEL_FILES = ("*.safetensors", "*.json", "*.txt")
"""Not all that is in its folder, since people keep predictions beside a model."""


class Extra(NamedTuple):
    name: str
    modules: list[str]

    @property
    def missing(self) -> list[str]:
        return [name for name in self.modules if not (sys.modules.get(name) or find_spec(name))]


EXTRAS = {
    "llm": Extra("llm", ["openai", "rapidfuzz"]),
    "fastcoref": Extra("fastcoref", ["fastcoref"]),
    "stanza": Extra("stanza", ["stanza", "peft"]),
}
"""What a built-in system needs beyond the base install."""


def load_system(
    system: str | Path | SystemSpec, options: Mapping[str, str] | None = None
) -> object:
    """Load a built-in or plug-in's name, a model's folder, `module:name` or `file.py:name`.

    The object remembers its name and options, for headers and saved conversations.
    """
    spec = system if isinstance(system, SystemSpec) else _named(system, options or {})
    if spec.command:
        return CommandResolver(spec.command)
    if (reference := spec.reference) is None:
        raise CorefbenchError(f"{spec.name} was given as an object, so it cannot be loaded again.")
    register_secrets(spec.options)
    if _is_model_folder(reference):
        loaded = resolve_name(TRAINED["load"])(reference, spec.options)
    else:
        loaded = python.load_reference(_installed(reference), spec.options, str(reference))
    spec.attach(loaded)
    return loaded


def find_system(system: object, options: Mapping[str, str] | None = None) -> object:
    """Take what `run` does, and load nothing. A name becomes a `SystemSpec`; an object stays."""
    if isinstance(system, SystemSpec) and system.reference:  # Its files may have changed since.
        return _named(system.reference, system.options)
    if isinstance(system, str | Path):
        return _named(system, options or {})
    if isinstance(system, type):
        raise CorefbenchError(f"pass an instance, {system.__name__}(), not the class.")
    if options:
        raise CorefbenchError(f"{argument('options')} goes with a system that is given by name.")
    return system


def portable(spec: SystemSpec) -> Callable[[], object]:
    """Return what loads this very system, and no other, in any process or on any machine."""
    if (reference := spec.reference) is None:
        return partial(load_system, spec)
    if _named(reference, spec.options).code != spec.code:
        raise CorefbenchError(f"the files of {spec.name} have changed or moved. Load it again.")
    file, _, name = str(reference).rpartition(":")
    if _is_model_folder(reference):
        reference = Path(reference).absolute()
    elif file.endswith(".py"):
        reference = f"{Path(file).expanduser().absolute()}:{name}"
    code = _named(reference, spec.options, times=False).code
    return partial(_load_same, replace(spec, reference=reference, code=code))


def _load_same(spec: SystemSpec) -> object:
    reference = spec.reference or ""
    if _named(reference, spec.options, times=False).code != spec.code:
        raise CorefbenchError(
            f"another process has another version of corefbench or of {spec.name}, or lacks its "
            "files. All need the same, under the same paths. In an option, give absolute ones."
        )
    return load_system(replace(spec, code=_named(reference, spec.options).code))


def _named(system: str | Path, options: Mapping[str, str], *, times: bool = True) -> SystemSpec:
    register_secrets(options)
    source = system.rpartition(":")[0] if isinstance(system, str) else ""
    if source and not source.endswith(".py"):
        with suppress(CorefbenchError), python.loading(source):
            source = python.module_file(source)
    name, model, files = str(system), None, existing_files([source, *options.values()])
    adjustable = ADJUSTABLE.get(name, ())
    values = [str(v) for k, v in options.items() if not (k in adjustable or is_secret(k, str(v)))]
    hashed = [*existing_files([source, *values])]
    hashed += [path for value in filter(os.path.isdir, values) for path in Path(value).glob("*")]
    if _is_model_folder(system) and (manifest := _manifest(system)).is_file():
        name, model = Path(system).resolve().name, fingerprint([manifest.read_bytes()])
        files = (manifest, *Path(system).glob("*.safetensors"), *files)
        hashed += [path for pattern in _MODEL_FILES for path in Path(system).rglob(pattern)]
    # Another server may hold other weights under the same name.
    server = options.get("base_url") or os.environ.get("OPENAI_BASE_URL", "")
    values.append(public_setting(server) if system == "llm" else "")
    return SystemSpec(
        name=name,
        reference=system,
        options={**options},
        model=model,
        code=files_fingerprint(hashed, *values, times=times),
        is_ours=(is_ours := model is not None or system in _KNOWN),
        is_known=is_ours,
        files=files,
    )


def known_overlap(spec: SystemSpec) -> Mapping[str, list[str]] | None:
    """That of one of our own models: by corpus, the held-out dialogues that it trained on."""
    is_model = spec.model or spec.reference == "stream"
    return resolve_name(TRAINED["overlap"])(spec.reference) if is_model else None


def check_system(system: str | Path, options: Mapping[str, str]) -> None:
    """Refuse what `load_system` would, as far as that shows without making the system."""
    if _is_model_folder(system):
        resolve_name(TRAINED["check"])(Path(system))
    else:
        target = python.find_target(_installed(system), str(system))
        python.check_options(target, options, str(system))


def takes_option(system: str | Path, name: str) -> bool:
    """A model's options are not known before it is loaded, but `device` is the usual one."""
    if _is_model_folder(system):
        return name == "device"
    return python.accepts(python.find_target(_installed(system), str(system)), name)


def _installed(system: str | Path) -> str:
    if system in BUILT_IN and (extra := EXTRAS.get(str(system))) and extra.missing:
        raise CorefbenchError(
            f"{system} needs {extra.missing[0]}. Install corefbench with its `{extra.name}` extra: "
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
    if system in resolve_name(TRAINED["recipes"]):
        raise CorefbenchError(
            f"{system} needs training first, with `corefbench train`. Then name the model's folder."
        )
    names = ", ".join(BUILT_IN | plugins.offered(plugins.SYSTEMS))
    raise CorefbenchError(
        f"unknown system {public_setting(public_message(str(system)))!r}. Give a name ({names}), "
        "the folder of a trained model, module:name or file.py:name."
    )


def _manifest(folder: str | Path) -> Path:
    return Path(folder, resolve_name(TRAINED["manifest"]))


def _is_model_folder(system: str | Path) -> bool:
    """A trained model wins over a name, as `train stream -o stream` expects, except `rules`."""
    if system == "rules" or not Path(system).is_dir():
        return False
    if _manifest(system).exists():
        return True
    return system not in BUILT_IN and system not in plugins.offered(plugins.SYSTEMS)
