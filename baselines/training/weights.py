"""The weights in a model folder, and their moving average in training."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from corefbench.baselines.model_folder import MANIFEST, Manifest, read_manifest, write_manifest
from corefbench.baselines.training.encoders import Encoder
from corefbench.errors import CorefbenchError
from corefbench.formats.output import write_chunks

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
    encoder.save_layout(folder)
    write_manifest(folder, manifest)


def read_weights(model: nn.Module, folder: Path) -> Weights:
    """Read a model folder's weights, laid out as `model` has them today."""
    try:
        saved = safetensors.torch.load_file(folder / WEIGHTS)
    except (SafetensorError, FileNotFoundError) as error:
        raise CorefbenchError(f"{folder / WEIGHTS} is missing or damaged: {error}") from error
    if isinstance(model, Upgrading):
        return model.upgrade(saved, read_manifest(folder).format_version)
    return saved


def other_shapes(saved: Weights, wanted: Weights) -> list[str]:
    return [name for name in wanted if name in saved and saved[name].shape != wanted[name].shape]


def load_weights(model: nn.Module, folder: Path) -> None:
    saved, wanted = read_weights(model, folder), model.state_dict()
    if misfits := other_shapes(saved, wanted) + sorted(saved.keys() ^ wanted.keys()):
        raise CorefbenchError(
            f"the weights in {folder} do not fit at {misfits[0]}. Train it again."
        )
    model.load_state_dict(saved)


class MovingAverage(AveragedModel):
    """An exponential moving average of the trained parameters. A decay of 0 turns it off."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        def blend(averages: Any, latest: Any, steps: Tensor | int) -> None:
            # A lower decay at first, or the random start would linger in the average.
            early = (1 + int(steps)) / (10 + int(steps))
            get_ema_multi_avg_fn(min(decay, early))(averages, latest, steps)

        trained = nn.ParameterList(p for p in model.parameters() if p.requires_grad and decay)
        super().__init__(trained, multi_avg_fn=blend)
        self._trained = list(trained)
        self.update()

    def update(self) -> None:
        if self._trained:
            self.update_parameters(nn.ParameterList(self._trained))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Lend the average to the model."""
        held = [parameter.data for parameter in self._trained]
        for parameter, average in zip(self._trained, self.parameters(), strict=True):
            parameter.data = average.data
        try:
            yield
        finally:
            for parameter, data in zip(self._trained, held, strict=True):
                parameter.data = data
