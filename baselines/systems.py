"""Finds the system that a name, a model folder or a reference to Python code stands for."""

from collections.abc import Mapping
from pathlib import Path

from corefbench.baselines.recipes import FAMILIES, load_model
from corefbench.conversation import Conversation
from corefbench.errors import CorefbenchError
from corefbench.harness.plugins import load_plugin

BUILT_IN = {"rules": "corefbench.baselines.rules:RuleResolver"}


def load_system(system: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load a built-in name, a trained model's folder, `module:name` or `file.py:name`."""
    if isinstance(system, str) and system in BUILT_IN:
        return load_plugin(BUILT_IN[system], options or {})
    if Path(system).is_dir():
        return load_model(system, options)
    if isinstance(system, str) and ":" in system:
        return load_plugin(system, options or {})
    if system in FAMILIES:
        raise CorefbenchError(
            f"{system} needs training first: `corefbench train {system} --corpus C -o DIR`. "
            "Then pass DIR."
        )
    raise CorefbenchError(
        f"unknown system {str(system)!r}. Give a built-in name ({', '.join(BUILT_IN)}), the folder "
        "of a trained model, module:name or file.py:name."
    )


def load_conversation(
    system: str | Path, *, domain: str = "", options: Mapping[str, str] | None = None
) -> Conversation:
    """Begin a live dialogue with any system that `load_system` finds."""
    return Conversation(load_system(system, options), domain=domain)
