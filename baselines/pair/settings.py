"""The settings of `pair` and `pair-plus`."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from corefbench.baselines.settings import Count, Share

_Units: TypeAlias = Annotated[int, Meta(ge=1, le=16_384)]


class PairSettings(Struct, frozen=True, kw_only=True):
    """The defaults are those of section 4.1.3 of Martin et al. (2020)."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """Its embedding table gives the word vectors, unless `--vectors` does."""
    vocabulary: Count = 100_000
    """The model keeps so many words of a `--vectors` file, and those of its training data."""
    context_turns: Annotated[int, Meta(ge=0, le=100)] = 0
    """Above 0, words also get vectors in context: the encoder reads the last so many turns."""
    networks: Annotated[int, Meta(ge=1, le=32)] = 1
    """So many start from different weights and learn side by side. Their logits are averaged."""
    hidden: _Units = 695
    second_hidden: _Units = 997
    dropout: Share = 0.82
    epochs: Count = 25
    batch_size: Count = 390
    """In pairs. `pair-plus` takes whole dialogues until it has so many."""
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.001
