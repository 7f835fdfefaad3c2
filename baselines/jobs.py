"""Training by the names of corpora, as `corefbench train` does it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corefbench.baselines.model_folder import Manifest
from corefbench.baselines.recipes import TrainingJob, check_output, train_model
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats.format import take_reading
from corefbench.loaders import load_gold
from corefbench.schema import Dialogue, Gold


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

    check_output(Path(output), resume=resume, overwrite=overwrite)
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
