"""A pair model, and the files that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor

from corefbench.baselines.model_folder import MANIFEST, Manifest, write_manifest
from corefbench.baselines.pair.context import ContextEncoder
from corefbench.baselines.pair.features import PAPER_FEATURES, FeatureSet
from corefbench.baselines.pair.inputs import Inputs, Sizes, encode
from corefbench.baselines.pair.mentions import Candidate
from corefbench.baselines.pair.networks import Ensemble, PairNetwork, PlusNetwork
from corefbench.baselines.pair.plus_features import PLUS_FEATURES
from corefbench.baselines.pair.settings import PairSettings
from corefbench.baselines.pair.vectors import WordVectors
from corefbench.errors import CorefbenchError
from corefbench.formats.json_rows import read_json
from corefbench.formats.output import write_chunks

WEIGHTS = "model.safetensors"
VOCABULARY = "vocabulary.json"
"""A list of words, or a tokenizer."""
_TABLE = "word_vectors"
_CONTEXT = "context."


@dataclass(frozen=True)
class PairModel:
    settings: PairSettings
    features: FeatureSet
    vectors: WordVectors
    network: PairNetwork | PlusNetwork | Ensemble
    context: ContextEncoder | None

    @classmethod
    def untrained(
        cls,
        recipe: str,
        settings: PairSettings,
        vectors: WordVectors,
        context: ContextEncoder | None,
    ) -> Self:
        plus = recipe == "pair-plus"
        features = PLUS_FEATURES if plus else PAPER_FEATURES
        sizes = Sizes.of(features, vectors, context)
        kind = PlusNetwork if plus else PairNetwork
        members = [kind(sizes, settings) for _ in range(settings.networks)]
        network = Ensemble(members) if len(members) > 1 else members[0]
        return cls(settings, features, vectors, network, context)

    @property
    def is_plus(self) -> bool:
        return self.features is PLUS_FEATURES

    def inputs(
        self,
        mentions: Sequence[Candidate],
        pairs: Sequence[tuple[int, int]],
        context: Sequence[Tensor],
    ) -> Inputs:
        """`context` is what the context encoder, if there is one, has read for the mentions."""
        read = None if self.context is None else self.context.standardise(torch.cat([*context]))
        return encode(mentions, pairs, self.features, self.vectors, read)

    def save(self, folder: Path, manifest: Manifest) -> None:
        # Were we killed halfway, an older manifest would vouch for a mixture of two models.
        (folder / MANIFEST).unlink(missing_ok=True)
        tensors = {**self.network.state_dict(), _TABLE: self.vectors.table}
        if self.context is not None:
            # The table is the encoder's own, and is saved with it.
            del tensors[_TABLE]
            tensors |= self.context.state_dict(prefix=_CONTEXT)
            self.context.encoder.save_layout(folder)
        write_chunks(folder / WEIGHTS, [safetensors.torch.save(tensors)])
        words = self.vectors.vocabulary
        content = msgspec.json.encode(words) if isinstance(words, list) else words.to_str().encode()
        write_chunks(folder / VOCABULARY, [content])
        write_manifest(folder, manifest)

    @classmethod
    def load(cls, folder: Path, recipe: str, settings: PairSettings) -> Self:
        vocabulary, entries = _read_vocabulary(folder / VOCABULARY)
        try:
            tensors = safetensors.torch.load_file(folder / WEIGHTS)
            context = _saved_context(folder, tensors) if settings.context_turns else None
            table = tensors.pop(_TABLE) if context is None else context.encoder.word_table
            model = cls.untrained(recipe, settings, WordVectors(table, vocabulary), context)
            model.network.load_state_dict(tensors)
        except (SafetensorError, OSError, KeyError, RuntimeError) as error:
            raise CorefbenchError(
                f"{folder / WEIGHTS} is missing, damaged or of another model. Train it again."
            ) from error
        if entries > len(table) or (isinstance(vocabulary, list) and entries != len(table)):
            raise CorefbenchError(f"{folder / VOCABULARY} is of another model. Train it again.")
        model.network.eval()
        return model


def _saved_context(folder: Path, tensors: dict[str, Tensor]) -> ContextEncoder:
    """Take the encoder's weights out of `tensors`."""
    # transformers takes seconds to import, and a model without context does without it.
    from corefbench.baselines.training.encoders import saved_encoder

    context = ContextEncoder(saved_encoder(folder))
    context.load_state_dict({name: tensors.pop(_CONTEXT + name) for name in context.state_dict()})
    return context


def _read_vocabulary(path: Path) -> tuple[list[str] | Tokenizer, int]:
    content: Any = read_json(path, object)
    try:
        if isinstance(content, list):
            return msgspec.convert(content, list[str]), len(content)
        tokenizer = Tokenizer.from_buffer(msgspec.json.encode(content))
    except ValueError as error:
        raise CorefbenchError(f"{path} is damaged: {error}") from error
    return tokenizer, tokenizer.get_vocab_size()
