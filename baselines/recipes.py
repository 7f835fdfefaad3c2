"""The trainable recipes: training one into a model folder, and loading that folder."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

from corefbench.baselines.model_folder import MANIFEST, Manifest, read_manifest
from corefbench.baselines.model_folder import TrainingJob as TrainingJob
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats.format import take_reading
from corefbench.formats.output import refuse_unwritable
from corefbench.loaders import load_gold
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
_EXTRA_PACKAGES = {"accelerate", "lightgbm", "safetensors", "tokenizers", "torch", "transformers"}


def checkpoint_path(output: Path) -> Path:
    """Return where an unfinished run keeps its state: beside the model folder, not in it."""
    folder = output.resolve()
    return folder.parent / f"{folder.name}.resume"


class Family(Protocol):
    """What the module `corefbench.baselines.<family>.recipe` offers."""

    def train(self, job: TrainingJob) -> None: ...

    def load(self, folder: Path, options: Mapping[str, str]) -> object: ...


def _family(recipe: str) -> Family:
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


def train(
    recipe: str,
    corpus: str | Path,
    output: str | Path,
    *,
    train: Sequence[str | Path] = (),
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **job: Any,
) -> Manifest:
    """Train `recipe` into the folder `output`, validating on `corpus`.

    `train` names files or corpora to train on in place of `corpus`, which is the only one that
    `data_dir` and `domains` describe. `job` has the other fields of a `TrainingJob`.
    """
    reading = take_reading(job)

    def load(source: str | Path, split: str) -> Gold:
        if source != corpus:
            return load_gold(source, split, **reading)
        return load_gold(source, split, data_dir=data_dir, domains=domains, **reading)

    _check_output(Path(output), resume=resume, overwrite=overwrite)
    validation = load(corpus, "validation")
    if validation.split is None and not train:
        raise CorefbenchError(
            f"{corpus} is one file, which would serve for both training and validation. Pass the "
            f"validation file with {argument('corpus')} and the training file with "
            f"{argument('train')}."
        )
    sources = dict.fromkeys([train] if isinstance(train, str | Path) else train or [corpus])
    dialogues = [dialogue for source in sources for dialogue in load(source, "train").dialogues]
    _warn_of_overlap(dialogues, validation)
    job |= {key: Path(job[key]) for key in ("warm_start", "vectors") if job.get(key) is not None}
    job |= {"recipe": recipe, "output": Path(output), "resume": resume}
    return train_model(
        TrainingJob(train=dialogues, validation=validation, **job), overwrite=overwrite
    )


def train_model(job: TrainingJob, *, overwrite: bool = False) -> Manifest:
    """Train a recipe into `job.output`, and return the manifest of the new model."""
    _check_output(job.output, resume=job.resume, overwrite=overwrite)
    for role, dialogues in [("training", job.train), ("validation", job.validation.dialogues)]:
        if not any(turn.mentions for dialogue in dialogues for turn in dialogue.turns):
            raise CorefbenchError(f"the {role} data has no mentions. Is it a file without labels?")
    # An output that cannot be written should show now, not after hours of training.
    refuse_unwritable(job.output)
    _family(job.recipe).train(job)
    return read_manifest(job.output)


def _check_output(output: Path, *, resume: bool, overwrite: bool) -> None:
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


def _warn_of_overlap(train: list[Dialogue], validation: Gold) -> None:
    def words(dialogue: Dialogue) -> tuple[str, ...]:
        return tuple(token for turn in dialogue.turns for token in turn.tokens)

    seen = {(dialogue.dialogue_id, words(dialogue)) for dialogue in train}
    shared = [d.dialogue_id for d in validation.dialogues if (d.dialogue_id, words(d)) in seen]
    if shared:
        warn(
            f"the training data has {counted(len(shared), 'validation dialogue')}, the first "
            f"{shared[0]}. Validation scores will be too high."
        )


def load_model(folder: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load the system that `corefbench train` saved in `folder`."""
    folder = Path(folder)
    return _family(read_manifest(folder).recipe).load(folder, options or {})
