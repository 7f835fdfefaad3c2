"""Training and loading `stream` and `stream-anon`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from corefbench.baselines.model_folder import MANIFEST, read_manifest
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import override
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.names import complete_names
from corefbench.baselines.stream.packing import can_pack, pack_linears
from corefbench.baselines.stream.passages import make_batches, make_passages, usual_max_width
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import CPU, RETIRED, Options, StreamSettings
from corefbench.baselines.training.encoders import saved_encoder, training_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.baselines.training.settings import choose_settings
from corefbench.baselines.training.trainer import fit
from corefbench.baselines.training.weights import load_weights
from corefbench.errors import CorefbenchError, warn

_SEES_NAMES = {"stream": True, "stream-anon": False}


def train(job: TrainingJob) -> None:
    settings = choose_settings(_without_retired_settings(job), {"cpu": CPU})
    settings = replace(settings, max_width=settings.max_width or usual_max_width(job.train))
    encoder = training_encoder(job, settings)
    model = StreamModel(encoder, settings, names=_SEES_NAMES[job.recipe])
    dialogues = complete_names(job.train) if settings.complete_names else job.train
    passages = [p for d in dialogues for p in make_passages(d, model.new_reader, settings.passage)]
    fit(
        job,
        settings,
        encoder,
        model,
        batches=lambda rng: make_batches(passages, settings.batch_pieces, rng),
        resolver=lambda: StreamResolver(model, Options()),
    )


def _without_retired_settings(job: TrainingJob) -> TrainingJob:
    for key in RETIRED:
        if str(job.settings.get(key, 0)).strip("0."):
            warn(f"the setting {key} is ignored: it only ever lowered the scores.")
    kept = {key: value for key, value in job.settings.items() if key not in RETIRED}
    return dataclasses.replace(job, settings=kept)


def read_model(folder: Path) -> StreamModel:
    manifest = read_manifest(folder)
    # Not from the preset, so that a setting newer than the folder takes its own default.
    try:
        settings = msgspec.convert(manifest.settings, StreamSettings)
    except msgspec.ValidationError as error:
        raise CorefbenchError(f"{folder / MANIFEST} is damaged: {error}") from error
    model = StreamModel(saved_encoder(folder), settings, names=_SEES_NAMES[manifest.recipe])
    load_weights(model, folder)
    return model.eval()


def load(folder: Path, options: Mapping[str, str]) -> StreamResolver:
    chosen = override(Options(), options)
    device = choose_device(chosen.device)
    model = read_model(folder).to(device)
    if chosen.packed and device.type == "cpu" and can_pack():
        pack_linears(model.encoder)
    return StreamResolver(model, chosen)
