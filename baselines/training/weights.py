"""The weights in a model folder, and their moving average in training."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from corefbench.atomic import write_chunks
from corefbench.baselines.model_folder import MANIFEST, Manifest, read_manifest, write_manifest
from corefbench.baselines.training.encoders import ENCODER_FOLDER, Encoder
from corefbench.errors import CorefbenchError

WEIGHTS = "model.safetensors"
Weights: TypeAlias = dict[str, Tensor]


@runtime_checkable
class Upgrading(Protocol):
    """A model whose weights were laid out differently in an earlier model format."""

    def upgrade(self, saved: Weights, format_version: int) -> Weights: ...


def copy_weights(model: nn.Module) -> Weights:
    return {name: w.to("cpu", copy=True).contiguous() for name, w in model.state_dict().items()}


def save_model(folder: Path, weights: Weights, encoder: Encoder, manifest: Manifest) -> None:
    # Were we killed halfway, an older manifest would vouch for a mixture of two models.
    (folder / MANIFEST).unlink(missing_ok=True)
    write_chunks(folder / WEIGHTS, [safetensors.torch.save(weights)])
    encoder.network.config.save_pretrained(folder / ENCODER_FOLDER)
    encoder.tokenizer.save_pretrained(folder / ENCODER_FOLDER)
    write_manifest(folder, manifest)


def load_weights(model: nn.Module, folder: Path, *, partial: bool = False) -> None:
    """Fill `model` from a model folder. With `partial`, parts that only one side has are left."""
    try:
        saved = safetensors.torch.load_file(folder / WEIGHTS)
    except (SafetensorError, FileNotFoundError) as error:
        raise CorefbenchError(f"{folder / WEIGHTS} is missing or damaged: {error}") from error
    if isinstance(model, Upgrading):
        saved = model.upgrade(saved, read_manifest(folder).format_version)
    wanted = model.state_dict()
    misfits = [name for name in wanted if name in saved and saved[name].shape != wanted[name].shape]
    if not partial:
        misfits += sorted(saved.keys() ^ wanted.keys())
    if misfits:
        advice = "A warm start needs the same preset and sizes." if partial else "Train it again."
        raise CorefbenchError(f"the weights in {folder} do not fit at {misfits[0]}. {advice}")
    model.load_state_dict(saved, strict=not partial)


class MovingAverage:
    """An exponential moving average of the trained parameters. A decay of 0 turns it off."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        self._decay = decay
        self._parameters = [p for p in model.parameters() if p.requires_grad and decay]
        self.values = [p.detach().clone() for p in self._parameters]

    @torch.no_grad()
    def update(self, steps: int) -> None:
        # A lower decay at first, or the random start would linger in the average.
        decay = min(self._decay, (1 + steps) / (10 + steps))
        for value, parameter in zip(self.values, self._parameters, strict=True):
            value.lerp_(parameter, 1 - decay)

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for value, parameter in zip(self.values, self._parameters, strict=True):
            held = parameter.clone()
            parameter.copy_(value)
            value.copy_(held)
