"""Training and loading `stream` and `stream-anon`."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from corefbench.baselines.model_folder import MANIFEST, read_manifest
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import override
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.passages import make_batches, make_passages, usual_max_width
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import CPU, Options, StreamSettings
from corefbench.baselines.training.encoders import saved_encoder, training_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.baselines.training.settings import choose_settings
from corefbench.baselines.training.trainer import fit
from corefbench.baselines.training.weights import load_weights
from corefbench.errors import CorefbenchError

_SEES_NAMES = {"stream": True, "stream-anon": False}


def train(job: TrainingJob) -> None:
    settings = choose_settings(job, {"cpu": CPU})
    settings = replace(settings, max_width=settings.max_width or usual_max_width(job.train))
    encoder = training_encoder(job, settings)
    model = StreamModel(encoder, settings, names=_SEES_NAMES[job.recipe])
    passages = [
        passage
        for dialogue in job.train
        for passage in make_passages(dialogue, model.new_reader, settings.passage)
    ]
    fit(
        job,
        settings,
        encoder,
        model,
        batches=lambda rng: make_batches(passages, settings.batch_pieces, rng),
        resolver=lambda: StreamResolver(model, Options()),
    )


def load(folder: Path, options: Mapping[str, str]) -> StreamResolver:
    manifest = read_manifest(folder)
    # Not from the preset, so that a setting newer than the folder takes its own default.
    try:
        settings = msgspec.convert(manifest.settings, StreamSettings)
    except msgspec.ValidationError as error:
        raise CorefbenchError(f"{folder / MANIFEST} is damaged: {error}") from error
    chosen = override(Options(), options)
    model = StreamModel(saved_encoder(folder), settings, names=_SEES_NAMES[manifest.recipe])
    load_weights(model, folder)
    return StreamResolver(model.to(choose_device(chosen.device)).eval(), chosen)
