"""The ready model as the package holds it: only what was trained, in 16 bits.

python -m corefbench.baselines.stream.shipping MODEL baselines/stream/data/ready.safetensors
"""

import hashlib
from pathlib import Path

import click
import msgspec
import safetensors.torch
from safetensors import safe_open

from corefbench.baselines.migration import migrate_settings
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.recipe import read_model
from corefbench.baselines.stream.settings import StreamSettings
from corefbench.baselines.training.encoders import Encoder
from corefbench.errors import CorefbenchError


def write_trained_part(folder: Path, path: Path) -> None:
    model = read_model(folder)
    if not model.settings.adapter_rank:
        raise CorefbenchError(f"{folder} has changed its encoder. Train with the preset ready.")
    frozen = {name for name, p in model.named_parameters() if not p.requires_grad}
    weights = {name: w.half() for name, w in model.state_dict().items() if name not in frozen}
    about = {"settings": model.settings, "encoder": _encoder_fingerprint(model)}
    safetensors.torch.save_file(weights, path, {"corefbench": msgspec.json.encode(about).decode()})


def read_trained_part(path: Path, encoder: Encoder) -> StreamModel:
    with safe_open(path, "pt") as file:
        about = msgspec.json.decode(file.metadata()["corefbench"])
    settings = msgspec.convert(migrate_settings("stream", about["settings"]), StreamSettings)
    model = StreamModel(encoder, settings, names=True)
    if _encoder_fingerprint(model) != about["encoder"]:
        raise CorefbenchError(
            f"the ready model was trained on {model.settings.encoder}, and "
            f"{encoder.network.name_or_path} has other weights."
        )
    frozen = {n: p for n, p in model.named_parameters() if not p.requires_grad}
    model.load_state_dict(frozen | safetensors.torch.load_file(path))
    return model.eval()


def _encoder_fingerprint(model: StreamModel) -> str:
    digest = hashlib.sha256()
    for _, parameter in sorted(model.named_parameters(), key=lambda named: named[0]):
        if not parameter.requires_grad:
            digest.update(parameter.contiguous().numpy().data)
    return digest.hexdigest()


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(folder: Path, output: Path) -> None:
    write_trained_part(folder, output)


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        raise SystemExit(f"Error: {error}") from None
