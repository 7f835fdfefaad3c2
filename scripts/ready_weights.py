"""Write the ready model as the package holds it: only what was trained, in 16 bits.

python -m scripts.ready_weights MODEL baselines/stream/data/ready.safetensors
"""

from pathlib import Path

import click
import msgspec
import safetensors.torch

from corefbench.baselines.stream.ready_model import encoder_fingerprint
from corefbench.baselines.stream.recipe import read_model
from corefbench.errors import CorefbenchError


def write_trained_part(folder: Path, path: Path) -> None:
    model = read_model(folder)
    if not model.settings.adapter_rank:
        raise CorefbenchError(f"{folder} has changed its encoder. Train with the preset ready.")
    frozen = {name for name, p in model.named_parameters() if not p.requires_grad}
    weights = {name: w.half() for name, w in model.state_dict().items() if name not in frozen}
    about = {"settings": model.settings, "encoder": encoder_fingerprint(model)}
    safetensors.torch.save_file(weights, path, {"corefbench": msgspec.json.encode(about).decode()})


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
