"""A model folder: the job that trains one, and the manifest that declares it finished."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corefbench.baselines.migration import Arrays, migrate_settings, migrate_weights
from corefbench.errors import CorefbenchError, argument
from corefbench.formats.fingerprints import data_fingerprint
from corefbench.formats.output import write_chunks
from corefbench.schema import Dialogue, Gold

Record = TypeVar("Record", bound=msgspec.Struct)
MANIFEST = "corefbench.json"
WEIGHTS = "model.safetensors"
ENCODER_FOLDER = "encoder"
FORMAT_VERSION = 4


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """What to train, on what and where. A family refuses the options that it has no use for."""

    recipe: str
    train: list[Dialogue]
    validation: Gold
    output: Path
    seed: int = 0
    preset: str | None = None
    encoder: str | None = None
    epochs: int | None = None
    warm_start: Path | None = None
    vectors: Path | None = None
    subset: str | None = None
    resume: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)
    """Overrides of single settings, as typed after `--set`."""
    overlap: dict[str, list[str]] | None = None


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    recipe: str
    settings: dict[str, Any]
    training_data: str
    """The fingerprint of the training dialogues."""
    overlap: dict[str, list[str]] | None = None
    """For each corpus that was checked, the held-out dialogues whose text it trained on."""
    training: dict[str, Any] = {}
    """How training went (epochs, validation scores, time). Loading never depends on it."""


class _Version(msgspec.Struct):
    format_version: int


@contextmanager
def saving_model(
    job: TrainingJob, settings: dict[str, Any], training: dict[str, Any]
) -> Iterator[None]:
    """Let the block write a model's files, then add the manifest, which declares them usable."""
    path = job.output / MANIFEST
    # Were we killed halfway, an older manifest would vouch for a mixture of two models.
    path.unlink(missing_ok=True)
    yield
    manifest = Manifest(
        recipe=job.recipe,
        settings=settings,
        training_data=data_fingerprint(job.train),
        overlap=job.overlap,
        training={"seed": job.seed, **training},
    )
    write_chunks(path, [msgspec.json.format(msgspec.json.encode(manifest)), b"\n"])


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise CorefbenchError(
            f"{folder} is not a trained model: it has no {MANIFEST}. "
            f"Train one, or finish an interrupted run with {argument('resume', True)}."
        )
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise CorefbenchError(
                f"{folder} has model format {version}, and this corefbench reads up to "
                f"{FORMAT_VERSION}. Upgrade corefbench."
            )
        manifest = msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CorefbenchError(f"{path} is damaged: {error}") from error
    settings = migrate_settings(manifest.recipe, manifest.settings)
    return msgspec.structs.replace(manifest, settings=settings)


def encoder_folder(folder: Path) -> Path:
    """It has the encoder's configuration and tokenizer. Its weights are with the model's."""
    if not (folder / ENCODER_FOLDER).is_dir():
        raise CorefbenchError(f"{folder} is damaged: it has no `{ENCODER_FOLDER}` folder.")
    return folder / ENCODER_FOLDER


def read_arrays(path: Path, format_version: int = FORMAT_VERSION) -> Arrays:
    import safetensors.numpy

    try:
        return migrate_weights(format_version, safetensors.numpy.load_file(path))
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise CorefbenchError(f"{path} is missing or damaged: {error}") from error


def read_settings(folder: Path, kind: type[Record]) -> Record:
    """Read those of a model's settings that `kind` has."""
    try:
        return msgspec.convert(read_manifest(folder).settings, kind)
    except msgspec.ValidationError as error:
        raise CorefbenchError(f"{folder / MANIFEST} is damaged: {error}") from error
