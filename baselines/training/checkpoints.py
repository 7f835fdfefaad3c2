"""The state from which a killed run goes on. It lies beside the model folder, never in it."""

import pickle
from pathlib import Path
from typing import Any

import torch

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.output import atomic_file

_DAMAGE = (pickle.UnpicklingError, EOFError, LookupError, OSError, RuntimeError, TypeError)


def write_checkpoint(path: Path, identity: dict[str, Any], state: dict[str, Any]) -> None:
    with atomic_file(path) as file:
        torch.save({"identity": identity, "state": state}, file)


def read_checkpoint(path: Path, identity: dict[str, Any]) -> dict[str, Any]:
    """Return the saved state, provided that it belongs to the run that `identity` describes."""
    anew = argument("overwrite", True)
    with path.open("rb") as file:
        try:
            saved = torch.load(file, map_location="cpu", weights_only=True)
            earlier, state = dict(saved["identity"]), dict(saved["state"])
        except _DAMAGE as error:
            raise CorefbenchError(f"{path} is damaged. Start again with {anew}.") from error
    changes = [
        f"{key} was {earlier.get(key)} and is now {value}"
        for key, value in identity.items()
        if earlier.get(key) != value
    ]
    if changes:
        raise CorefbenchError(
            f"{path} is from another run: {'; '.join(changes)}. "
            f"Repeat that run with {argument('resume', True)}, or start again with {anew}."
        )
    return state


def remove_checkpoint(path: Path) -> None:
    """Remove it, with any temporary copy that a kill in the middle of a write left behind."""
    path.unlink(missing_ok=True)
    for other in path.parent.iterdir():
        if other.name.startswith(f".{path.name}.") and other.suffix == ".tmp":
            other.unlink()
