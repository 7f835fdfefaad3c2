"""Training and loading `stream` and `stream-anon`."""

import dataclasses
import random
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec
import torch
from msgspec.structs import replace

from corefbench.baselines.model_folder import MANIFEST, read_manifest
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import override
from corefbench.baselines.stream.adapters import merge_adapters
from corefbench.baselines.stream.epochs import Epochs
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.packing import can_pack, pack_linears
from corefbench.baselines.stream.passages import usual_max_width
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.schemes import schemes_of, source_of
from corefbench.baselines.stream.settings import PRESETS, RETIRED, Options, StreamSettings
from corefbench.baselines.training.encoders import saved_encoder, training_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.baselines.training.settings import choose_settings
from corefbench.baselines.training.trainer import fit
from corefbench.baselines.training.weights import load_weights
from corefbench.errors import CorefbenchError, warn
from corefbench.terminal import printable

_SEES_NAMES = {"stream": True, "stream-anon": False}
_CALIBRATION_BATCHES = 6


def train(job: TrainingJob) -> None:
    settings = choose_settings(_without_retired_settings(job), PRESETS)
    validated = schemes_of(job.validation.dialogues).values()
    schemes = schemes_of(job.train)
    for corpus, scheme in schemes.items():
        print(printable(f"{corpus} is learnt as the scheme {scheme}"), file=sys.stderr)
    learnt = sorted(set(schemes.values()), key=lambda s: (s not in validated, s))
    if "shares" in job.settings:
        for name in sorted(settings.shares.keys() - {*schemes, *map(source_of, schemes)}):
            warn(f"shares names {name!r}, but the training data is {', '.join(schemes)}.")
    max_width = settings.max_width or usual_max_width(job.train)
    settings = replace(settings, max_width=max_width, schemes=tuple(learnt))
    encoder = training_encoder(job, settings)
    model = StreamModel(encoder, settings, names=_SEES_NAMES[job.recipe])
    if settings.frozen_layers >= len(model.encoder.network.encoder.layer):
        warn("frozen_layers covers all of the encoder's layers, so only the head is trained.")
    epochs = Epochs(job.train, model)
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


def for_use(model: StreamModel, device: torch.device, packed: bool) -> StreamModel:
    """Make the model as fast as it can be. It can then no longer be trained or saved."""
    merge_adapters(model.encoder)
    model.encoder.join_projections()
    model.to(device)
    if packed and device.type == "cpu" and can_pack():
        # Rounding the head of an older model could change its answers.
        pack_linears(model if model.settings.schemes else model.encoder)
    return model


def load(folder: Path, options: Mapping[str, str]) -> StreamResolver:
    chosen = override(Options(), options)
    device = choose_device(chosen.device)
    return StreamResolver(for_use(read_model(folder), device, chosen.packed), chosen)
