"""Training and loading `stream` and `stream-anon`."""

import random
from collections.abc import Mapping
from pathlib import Path

import torch
from msgspec.structs import replace

from corefbench.baselines.model_folder import read_manifest, read_settings
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import choose_settings, override
from corefbench.baselines.stream.model import StreamModel, optimise_for_inference
from corefbench.baselines.stream.passages import Epochs, usual_max_width
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import PRESETS, Options, StreamSettings
from corefbench.baselines.stream.sources import with_sources
from corefbench.baselines.stream.tuning import starts_from_ready, tune
from corefbench.baselines.training.encoders import saved_encoder, training_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.baselines.training.trainer import fit
from corefbench.baselines.training.weights import load_weights, read_weights
from corefbench.errors import warn

_SEES_NAMES = {"stream": True, "stream-anon": False}
_CALIBRATION_BATCHES = 6


def train(job: TrainingJob) -> None:
    if starts_from_ready(job):
        tune(job)
        return
    settings = with_sources(job, choose_settings(job, PRESETS), "all")
    settings = replace(settings, max_width=settings.max_width or usual_max_width(job.train))
    encoder = training_encoder(job, settings)
    model = StreamModel(encoder, settings, names=_SEES_NAMES[job.recipe])
    if settings.frozen_layers >= len(model.encoder.network.encoder.layer):
        warn("frozen_layers covers all of the encoder's layers, so only the head is trained.")
    epochs = Epochs(job.train, settings, model.new_reader)
    if job.warm_start is None:
        _calibrate(model, epochs)
    fit(
        job,
        settings,
        encoder,
        model,
        batches=epochs.batches,
        resolver=lambda: StreamResolver(model, Options()),
    )


@torch.no_grad()
def _calibrate(model: StreamModel, epochs: Epochs) -> None:
    if model.encoder.standardiser is not None:
        batches = epochs.batches(random.Random(0))[:_CALIBRATION_BATCHES]
        if batches:
            model.encoder.standardiser.calibrate(torch.cat([*map(model.eval().encode, batches)]))


def read_model(folder: Path) -> StreamModel:
    names = _SEES_NAMES[read_manifest(folder).recipe]
    model = StreamModel(saved_encoder(folder), read_settings(folder, StreamSettings), names=names)
    load_weights(model.state_dict(), read_weights(folder), folder)
    return model.eval()


def load(folder: Path, options: Mapping[str, str]) -> StreamResolver:
    chosen = override(Options(), options)
    device = choose_device(chosen.device, mps=False)
    return StreamResolver(optimise_for_inference(read_model(folder), device, chosen.packed), chosen)
