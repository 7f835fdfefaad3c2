"""The trainable recipes: training one into a model folder, and loading that folder."""

import importlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from corefbench.baselines.model_folder import MANIFEST, Manifest, read_manifest
from corefbench.baselines.model_folder import TrainingJob as TrainingJob
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats.format import take_reading
from corefbench.formats.output import refuse_unwritable
from corefbench.formats.unlabelled import refuse_unlabelled
from corefbench.loaders import MissingDataError, load_gold
from corefbench.loaders.gold import built_in
from corefbench.loaders.leaks import seen_in_training
from corefbench.loaders.overlap import without_shared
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
_EXTRA_PACKAGES = {"accelerate", "lightgbm", "torch", "transformers"}


def checkpoint_path(output: Path) -> Path:
    """Return where an unfinished run keeps its state: beside the model folder, not in it."""
    folder = output.resolve()
    return folder.parent / f"{folder.name}.resume"


def _family(recipe: str) -> ModuleType:
    """Import a recipe's module, which has `train(job)`, and mostly `load(folder, options)`."""
    if recipe not in FAMILIES:
        raise CorefbenchError(f"unknown recipe {recipe!r}. Choose from {', '.join(FAMILIES)}.")
    return import_for(recipe, f"{FAMILIES[recipe]}.recipe")


def import_for(user: str, module: str) -> ModuleType:
    """Import a module of the baselines that needs their extra."""
    try:
        return importlib.import_module(f"corefbench.baselines.{module}")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA_PACKAGES:
            raise
        raise CorefbenchError(
            f"{user} needs {error.name}. Install corefbench with its `baselines` extra: "
            "pip install '.[baselines]' in a clone."
        ) from error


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

    Args:
        corpus: A built-in name or a path. `data_dir` and `domains` describe only this one.
        train: Files or corpora to train on in place of `corpus`. Those of their dialogues whose
            text is in its validation or test split are left out.
    """
    reading = take_reading(job)
    sources = dict.fromkeys([train] if isinstance(train, str | Path) else train or [corpus])
    has_files = not all(map(built_in, [corpus, *sources]))

    def load(source: str | Path, split: str) -> Gold:
        own: dict[str, Any] = {"data_dir": data_dir, "domains": domains} if source == corpus else {}
        own |= {} if built_in(source) and has_files else reading
        refuse_unlabelled(gold := load_gold(source, split, **own))
        return gold

    _check_output(Path(output), resume=resume, overwrite=overwrite)
    validation = load(corpus, "validation")
    if validation.split is None and not train:
        raise CorefbenchError(
            f"{corpus} is one file, which would serve for both training and validation. Pass the "
            f"validation file with {argument('corpus')} and the training file with "
            f"{argument('train')}."
        )
    kept: dict[str | Path, list[Dialogue]] = {}
    held_out = None
    for source in sources:
        own = load(source, "train").dialogues
        # A corpus's own split stays whole, so that results compare with other people's.
        if source != corpus or validation.split is None:
            held_out = held_out or [*validation.dialogues, *_test_split(corpus, validation, load)]
            own = _without_held_out(source, own, held_out)
        kept[source] = own
    job |= {key: Path(job[key]) for key in ("warm_start", "vectors") if job.get(key) is not None}
    job |= {"recipe": recipe, "output": Path(output), "resume": resume}
    job["overlap"] = _overlap(kept, job.get("warm_start"))
    dialogues = [dialogue for own in kept.values() for dialogue in own]
    return train_model(
        TrainingJob(train=dialogues, validation=validation, **job), overwrite=overwrite
    )


def _overlap(
    sources: Mapping[str | Path, list[Dialogue]], warm_start: Path | None
) -> dict[str, list[str]]:
    """A corpus counts as checked only if it was for the warm start too, or is known to overlap."""
    seen = seen_in_training(sources)
    if warm_start is None or (before := known_overlap(warm_start)) is None:
        return seen
    both = {
        corpus: sorted({*seen.get(corpus, ()), *before.get(corpus, ())}) for corpus in seen | before
    }
    return {c: names for c, names in both.items() if names or c in seen.keys() & before.keys()}


def known_overlap(model: str | Path) -> dict[str, list[str]] | None:
    """For each corpus that was checked, what a model's folder or `stream` has learnt of it."""
    if Path(model, MANIFEST).is_file():
        return read_manifest(Path(model)).overlap
    if str(model) == "stream":
        path = Path(__file__).with_name("stream") / "data" / "overlap.toml"
        return tomllib.loads(path.read_text(encoding="utf-8"))
    return None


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


def _test_split(
    corpus: str | Path, validation: Gold, load: Callable[[str | Path, str], Gold]
) -> list[Dialogue]:
    if validation.split is None:
        return []
    try:
        return load(corpus, "test").dialogues
    except MissingDataError as error:
        if validation.path is not None:  # A user's folder need not have one.
            return []
        raise MissingDataError(
            f"the test split is needed, to keep its dialogues out of training. {error}"
        ) from error


def _without_held_out(
    source: str | Path, dialogues: list[Dialogue], held_out: list[Dialogue]
) -> list[Dialogue]:
    kept = without_shared(dialogues, held_out)
    if not kept:
        raise CorefbenchError(
            f"every dialogue of {source} is in the validation or test data. "
            f"Give {argument('train')} and {argument('corpus')} different dialogues."
        )
    if left_out := len(dialogues) - len(kept):
        warn(
            f"left out {counted(left_out, 'dialogue')} of {source}, "
            "whose text is in the validation or test data."
        )
    return kept


def load_model(folder: str | Path, options: Mapping[str, str] | None = None) -> object:
    """Load the system that `corefbench train` saved in `folder`."""
    recipe = read_manifest(folder := Path(folder)).recipe
    is_stream = FAMILIES.get(recipe) == "stream"  # It runs without what its training needs.
    module = import_for(recipe, "stream.loading") if is_stream else _family(recipe)
    return module.load(folder, options or {})
