"""The span model's settings. A recipe and a preset are each a choice of their values."""

from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from corefbench.baselines.training.settings import Count, Share, TrainerSettings, Weight


class SpanSettings(TrainerSettings, frozen=True, kw_only=True):
    """The defaults are the paper's. docs/span-model.md explains each."""

    window: Annotated[int, Meta(ge=16)] = 384
    memory: Annotated[int, Meta(ge=0)] = 0
    """How many mentions stay candidates after they have left the window."""
    max_width: Count = 25
    keep_ratio: Annotated[float, Meta(gt=0, le=10)] = 0.4
    antecedents: Count = 50
    span_size: Annotated[int, Meta(ge=0)] = 0
    """Project span vectors to this size. 0 leaves them as they are."""
    hidden_size: Count = 3000
    dropout: Share = 0.3
    turn_features: bool = False
    """Tell the pair scorer the distance in turns, and who spoke just before each span."""
    genres: tuple[str, ...] = ()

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


_RECIPES: dict[str, dict[str, Any]] = {
    "span-bl": {"mention_weight": 0.0},
    "span-sr": {},
    "span-or": {"online_training": True},
    "span-or-sg": {"online_training": True, "speaker_weight": 0.1},
    "span-or-sg-sa": {"online_training": True, "speaker_weight": 0.1, "self_attention": True},
}

PAPER = SpanSettings(
    encoder="SpanBERT/spanbert-base-cased", epochs=24, encoder_lr=2e-5, head_lr=2e-4
)
_CPU = SpanSettings(
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    epochs=4,
    encoder_lr=1e-4,
    head_lr=1e-3,
    frozen_layers=2,
    attention_dropout=False,
    validate_every=2,
    validation_dialogues=40,
    window=128,
    memory=50,
    max_width=15,
    keep_ratio=0.3,
    antecedents=30,
    span_size=256,
    hidden_size=256,
    dropout=0.2,
    turn_features=True,
    windows_per_batch=5,
    mention_weight=1.0,
)


def presets(recipe: str, corpus: str) -> dict[str, SpanSettings]:
    """Return a recipe's presets, the default first."""
    paper, cpu = replace(PAPER, **_RECIPES[recipe]), replace(_CPU, **_RECIPES[recipe])
    if corpus in {"friends", "friends-lumped"}:
        paper = replace(paper, max_width=6, antecedents=20)
        cpu = replace(cpu, max_width=3)
    if paper.online_training:
        paper = replace(paper, windows_per_batch=4, batches_per_step=4)
        cpu = replace(
            cpu, epochs=1, encoder_lr=4e-5, head_lr=3e-4, windows_per_batch=8, turn_stride=3
        )
    return {"paper": paper, "cpu": cpu}
