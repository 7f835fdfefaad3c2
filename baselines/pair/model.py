"""A pair model, and the files that hold it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import safetensors.torch
from safetensors import SafetensorError
from tokenizers import Tokenizer

from corefbench.baselines.model_folder import MANIFEST, Manifest, write_manifest
from corefbench.baselines.pair.features import PAPER_FEATURES, FeatureSet
from corefbench.baselines.pair.inputs import Sizes
from corefbench.baselines.pair.networks import PairNetwork, PlusNetwork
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


@dataclass(frozen=True)
class PairModel:
    settings: PairSettings
    features: FeatureSet
    vectors: WordVectors
    network: PairNetwork | PlusNetwork

    @classmethod
    def untrained(cls, recipe: str, settings: PairSettings, vectors: WordVectors) -> Self:
        plus = recipe == "pair-plus"
        features = PLUS_FEATURES if plus else PAPER_FEATURES
        network = (PlusNetwork if plus else PairNetwork)(Sizes.of(features, vectors), settings)
        return cls(settings, features, vectors, network)

    def save(self, folder: Path, manifest: Manifest) -> None:
        # Were we killed halfway, an older manifest would vouch for a mixture of two models.
        (folder / MANIFEST).unlink(missing_ok=True)
        tensors = {**self.network.state_dict(), _TABLE: self.vectors.table}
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
            table = tensors.pop(_TABLE)
            model = cls.untrained(recipe, settings, WordVectors(table, vocabulary))
            model.network.load_state_dict(tensors)
        except (SafetensorError, OSError, KeyError, RuntimeError) as error:
            raise CorefbenchError(
                f"{folder / WEIGHTS} is missing, damaged or of another model. Train it again."
            ) from error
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
