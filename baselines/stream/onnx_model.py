"""The network on ONNX Runtime, with what is derived from a stored model in the cache."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from corefbench.baselines.model_folder import WEIGHTS
from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.stream.inputs import Numbers
from corefbench.baselines.stream.network import Network
from corefbench.baselines.stream.stored import StoredModel
from corefbench.baselines.stream.window import Extension
from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.source import MIB
from corefbench.loaders.locate import cache_folder

GRAPHS = Path(__file__).with_name("data")
"""One for each part, of any size and without weights, from `scripts/export_graphs.py`."""
_READ_WHOLE = 16 * MIB
_ROBERTA_TOKENS = {
    "cls_token": "<s>",
    "sep_token": "</s>",
    "pad_token": "<pad>",
    "unk_token": "<unk>",
}
"""Its configuration leaves them out."""


class EncoderConfig(msgspec.Struct):
    model_type: str
    hidden_size: int
    num_attention_heads: int
    num_hidden_layers: int
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 1


def encoder_config(stored: StoredModel) -> EncoderConfig:
    try:
        return msgspec.json.decode(
            (stored.encoder / "config.json").read_bytes(), type=EncoderConfig
        )
    except (OSError, msgspec.DecodeError) as error:
        raise CorefbenchError(f"cannot load the encoder {stored.encoder}: {error}") from error


def has_graphs(stored: StoredModel) -> bool:
    return encoder_config(stored).hidden_act == "gelu"


class OnnxModel(Network):
    """Computes in the caller's thread, and serves any number of them at once."""

    # In 8 bits, the pieces of one product share a scale. No answer may depend on another dialogue.
    batches = False

    def __init__(
        self, stored: StoredModel, word_table: NDArray[Any], schemes: NDArray[Any]
    ) -> None:
        self.settings, self.sees_names = stored.settings, stored.sees_names
        self.pieces = _word_pieces(stored.encoder)
        self.config = config = encoder_config(stored)
        self.sessions: dict[str, onnxruntime.InferenceSession] = {}
        self._word_table, self._schemes = word_table, schemes
        layers = config.num_hidden_layers
        self._layers = min(stored.settings.encoder_layers or layers, layers)
        # RoBERTa numbers its positions from just after the padding index.
        self._first_position = 0 if config.model_type == "bert" else config.pad_token_id + 1
        heads = config.num_attention_heads
        self._empty = (np.zeros((heads, 0, config.hidden_size // heads), np.float16),) * 2

    @classmethod
    def of(cls, stored: StoredModel, *, int8: bool) -> Self:
        folder = _derived_folder(stored, int8=int8)
        with suppress(Exception):  # Each library has its own for a file that is damaged.
            return cls._read(stored, folder)
        shutil.rmtree(folder, ignore_errors=True)
        return cls._read(stored, _derived_folder(stored, int8=int8))

    @classmethod
    def _read(cls, stored: StoredModel, folder: Path) -> Self:
        words = np.load(folder / "words.npy", mmap_mode="r")  # Few of them are ever read.
        model = cls(stored, np.asarray(words), np.load(folder / "schemes.npy"))
        parts = ["embedder", *(f"layer.{depth}" for depth in range(model._layers))]
        parts += [
            "detector",
            "describer",
            "linker",
            *["standardiser"] * stored.settings.standardise,
        ]
        model.sessions = {part: new_session(folder / f"{part}.onnx") for part in parts}
        return model

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def encode(self, extensions: Sequence[Extension]) -> NDArray[Any]:
        states = np.concatenate([self._extend(own)[own.repeated :] for own in extensions])
        return self.run("standardiser", states) if self.settings.standardise else states

    def _extend(self, extension: Extension) -> Any:
        positions, mask = self._first_position + extension.positions, extension.mask
        states = self.run("embedder", self.words(extension.pieces), positions)
        for depth in range(self._layers):
            if depth == self.settings.frozen_layers:
                states = states + self._schemes[extension.scheme]
            cached = extension.cache.get(depth, self._empty)
            states, keys, values = self.run(f"layer.{depth}", states, *cached, mask)
            extension.cache[depth] = keys, values
        return states

    def words(self, pieces: Numbers) -> NDArray[Any]:
        return self._word_table[pieces]

    def run(self, part: str, *arrays: NDArray[Any]) -> Any:
        outputs = self.sessions[part].run(None, feed(arrays))
        return outputs[0] if len(outputs) == 1 else outputs

    def stack(self, vectors: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.array(vectors)


def feed(arrays: Sequence[NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {f"input{number}": array for number, array in enumerate(arrays)}


def new_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # Each part's would keep the size of its longest turn.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _word_pieces(folder: Path) -> WordPieces:
    try:
        special = _ROBERTA_TOKENS | json.loads((folder / "tokenizer_config.json").read_bytes())
        return WordPieces((folder / "tokenizer.json").read_text("utf-8"), special)
    except Exception as error:  # The tokenizers library raises nothing narrower.
        raise CorefbenchError(f"cannot load the tokenizer in {folder}: {error}") from error


def _derived_folder(stored: StoredModel, *, int8: bool) -> Path:
    """The cache has a folder for each model, and in it one for the present state of its files."""
    place = f"{stored.weights.resolve()} {stored.encoder.resolve()} {int8}"
    name = Path("stream", fingerprint([os.fsencode(place)]), _state(stored))
    if (cache_folder() / name).is_dir():
        return cache_folder() / name
    from corefbench.baselines.stream.onnx_building import build

    def derive(folder: Path) -> Path:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            build(stored, built := Path(scratch, "model"), int8=int8)
            with suppress(OSError):  # Another process was quicker.
                built.rename(folder)
        for outdated in {*folder.parent.glob("[!.]*")} - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
        return folder

    try:
        return derive(cache_folder() / name)
    except OSError:  # The cache may be read-only, as in a container.
        return derive(Path(_scratch().name, name))


def _state(stored: StoredModel) -> str:
    code = [*GRAPHS.glob("*.onnx"), Path(__file__), Path(__file__).with_name("onnx_building.py")]
    parts = [msgspec.json.encode(stored.settings), *map(Path.read_bytes, code)]
    for path in [stored.weights, stored.encoder / "config.json", stored.encoder / WEIGHTS]:
        with suppress(OSError):  # If it is needed, reading it says what is wrong.
            # A container's image keeps only whole seconds, and no other time.
            size, time = path.stat().st_size, int(path.stat().st_mtime)
            parts.append(path.read_bytes() if size <= _READ_WHOLE else b"%d %d" % (size, time))
    return fingerprint(parts)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
