"""The trainable recipes, and the way from a name or a model folder to the code behind it."""

import contextlib
import importlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, cast

from corefbench.baselines.model_folder import MANIFEST, Manifest, read_manifest
from corefbench.errors import CorefbenchError, argument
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
_EXTRA_PACKAGES = {
    "accelerate",
    "lightgbm",
    "safetensors",
    "sklearn",
    "tokenizers",
    "torch",
    "transformers",
}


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


def checkpoint_path(output: Path) -> Path:
    """Return where an unfinished run keeps its state: beside the model folder, not in it."""
    folder = output.resolve()
    return folder.parent / f"{folder.name}.resume"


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


def train_model(job: TrainingJob, *, overwrite: bool = False) -> Manifest:
    """Train a recipe into `job.output`, and return the manifest of the new model."""
    check_output(job.output, resume=job.resume, overwrite=overwrite)
    for role, dialogues in [("training", job.train), ("validation", job.validation.dialogues)]:
        if not any(turn.mentions for dialogue in dialogues for turn in dialogue.turns):
            raise CorefbenchError(f"the {role} data has no mentions. Is it a file without labels?")
    family = family_of(job.recipe)
    # An output that cannot be written should show now, not after hours of training.
    job.output.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=job.output).close()
    try:
        family.train(job)
    except CorefbenchError:
        with contextlib.suppress(OSError):
            job.output.rmdir()
        raise
    return read_manifest(job.output)


def check_output(output: Path, *, resume: bool, overwrite: bool) -> None:
    """Refuse to replace a model, other files or an unfinished run, unless asked to."""
    if output.exists() and not output.is_dir():
        raise CorefbenchError(f"{output} is a file. Name a folder for the model.")
    checkpoint = checkpoint_path(output)
    if overwrite or (resume and checkpoint.exists()):
        return
    anew = argument("overwrite", True)
    if checkpoint.exists():
        raise CorefbenchError(
            f"{checkpoint} holds an unfinished run. "
            f"Pass {argument('resume', True)} to go on with it, or {anew} to start again."
        )
    if (output / MANIFEST).exists():
        raise CorefbenchError(f"{output} holds a finished model. Pass {anew} to replace it.")
    if output.exists() and any(output.iterdir()):
        raise CorefbenchError(f"{output} is not empty. Pass {anew} to write a model into it.")


def load_model(folder: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load the system that `corefbench train` saved in `folder`."""
    folder = Path(folder)
    return family_of(read_manifest(folder).recipe).load(folder, options or {})
