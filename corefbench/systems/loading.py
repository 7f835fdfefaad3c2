"""Finds the system that a name, a model folder or a reference to Python code stands for."""

from collections.abc import Mapping
from pathlib import Path

from corefbench.baselines.model_folder import MANIFEST
from corefbench.baselines.recipes import FAMILIES, load_model
from corefbench.errors import CorefbenchError
from corefbench.fingerprints import fingerprint
from corefbench.systems.python import load_reference

BUILT_IN = {
    "rules": "corefbench.baselines.rules:RuleResolver",
}
"""The factory behind each name. It is imported when asked for, and takes options as keywords."""


def load_system(system: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load a built-in name, a trained model's folder, `module:name` or `file.py:name`."""
    if _is_model_folder(system):
        return load_model(system, options)
    if isinstance(system, str) and (system in BUILT_IN or ":" in system):
        return load_reference(BUILT_IN.get(system, system), options or {})
    if system in FAMILIES:
        raise CorefbenchError(
            f"{system} needs training first, with `corefbench train`. Then name the model's folder."
        )
    raise CorefbenchError(
        f"unknown system {str(system)!r}. Give a built-in name ({', '.join(BUILT_IN)}), the folder "
        "of a trained model, module:name or file.py:name."
    )


def header_fields(system: str | Path, options: Mapping[str, str] | None) -> dict[str, object]:
    """What a prediction file records of the system that `load_system` finds."""
    fields: dict[str, object] = {"system": str(system), "options": dict(options or {}) or None}
    if _is_model_folder(system):
        fields["system"] = Path(system).resolve().name
        fields["model"] = fingerprint([Path(system, MANIFEST).read_bytes()])
    return fields


def _is_model_folder(system: str | Path) -> bool:
    """A built-in name wins over a folder: write `./rules` for that."""
    return system not in BUILT_IN and Path(system).is_dir()
