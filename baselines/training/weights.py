"""The weights in a model folder: writing them, loading them, and starting a training from them."""

from pathlib import Path
from typing import TypeAlias

import safetensors.torch
from torch import Tensor, from_numpy, nn

from corefbench.baselines.migration import Arrays
from corefbench.baselines.model_folder import WEIGHTS, read_arrays, read_manifest
from corefbench.errors import CorefbenchError
from corefbench.formats.output import write_chunks

_WORD_TABLE = "embeddings.word_embeddings.weight"
Weights: TypeAlias = dict[str, Tensor]


def write_weights(folder: Path, weights: Weights) -> None:
    write_chunks(folder / WEIGHTS, [safetensors.torch.save(weights)])


def read_weights(folder: Path) -> Weights:
    return as_tensors(read_arrays(folder / WEIGHTS, read_manifest(folder).format_version))


def as_tensors(arrays: Arrays) -> Weights:
    return {name: from_numpy(array) for name, array in arrays.items()}


def load_weights(wanted: Weights, saved: Weights, folder: Path) -> None:
    """Copy what was saved in `folder` into a model's `state_dict()`."""
    if mismatches := _other_shapes(saved, wanted) + sorted(saved.keys() ^ wanted.keys()):
        raise CorefbenchError(
            f"the weights in {folder} do not fit at {mismatches[0]}. Train it again."
        )
    for name, weight in wanted.items():
        weight.copy_(saved[name])


def _other_shapes(saved: Weights, wanted: Weights) -> list[str]:
    return [name for name in wanted if name in saved and saved[name].shape != wanted[name].shape]


def warm_start(model: nn.Module, network: nn.Module, folder: Path) -> None:
    """Fill the encoder `network` of `model`, and the parts of its head that the folder has too."""
    wanted = model.state_dict()
    (prefix,) = [f"{name}." for name, module in model.named_modules() if module is network]
    saved = _without_other_adapters(_with_prefix(read_weights(folder), prefix), wanted)
    # The encoder was built without weights, so only a new adapter may start afresh.
    missing = [
        name
        for name in wanted
        if name.startswith(prefix) and name not in saved and not name.endswith((".down", ".up"))
    ]
    # A head is of no use on states with another scale than those it learnt from.
    if any(".standardiser." in name for name in saved.keys() ^ wanted.keys()):
        raise CorefbenchError(
            f"only one of {folder} and the new model has the setting standardise=true. "
            "A warm start needs the same value in both."
        )
    if mismatches := _other_shapes(saved, wanted) + missing:
        raise CorefbenchError(
            f"the weights in {folder} do not fit at {mismatches[0]}. "
            "A warm start needs the same preset and sizes."
        )
    model.load_state_dict(saved, strict=False)


def _with_prefix(saved: Weights, prefix: str) -> Weights:
    """Each family of models keeps its encoder under another name."""
    own = next((n.removesuffix(_WORD_TABLE) for n in saved if n.endswith(_WORD_TABLE)), prefix)
    return {
        prefix + name.removeprefix(own) if name.startswith(own) else name: weight
        for name, weight in saved.items()
    }


def _without_other_adapters(saved: Weights, wanted: Weights) -> Weights:
    """Fold into their layers the adapters that the new model will not go on training."""
    folded = dict(saved)
    for layer in [n.removesuffix("up") for n in saved if n.endswith(".up") and n not in wanted]:
        change = folded.pop(f"{layer}up") @ folded.pop(f"{layer}down")
        folded[f"{layer}weight"] = saved[f"{layer}weight"] + change
    return folded
