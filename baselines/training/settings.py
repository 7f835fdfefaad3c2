"""The settings that every fine-tuned model has."""

from typing import Annotated

from msgspec import Meta, Struct

from corefbench.baselines.settings import Count, NonNegative, Share, Weight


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
    frozen_layers: NonNegative = 0
    """Leave the lowest layers of the encoder, and all below them, as they are."""
    attention_dropout: bool = True
    mixed_precision: bool = True
    validate_every: Count = 1
    """In epochs, counted back from the last."""
    validation_dialogues: NonNegative = 0
    """Validate on this many evenly spaced dialogues. 0 means all."""
    checkpoint_minutes: Weight = 5.0
