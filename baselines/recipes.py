"""The trainable recipes, and the way from a name or a model folder to the code behind it."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, cast

from corefbench.baselines.model_folder import read_manifest
from corefbench.errors import CorefbenchError
from corefbench.schema import Dialogue, Gold

FAMILIES = {
    "span-bl": "span",
    "span-sr": "span",
    "span-or": "span",
    "span-or-sg": "span",
    "span-or-sg-sa": "span",
    "stream": "stream",
    "stream-anon": "stream",
    "pair": "pair",
    "pair-plus": "pair",
    "reg": "reg",
    "reg-plus": "reg",
}
_EXTRA_PACKAGES = {"accelerate", "lightgbm", "safetensors", "sklearn", "torch", "transformers"}


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """What to train, on what and where. A family refuses the options that it has no use for."""

    recipe: str
    train: list[Dialogue]
    validation: Gold
    output: Path
    seed: int = 0
    preset: str | None = None
    encoder: str | None = None
    epochs: int | None = None
    warm_start: Path | None = None
    vectors: Path | None = None
    subset: str | None = None
    resume: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)
    """Overrides of single settings, as typed after `--set`."""


class Family(Protocol):
    """What the module `corefbench.baselines.<family>.recipe` offers."""

    def train(self, job: TrainingJob) -> None: ...

    def load(self, folder: Path, options: Mapping[str, str]) -> object: ...


def family_of(recipe: str) -> Family:
    if recipe not in FAMILIES:
        raise CorefbenchError(f"unknown recipe {recipe!r}. Choose from {', '.join(FAMILIES)}.")
    try:
        module = importlib.import_module(f"corefbench.baselines.{FAMILIES[recipe]}.recipe")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA_PACKAGES:
            raise
        raise CorefbenchError(
            f"{recipe} needs {error.name}. Install corefbench with its `baselines` extra: "
            "pip install '.[baselines]' in a clone."
        ) from error
    return cast(Family, module)


def load_model(folder: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load the system that `corefbench train` saved in `folder`."""
    folder = Path(folder)
    return family_of(read_manifest(folder).recipe).load(folder, options or {})
