"""Training `stream` and `stream-anon`."""

import random

import torch
from msgspec.structs import replace

from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import choose_settings
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.passages import Epochs, usual_max_width
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import PRESETS, SEES_NAMES, Options
from corefbench.baselines.stream.sources import with_sources
from corefbench.baselines.stream.tuning import starts_from_ready, tune
from corefbench.baselines.training.encoders import training_encoder
from corefbench.baselines.training.trainer import fit
from corefbench.errors import warn

_CALIBRATION_BATCHES = 6


def train(job: TrainingJob) -> None:
    if starts_from_ready(job):
        tune(job)
        return
    settings = with_sources(job, choose_settings(job, PRESETS), "all")
    settings = replace(settings, max_width=settings.max_width or usual_max_width(job.train))
    encoder = training_encoder(job, settings)
    model = StreamModel(encoder, settings, names=SEES_NAMES[job.recipe])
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
            states = [*map(model.eval().encode_passages, batches)]
            model.encoder.standardiser.calibrate(torch.cat(states))
