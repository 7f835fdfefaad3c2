"""Putting the ready model together from its shipped weights and the pretrained encoder."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from corefbench.baselines.settings import override
from corefbench.baselines.stream.loading import load_network
from corefbench.baselines.stream.network import Network
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import READY, READY_SMALL, Options
from corefbench.baselines.stream.stored import StoredModel
from corefbench.errors import CorefbenchError
from corefbench.loaders.download import is_offline


class Size(NamedTuple):
    """The trained part of one ready model, and the pretrained encoder that it belongs on."""

    weights: Path
    encoder: str
    revision: str
    megabytes: int


_DATA = Path(__file__).with_name("data")
SIZES = {
    "base": Size(
        _DATA / "ready.safetensors", READY.encoder, "e2da8e2f811d1448a5b465c236feacd80ffbac7b", 500
    ),
    "small": Size(
        _DATA / "ready-small.safetensors",
        READY_SMALL.encoder,
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        90,
    ),
}
_ENCODER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_SCHEME_OPTIONS = {
    "chat": Options(scheme="chat"),
    "all": Options(scheme="all"),
    "people": Options(scheme="people", plural_pronouns=True),
}


class ReadyResolver(StreamResolver):
    """Takes each option from the user, else from the corpus, else from the scheme."""

    def __init__(self, model: Network, asked: Mapping[str, str], **declared: str) -> None:
        self._asked = asked
        super().__init__(model, _options({**declared, **asked}))

    # What this class adds is no state of a dialogue, so these hold for it too.
    fork = StreamResolver.fork
    restore_turn = StreamResolver.restore_turn

    def for_corpus(self, corpus: str, scheme: str | None, *, spans: str | None = None) -> Self:
        # The scheme `people` was learnt with head words, and needs no narrowing.
        spans = spans if spans and scheme != "people" else "phrases"
        # `all` was learnt as OntoNotes has it, which suits only a corpus of whole phrases.
        scheme = "chat" if scheme is None or spans == "heads" else scheme
        return type(self)(self._model, self._asked, scheme=scheme, spans=spans)


def ready_resolver(
    size: str | None, encoder: str | None, asked: Mapping[str, str]
) -> ReadyResolver:
    options = _options(asked)
    network = _network(*locate(size, encoder), options.device, options.runtime, options.packed)
    return ReadyResolver(network, asked)


def locate(size: str | None, encoder: str | None) -> tuple[Path, Path]:
    """Return the trained part and the encoder's folder. A given folder tells the size."""
    if size is not None and size not in SIZES:
        raise CorefbenchError(f"unknown size {size!r}. Choose {' or '.join(SIZES)}.")
    if encoder is None:
        return SIZES[size or "base"].weights, downloaded_encoder(size or "base")
    if not (config := Path(encoder, "config.json")).is_file():
        raise CorefbenchError(f"{encoder!r} is not a folder that holds an encoder.")
    size = size or ("base" if b"roberta" in config.read_bytes() else "small")
    return SIZES[size].weights, Path(encoder).resolve()


def _options(chosen: Mapping[str, str]) -> Options:
    scheme = chosen.get("scheme", "chat")
    if scheme not in _SCHEME_OPTIONS:
        raise CorefbenchError(f"unknown scheme {scheme!r}. Choose {', '.join(_SCHEME_OPTIONS)}.")
    return override(_SCHEME_OPTIONS[scheme], chosen)


@lru_cache(maxsize=2)
def _network(weights: Path, encoder: Path, device: str, runtime: str, packed: bool) -> Network:
    """However often it is loaded, a process has one copy of the weights."""
    return load_network(StoredModel.of_trained_part(weights, encoder), device, runtime, packed)


def downloaded_encoder(size: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    _, name, revision, megabytes = SIZES[size]
    cached = [try_to_load_from_cache(name, file, revision=revision) for file in _ENCODER_FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    try:
        if is_offline():
            raise ConnectionError("COREFBENCH_OFFLINE is set")
        paths = [hf_hub_download(name, file, revision=revision) for file in _ENCODER_FILES]
    # The Hub's client passes on the exceptions of whichever HTTP library it is built on.
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise CorefbenchError(
            f"stream needs its encoder ({megabytes} MB), and cannot download it: {reason}\n"
            f"Where there is a network, run `hf download {name} {' '.join(_ENCODER_FILES)} "
            f"--revision {revision} --local-dir DIR`. Then give stream the option encoder=DIR."
        ) from error
    return Path(paths[0]).parent
