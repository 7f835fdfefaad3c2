"""The manifest that makes a folder a trained model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from corefbench.baselines.migration import migrate_settings
from corefbench.errors import CorefbenchError, argument
from corefbench.formats.fingerprints import data_fingerprint
from corefbench.formats.output import write_chunks

if TYPE_CHECKING:
    from corefbench.baselines.recipes import TrainingJob

Record = TypeVar("Record", bound=msgspec.Struct)
MANIFEST = "corefbench.json"
FORMAT_VERSION = 3


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    recipe: str
    settings: dict[str, Any]
    training_data: str
    """The fingerprint of the training dialogues."""
    training: dict[str, Any] = {}
    """How training went (epochs, validation scores, time). Loading never depends on it."""


class _Version(msgspec.Struct):
    format_version: int


@contextmanager
def saving_model(
    job: "TrainingJob", settings: dict[str, Any], training: dict[str, Any]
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


def read_settings(folder: Path, kind: type[Record]) -> Record:
    """Read those of a model's settings that `kind` has."""
    try:
        return msgspec.convert(read_manifest(folder).settings, kind)
    except msgspec.ValidationError as error:
        raise CorefbenchError(f"{folder / MANIFEST} is damaged: {error}") from error
