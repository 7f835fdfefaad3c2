"""Training and loading the five `span-*` recipes."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from corefbench.baselines.model_folder import read_manifest, read_settings
from corefbench.baselines.recipes import FAMILIES, TrainingJob
from corefbench.baselines.settings import NonNegative, choose_settings, override
from corefbench.baselines.span.learning import SpanModel, epoch_batches
from corefbench.baselines.span.network import SpanNetwork
from corefbench.baselines.span.resolvers import (
    LookaheadSpanResolver,
    OfflineSpanResolver,
    SpanResolver,
)
from corefbench.baselines.span.settings import SpanSettings, presets
from corefbench.baselines.training.encoders import saved_encoder, training_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.baselines.training.trainer import fit
from corefbench.baselines.training.weights import load_weights, read_weights
from corefbench.errors import CorefbenchError, argument, warn


class Options(Struct, frozen=True, kw_only=True):
    """What `--option` can change about a trained model."""

    memory: NonNegative
    offline: bool = False
    device: str = "auto"


def train(job: TrainingJob) -> None:
    is_short = (job.validation.scheme, job.validation.spans) == ("people", "heads")
    settings = choose_settings(job, presets(job.recipe, short_mentions=is_short))
    settings = replace(settings, genres=_genres(job))
    if settings.online_training and job.warm_start is None:
        warn(
            f"{job.recipe} is meant to start from a trained span-sr, and its presets count on "
            f"that. Pass that model's folder with {argument('warm_start')}."
        )
    encoder = training_encoder(job, settings)
    encoder.check_window(settings.window)
    model = SpanModel(encoder, settings)
    fit(
        job,
        settings,
        encoder,
        model,
        batches=lambda rng: epoch_batches(job.train, encoder.pieces, settings, rng),
        resolver=lambda: SpanResolver(model),
    )


def load(folder: Path, options: Mapping[str, str]) -> SpanResolver | OfflineSpanResolver:
    settings = read_settings(folder, SpanSettings)
    chosen = override(Options(memory=settings.memory), options)
    if chosen.offline and settings.online_training:
        raise CorefbenchError(
            f"{folder} was trained one turn at a time, and cannot decode offline. "
            "Only span-bl and span-sr can."
        )
    device = choose_device(chosen.device)
    encoder = saved_encoder(folder)
    network = SpanNetwork(encoder, replace(settings, memory=chosen.memory))
    load_weights(network.state_dict(), read_weights(folder), folder)
    network.to(device).eval()
    if chosen.offline:
        return OfflineSpanResolver(network)
    return (SpanResolver if settings.online_training else LookaheadSpanResolver)(network)


def _genres(job: TrainingJob) -> tuple[str, ...]:
    """Name the rows of the genre embedding. A warm start has named them already."""
    if job.warm_start is None:
        genres = {turn.domain for dialogue in job.train for turn in dialogue.turns}
        # A lone one would be a bias that goes missing on text whose domain has another name.
        return tuple(sorted(genres)) if len(genres) > 1 else ()
    if FAMILIES.get(recipe := read_manifest(job.warm_start).recipe) != "span":
        raise CorefbenchError(f"{job.warm_start} holds {recipe}, which is not a span model.")
    return read_settings(job.warm_start, SpanSettings).genres
