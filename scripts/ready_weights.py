"""Write the ready model as the package holds it: only what was trained, in 16 bits.

python -m scripts.ready_weights MODEL baselines/stream/data/ready.safetensors
"""

from pathlib import Path

import click
import msgspec
import safetensors.torch

from corefbench.baselines.model_folder import FORMAT_VERSION
from corefbench.baselines.stream.stored import About, StoredModel, weights_fingerprint
from corefbench.baselines.stream.torch_loading import read_model
from corefbench.errors import CorefbenchError


def write_trained_part(folder: Path, path: Path, **changes: float) -> None:
    model = read_model(StoredModel.of_folder(folder))
    if not model.settings.adapter_rank:
        raise CorefbenchError(f"{folder} has changed its encoder. Train with the preset ready.")
    frozen = {name: p.numpy() for name, p in model.named_parameters() if not p.requires_grad}
    weights = {name: w.half() for name, w in model.state_dict().items() if name not in frozen}
    settings = msgspec.structs.replace(model.settings, english_only=True, **changes)
    about = About(FORMAT_VERSION, settings, weights_fingerprint(frozen))
    safetensors.torch.save_file(weights, path, {"corefbench": msgspec.json.encode(about).decode()})


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--slope", "confidence_slope", default=1.0, help="from benchmarks/calibration.py")
@click.option("--offset", "confidence_offset", default=0.0, help="likewise")
def main(folder: Path, output: Path, **calibration: float) -> None:
    write_trained_part(folder, output, **calibration)


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        raise SystemExit(f"Error: {error}") from None
