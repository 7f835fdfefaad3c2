"""Loading a stream model for use: on ONNX Runtime, or else on torch."""

import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from corefbench.baselines.recipes import import_for
from corefbench.baselines.settings import override
from corefbench.baselines.stream.network import Network
from corefbench.baselines.stream.onnx_model import OnnxModel, has_graphs
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.stream.stored import StoredModel
from corefbench.errors import CorefbenchError


def load(folder: Path, options: Mapping[str, str]) -> StreamResolver:
    chosen = override(Options(), options)
    stored = StoredModel.of_folder(folder)
    return StreamResolver(
        load_network(stored, chosen.device, chosen.runtime, chosen.packed), chosen
    )


def load_network(stored: StoredModel, device: str, runtime: str, packed: bool) -> Network:
    if runtime == "onnx" and (device not in ("auto", "cpu") or not has_graphs(stored)):
        raise CorefbenchError(
            "the runtime onnx is for the device cpu, and for encoders with the activation gelu."
        )
    # Asking torch for a GPU takes seconds.
    may_have_gpu = device == "auto" and shutil.which("nvidia-smi") and find_spec("torch")
    if runtime == "auto" and device in ("auto", "cpu") and has_graphs(stored):
        runtime = "torch" if may_have_gpu and _sees_gpu() else "onnx"
    if runtime == "onnx":
        return OnnxModel.of(stored, int8=packed)
    user = f"this model on the device {device}" if runtime == "auto" else "the runtime torch"
    chosen = import_for(user, "training.processes").choose_device(device, mps=False)
    network: Network = import_for(user, "stream.torch_loading").inference_model(stored, chosen)
    return network


def _sees_gpu() -> bool:
    import torch

    return torch.cuda.is_available() and all(map(find_spec, ["accelerate", "transformers"]))
