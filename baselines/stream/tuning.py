"""Going on from the ready model, with a user's own few dialogues."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from corefbench.baselines.model_folder import MANIFEST
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import choose_settings
from corefbench.baselines.stream import ready_model
from corefbench.baselines.stream.passages import Epochs
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.stream.sources import with_sources
from corefbench.baselines.stream.stored import StoredModel
from corefbench.baselines.stream.torch_loading import read_model
from corefbench.baselines.training.encoders import empty_encoder
from corefbench.baselines.training.trainer import fit
from corefbench.errors import CorefbenchError, argument
from corefbench.loaders import load_dialogues
from corefbench.loaders.overlap import without_shared
from corefbench.schema import Dialogue

_SIZES = {None: None, "ready": "base", "ready-small": "small"}
_GENTLY = 0.3
"""The share of the ready model's own learning rates."""
_EPOCHS = 4
_REHEARSED = "rehearsed chats"


def starts_from_ready(job: TrainingJob) -> bool:
    """As for `run`, a model folder of that name comes first."""
    return job.warm_start == Path("stream") and not Path("stream", MANIFEST).is_file()


def tune(job: TrainingJob) -> None:
    if job.recipe != "stream" or job.preset not in _SIZES:
        raise CorefbenchError(
            "only the recipe stream starts from the ready model, with the preset ready or "
            f"ready-small. Otherwise give {argument('warm_start')} a model folder."
        )
    weights, folder = ready_model.locate(_SIZES[job.preset], job.encoder)
    stored = StoredModel.of_trained_part(weights, folder)
    shipped = stored.settings
    gentle = replace(
        shipped,
        epochs=_EPOCHS,
        encoder_lr=_GENTLY * shipped.encoder_lr,
        head_lr=_GENTLY * shipped.head_lr,
        ema_decay=0,
        renaming=0,
        batch_pieces=200,
        validation_dialogues=0,
        shares={},
        source_schemes={},
    )
    own = dataclasses.replace(job, warm_start=None, encoder=None, preset=None)
    settings = with_sources(job, choose_settings(own, {"": gentle}), "chat")
    # Each epoch rehearses about as much of what the model knew as it learns anew.
    known = load_dialogues("assistant-chats", "train", domains=["written"])
    known = [replace(d, corpus=_REHEARSED) for d in without_shared(known, job.validation.dialogues)]
    settings = replace(
        settings,
        schemes=tuple(dict.fromkeys([*settings.schemes, *shipped.schemes])),
        source_schemes=settings.source_schemes | {_REHEARSED: "chat"},
        shares=settings.shares | {_REHEARSED: min(_tokens(job.train) / _tokens(known), 1)},
    )
    encoder = empty_encoder(folder)
    model = read_model(dataclasses.replace(stored, settings=settings), encoder)
    epochs = Epochs([*job.train, *known], settings, model.new_reader)
    fit(
        job,
        settings,
        encoder,
        model,
        batches=epochs.batches,
        resolver=lambda: StreamResolver(model, Options()),
        is_trained=True,
    )


def _tokens(dialogues: Sequence[Dialogue]) -> int:
    return sum(len(turn.tokens) for dialogue in dialogues for turn in dialogue.turns)
