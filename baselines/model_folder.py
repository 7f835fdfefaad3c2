"""The manifest that makes a folder a trained model."""

from pathlib import Path
from typing import Any

import msgspec

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.output import write_chunks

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


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write the manifest. Do so after the weights, since it declares the folder usable."""
    write_chunks(folder / MANIFEST, [msgspec.json.format(msgspec.json.encode(manifest)), b"\n"])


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
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CorefbenchError(f"{path} is damaged: {error}") from error
