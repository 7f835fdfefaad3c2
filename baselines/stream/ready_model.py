"""Putting the ready model together from its shipped weights and the pretrained encoder."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Self

import torch
from huggingface_hub import hf_hub_download

from corefbench.baselines.settings import override
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.recipe import optimise_for_inference
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import READY, Options
from corefbench.baselines.stream.shipping import read_trained_part
from corefbench.baselines.training.encoders import pretrained_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.errors import CorefbenchError

WEIGHTS = Path(__file__).with_name("data") / "ready.safetensors"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_ENCODER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
# Chosen on validation data, as the model card says.
_SCHEME_OPTIONS = {
    "people": Options(scheme="people"),
    "all": Options(scheme="all", mention_threshold=-1, new_entity_bias=-0.7),
}


class ReadyResolver(StreamResolver):
    """Takes each option from the user, else from the corpus, else from the scheme."""

    def __init__(self, model: StreamModel, asked: Mapping[str, str], **declared: str) -> None:
        self._asked = asked
        super().__init__(model, _options({**declared, **asked}))

    # What this class adds is no state of a dialogue, so these hold for it too.
    fork = StreamResolver.fork
    restore_turn = StreamResolver.restore_turn

    def for_corpus(self, corpus: str, scheme: str | None, *, spans: str | None = None) -> Self:
        # The scheme `people` was learnt with head words, and needs no narrowing.
        spans = spans if spans and scheme != "people" else "phrases"
        return type(self)(self._model, self._asked, scheme=scheme or "all", spans=spans)


def ready_resolver(encoder: str | None, asked: Mapping[str, str]) -> ReadyResolver:
    options = _options(asked)
    if encoder is not None and not Path(encoder).is_dir():
        raise CorefbenchError(f"the option encoder names {encoder!r}, which is not a folder.")
    folder = _downloaded_encoder() if encoder is None else Path(encoder).resolve()
    return ReadyResolver(_model(folder, choose_device(options.device), options.packed), asked)


def _options(chosen: Mapping[str, str]) -> Options:
    scheme = chosen.get("scheme", "all")
    if scheme not in _SCHEME_OPTIONS:
        raise CorefbenchError(f"unknown scheme {scheme!r}. Choose {' or '.join(_SCHEME_OPTIONS)}.")
    return override(_SCHEME_OPTIONS[scheme], chosen)


@lru_cache(maxsize=2)
def _model(encoder: Path, device: torch.device, packed: bool) -> StreamModel:
    """However often it is loaded, a process has one copy of the weights."""
    with torch.random.fork_rng(devices=[]):  # Building the head draws from the caller's seed.
        return optimise_for_inference(
            read_trained_part(WEIGHTS, pretrained_encoder(str(encoder))), device, packed
        )


def _downloaded_encoder() -> Path:
    offline = os.environ.get("COREFBENCH_OFFLINE", "") not in ("", "0")
    try:
        paths = [
            hf_hub_download(READY.encoder, name, revision=REVISION, local_files_only=offline)
            for name in _ENCODER_FILES
        ]
    # The Hub's client passes on the exceptions of whichever HTTP library it is built on.
    except Exception as error:
        reason = "COREFBENCH_OFFLINE is set" if offline else str(error).partition("\n")[0]
        raise CorefbenchError(
            f"stream needs its encoder (90 MB), and cannot download it: {reason}\n"
            f"Where there is a network, run `hf download {READY.encoder} "
            f"{' '.join(_ENCODER_FILES)} --revision {REVISION} --local-dir DIR`. "
            "Then give stream the option encoder=DIR."
        ) from error
    return Path(paths[0]).parent
