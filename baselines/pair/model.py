"""A pair model, and the files that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import torch
from tokenizers import Tokenizer
from torch import Tensor

from corefbench.baselines.model_folder import read_manifest, read_settings
from corefbench.baselines.pair.context import ContextEncoder
from corefbench.baselines.pair.features import PAPER_FEATURES, Candidate, FeatureSet
from corefbench.baselines.pair.inputs import Inputs, Sizes, encode
from corefbench.baselines.pair.networks import Ensemble, PairNetwork, PlusNetwork
from corefbench.baselines.pair.plus_features import PLUS_FEATURES
from corefbench.baselines.pair.settings import PairSettings
from corefbench.baselines.pair.vectors import WordVectors
from corefbench.baselines.training.weights import Weights, load_weights, read_weights, write_weights
from corefbench.errors import CorefbenchError
from corefbench.formats.json_rows import read_json
from corefbench.formats.output import write_chunks

VOCABULARY = "vocabulary.json"
"""A list of words, or a tokenizer."""
_TABLE = "word_vectors"


@dataclass(frozen=True)
class Variant:
    """The defaults are the paper's: Adam at a constant rate, on balanced pairs."""

    settings: PairSettings
    features: FeatureSet = PAPER_FEATURES
    network: type[PairNetwork | PlusNetwork] = PairNetwork
    whole_dialogues: bool = False
    """Whether the network needs all the pairs of a dialogue at once."""
    weight_decay: float = 0.0
    warmup: float = 0.0
    """Above 0, the learning rate rises over this share of the run, and then falls to 0."""
    threshold: float | None = 0.5
    """None takes the best on validation."""


VARIANTS = {
    "pair": Variant(PairSettings()),
    "pair-plus": Variant(
        PairSettings(
            context_turns=2,
            hidden=160,
            second_hidden=96,
            dropout=0.4,
            epochs=12,
            batch_size=1000,
            learning_rate=0.002,
        ),
        features=PLUS_FEATURES,
        network=PlusNetwork,
        whole_dialogues=True,
        weight_decay=0.1,
        warmup=0.05,
        threshold=None,
    ),
}


@dataclass(frozen=True)
class PairModel:
    variant: Variant
    settings: PairSettings
    vectors: WordVectors
    network: PairNetwork | PlusNetwork | Ensemble
    context: ContextEncoder | None

    @classmethod
    def untrained(
        cls,
        variant: Variant,
        settings: PairSettings,
        vectors: WordVectors,
        context: ContextEncoder | None,
    ) -> Self:
        sizes = Sizes.of(variant.features, vectors, context)
        members = [variant.network(sizes, settings) for _ in range(settings.networks)]
        network = Ensemble(members) if len(members) > 1 else members[0]
        return cls(variant, settings, vectors, network, context)

    def inputs(
        self,
        mentions: Sequence[Candidate],
        pairs: Sequence[tuple[int, int]],
        context: Sequence[Tensor],
    ) -> Inputs:
        """`context` is what the context encoder, if there is one, has read for the mentions."""
        read = None if self.context is None else self.context.standardise(torch.cat([*context]))
        return encode(mentions, pairs, self.variant.features, self.vectors, read)

    def weights(self) -> Weights:
        if self.context is None:
            return self.network.state_dict() | {_TABLE: self.vectors.table}
        # The table is the encoder's own, and is saved with it.
        return self.network.state_dict() | self.context.state_dict(prefix="context.")

    def save(self, folder: Path) -> None:
        write_weights(folder, self.weights())
        if self.context is not None:
            self.context.encoder.save_layout(folder)
        words = self.vectors.vocabulary
        content = msgspec.json.encode(words) if isinstance(words, list) else words.to_str().encode()
        write_chunks(folder / VOCABULARY, [content])

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings, saved = read_settings(folder, PairSettings), read_weights(folder)
        table, context = saved.get(_TABLE, torch.empty(0, 1)), None
        if settings.context_turns:
            # transformers takes seconds to import, and a model without context does without it.
            from corefbench.baselines.training.encoders import saved_encoder

            context = ContextEncoder(saved_encoder(folder))
            table = context.encoder.word_table
        vocabulary, entries = _read_vocabulary(folder / VOCABULARY)
        vectors = WordVectors(table, vocabulary)
        model = cls.untrained(VARIANTS[read_manifest(folder).recipe], settings, vectors, context)
        load_weights(model.weights(), saved, folder)
        if entries > len(table) or (isinstance(vocabulary, list) and entries != len(table)):
            raise CorefbenchError(f"{folder / VOCABULARY} is of another model. Train it again.")
        model.network.eval()
        return model


def _read_vocabulary(path: Path) -> tuple[list[str] | Tokenizer, int]:
    content: Any = read_json(path, object)
    try:
        if isinstance(content, list):
            return msgspec.convert(content, list[str]), len(content)
        tokenizer = Tokenizer.from_buffer(msgspec.json.encode(content))
    except ValueError as error:
        raise CorefbenchError(f"{path} is damaged: {error}") from error
    return tokenizer, tokenizer.get_vocab_size()
