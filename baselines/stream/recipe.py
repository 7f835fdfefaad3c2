"""Training and loading `stream` and `stream-anon`."""

import random
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import torch
from msgspec.structs import replace

from corefbench.baselines.model_folder import read_manifest, read_settings
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import choose_settings, override
from corefbench.baselines.stream.linear_layers import (
    FrozenLinear,
    PackedLinear,
    can_pack,
    replace_layers,
)
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.passages import Epochs, usual_max_width
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import PRESETS, Options, Scheme, StreamSettings
from corefbench.baselines.training.encoders import saved_encoder, training_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.baselines.training.trainer import fit
from corefbench.baselines.training.weights import load_weights, read_weights
from corefbench.errors import CorefbenchError, warn
from corefbench.loaders.gold import built_in
from corefbench.terminal import printable

_SEES_NAMES = {"stream": True, "stream-anon": False}
_CALIBRATION_BATCHES = 6
Value = TypeVar("Value")


def train(job: TrainingJob) -> None:
    settings = _with_sources(job, choose_settings(job, PRESETS))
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


def _with_sources(job: TrainingJob, settings: StreamSettings) -> StreamSettings:
    """Give each source the scheme that the user or its corpus declares, else the validation's."""
    sources = [*dict.fromkeys(dialogue.corpus for dialogue in job.train)]
    asked = _by_source("source_schemes", settings.source_schemes, [*sources, job.validation.corpus])
    validated = asked.get(job.validation.corpus) or job.validation.scheme or "all"
    schemes: dict[str, Scheme] = {}
    for source in sources:
        corpus = built_in(source)
        schemes[source] = asked.get(source, corpus.scheme if corpus else validated)
        print(printable(f"{source} is learnt as the scheme {schemes[source]}"), file=sys.stderr)
    learnt = sorted(set(schemes.values()), key=lambda scheme: (scheme != validated, scheme))
    shares = _by_source("shares", settings.shares, sources)
    return replace(settings, source_schemes=schemes, schemes=tuple(learnt), shares=shares)


def _by_source(setting: str, values: Mapping[str, Value], sources: list[str]) -> dict[str, Value]:
    """A setting may name a file without its suffixes."""
    names = {source: (source.partition(".")[0], source) for source in sources}
    if unknown := sorted(set(values).difference(*names.values())):
        raise CorefbenchError(
            f"the setting {setting} names {unknown[0]!r}, but the data is {', '.join(names)}."
        )
    return {source: values[n] for source in sources for n in names[source] if n in values}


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


def optimise_for_inference(model: StreamModel, device: torch.device, packed: bool) -> StreamModel:
    """Make the model as fast as it can be. It can then no longer be trained or saved."""
    replace_layers(model, FrozenLinear, FrozenLinear.merged)
    model.encoder.join_projections()
    model.to(device)
    if packed and device.type == "cpu" and can_pack():
        packable = model if model.settings.pack_head else model.encoder
        replace_layers(packable, torch.nn.Linear, PackedLinear)
    return model


def load(folder: Path, options: Mapping[str, str]) -> StreamResolver:
    chosen = override(Options(), options)
    device = choose_device(chosen.device, mps=False)
    return StreamResolver(optimise_for_inference(read_model(folder), device, chosen.packed), chosen)
