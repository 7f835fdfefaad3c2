"""The settings that every fine-tuned model has, and how a job chooses them."""

from collections.abc import Mapping
from typing import Annotated, TypeAlias, TypeVar

from msgspec import Meta, Struct

from corefbench.baselines.job_options import refuse_unused
from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import override
from corefbench.errors import CorefbenchError, argument

Count: TypeAlias = Annotated[int, Meta(ge=1)]
Share: TypeAlias = Annotated[float, Meta(ge=0, lt=1)]
Weight: TypeAlias = Annotated[float, Meta(ge=0, le=1000)]


class TrainerSettings(Struct, frozen=True, kw_only=True):
    """A model's settings extend these, so that `--set` reaches both under plain names."""

    encoder: str
    epochs: Count
    encoder_lr: Weight
    head_lr: Weight
    weight_decay: Weight = 0.01
    warmup: Share = 0.1
    max_grad_norm: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
    adam_epsilon: Annotated[float, Meta(gt=0, le=1)] = 1e-8
    separate_head: bool = False
    """Clip the head's gradient apart from the encoder's, and give it no warm-up or decay."""
    batches_per_step: Count = 1
    """Over all processes together, and so rounded up to a multiple of their number."""
    ema_decay: Share = 0.0
    """Above 0, a moving average of the weights is validated and saved instead of the weights."""
    freeze_embeddings: bool = False
    frozen_layers: Annotated[int, Meta(ge=0)] = 0
    """Leave the lowest layers of the encoder, and all below them, as they are."""
    attention_dropout: bool = True
    mixed_precision: bool = True
    validate_every: Count = 1
    """In epochs, counted back from the last."""
    validation_dialogues: Annotated[int, Meta(ge=0)] = 0
    """Validate on this many evenly spaced dialogues. 0 means all."""
    checkpoint_minutes: Weight = 5.0


Settings = TypeVar("Settings", bound=TrainerSettings)


def choose_settings(job: TrainingJob, presets: Mapping[str, Settings]) -> Settings:
    """Apply a job's options to the preset that it names, by default the first."""
    refuse_unused(job, uses=["preset", "encoder", "epochs", "warm_start", "resume"])
    preset = job.preset or next(iter(presets))
    if preset not in presets:
        raise CorefbenchError(
            f"{job.recipe} has no preset {preset!r}. Choose from {', '.join(presets)}."
        )
    flags = {"encoder": job.encoder, "epochs": job.epochs}
    changes = {key: value for key, value in flags.items() if value is not None} | {**job.settings}
    if job.warm_start is not None:
        inherited = read_manifest(job.warm_start).settings.get("encoder")
        if inherited is None:
            raise CorefbenchError(
                f"{job.warm_start} has no encoder for {job.recipe} to start from."
            )
        if changes.setdefault("encoder", inherited) != inherited:
            raise CorefbenchError(
                f"{job.warm_start} brings its own encoder, {inherited}. "
                f"Leave out {argument('encoder')}."
            )
    return override(presets[preset], changes)
