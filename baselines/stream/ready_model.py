"""Putting the ready model together from its shipped weights and the pretrained encoder."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Self

import msgspec
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from corefbench.baselines.migration import migrate_settings, migrate_weights
from corefbench.baselines.settings import override
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.recipe import optimise_for_inference
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import READY_SMALL as READY, Options, StreamSettings
from corefbench.baselines.training.encoders import Encoder, pretrained_encoder
from corefbench.baselines.training.processes import choose_device
from corefbench.errors import CorefbenchError
from corefbench.loaders.download import is_offline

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

    language = "en"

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
    device = choose_device(options.device, mps=False)
    return ReadyResolver(_model(folder, device, options.packed), asked)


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


def read_trained_part(path: Path, encoder: Encoder) -> StreamModel:
    with safetensors.safe_open(path, "pt") as file:
        about = msgspec.json.decode(file.metadata()["corefbench"])
    settings = msgspec.convert(migrate_settings("stream", about["settings"]), StreamSettings)
    model = StreamModel(encoder, settings, names=True)
    if encoder_fingerprint(model) != about["encoder"]:
        raise CorefbenchError(
            f"the ready model was trained on {model.settings.encoder}, and "
            f"{encoder.network.name_or_path} has other weights."
        )
    frozen = {n: p for n, p in model.named_parameters() if not p.requires_grad}
    model.load_state_dict(frozen | migrate_weights(3, safetensors.torch.load_file(path)))
    return model.eval()


def encoder_fingerprint(model: StreamModel) -> str:
    digest = hashlib.sha256()
    for _, parameter in sorted(model.named_parameters(), key=lambda named: named[0]):
        if not parameter.requires_grad:
            digest.update(parameter.contiguous().numpy().data)
    return digest.hexdigest()


def _downloaded_encoder() -> Path:
    cached = [try_to_load_from_cache(READY.encoder, n, revision=REVISION) for n in _ENCODER_FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    try:
        if is_offline():
            raise ConnectionError("COREFBENCH_OFFLINE is set")
        paths = [hf_hub_download(READY.encoder, name, revision=REVISION) for name in _ENCODER_FILES]
    # The Hub's client passes on the exceptions of whichever HTTP library it is built on.
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise CorefbenchError(
            f"stream needs its encoder (90 MB), and cannot download it: {reason}\n"
            f"Where there is a network, run `hf download {READY.encoder} "
            f"{' '.join(_ENCODER_FILES)} --revision {REVISION} --local-dir DIR`. "
            "Then give stream the option encoder=DIR."
        ) from error
    return Path(paths[0]).parent
