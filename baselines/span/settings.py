"""The span model's settings. A recipe and a preset are each a choice of their values."""

from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from corefbench.baselines.settings import Count, NonNegative, Share, Weight
from corefbench.baselines.training.settings import TrainerSettings


class SpanSettings(TrainerSettings, frozen=True, kw_only=True):
    """The defaults are the paper's. docs/span-model.md explains each."""

    window: Annotated[int, Meta(ge=16)] = 384
    memory: NonNegative = 0
    """How many mentions stay candidates after they have left the window."""
    max_width: Count = 25
    keep_ratio: Annotated[float, Meta(gt=0, le=10)] = 0.4
    antecedents: Count = 50
    span_size: NonNegative = 0
    """Project span vectors to this size. 0 leaves them as they are."""
    hidden_size: Count = 3000
    dropout: Share = 0.3
    feature_std: Annotated[float, Meta(gt=0, le=10)] = 0.02
    """The standard deviation at which the embeddings of widths and pair features start."""
    feature_dropout: bool = True
    segment_distance: bool = True
    turn_features: bool = False
    """Tell the pair scorer the distance in turns, and who spoke just before each span."""
    genres: tuple[str, ...] = ()
    split_encoder: bool = False
    """Run the frozen layers without dropout, and add the speaker tokens' vectors above them."""
    cache_megabytes: NonNegative = 2000
    """The room for what the frozen layers of a split encoder make of the training windows."""

    windows_per_batch: Count = 3
    turn_stride: Count = 1
    """An epoch of online training takes every n-th turn."""
    negative_sampling: bool = True
    speaker_tokens: Count = 20

    mention_weight: Weight = 0.1
    """Above 0, mention scores are trained, and singletons are recovered by them."""
    online_training: bool = False
    speaker_weight: Weight = 0.0
    self_attention: bool = False
    unattended_score: bool = False
    """With self-attention, average the fine score with that of the vectors before it."""


_RECIPES: dict[str, dict[str, Any]] = {
    "span-bl": {"mention_weight": 0.0},
    "span-sr": {},
    "span-or": {"online_training": True},
    "span-or-sg": {"online_training": True, "speaker_weight": 0.1},
    "span-or-sg-sa": {"online_training": True, "speaker_weight": 0.1, "self_attention": True},
}

PAPER = SpanSettings(
    encoder="SpanBERT/spanbert-base-cased",
    epochs=24,
    encoder_lr=2e-5,
    head_lr=2e-4,
    adam_epsilon=1e-6,
    separate_head=True,
    mixed_precision=False,
)
_CPU = SpanSettings(
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    epochs=8,
    encoder_lr=1e-4,
    head_lr=1e-3,
    ema_decay=0.998,
    frozen_layers=2,
    split_encoder=True,
    attention_dropout=False,
    validate_every=4,
    validation_dialogues=40,
    window=128,
    memory=50,
    max_width=15,
    keep_ratio=0.3,
    antecedents=40,
    span_size=256,
    hidden_size=256,
    dropout=0.2,
    feature_std=1.0,
    feature_dropout=False,
    segment_distance=False,
    turn_features=True,
    windows_per_batch=5,
    mention_weight=1.0,
)


def presets(recipe: str, *, short_mentions: bool = False) -> dict[str, SpanSettings]:
    """Return a recipe's presets, the default first.

    `short_mentions` is for a corpus that marks only people, and those by their head words.
    """
    paper, cpu = replace(PAPER, **_RECIPES[recipe]), replace(_CPU, **_RECIPES[recipe])
    if short_mentions:
        paper = replace(paper, max_width=6, antecedents=20)
        cpu = replace(cpu, max_width=3)
    if paper.online_training:
        paper = replace(paper, windows_per_batch=16)
        cpu = replace(
            cpu,
            epochs=3,
            encoder_lr=6e-5,
            head_lr=5e-4,
            frozen_layers=4,
            validate_every=1,
            window=64,
            windows_per_batch=16,
        )
    return {"paper": paper, "cpu": cpu}
