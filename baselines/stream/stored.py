"""A stream model on disk: a folder, or a trained part beside its pretrained encoder."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import safetensors

from corefbench.baselines.migration import Arrays
from corefbench.baselines.model_folder import (
    WEIGHTS,
    encoder_folder,
    read_arrays,
    read_manifest,
    read_settings,
)
from corefbench.baselines.stream.settings import SEES_NAMES, StreamSettings
from corefbench.errors import CorefbenchError

ENCODER = "encoder.network."
"""What the names of the encoder's weights begin with."""
_PRETRAINED = re.compile(r"(embeddings|encoder\.layer\.(\d+))\..*\.(weight|bias)$")


class About(msgspec.Struct):
    """What the file of a trained part says of itself."""

    format_version: int
    settings: StreamSettings
    encoder: str
    """The fingerprint of the weights that it leaves out."""


@dataclass(frozen=True, kw_only=True)
class StoredModel:
    weights: Path
    encoder: Path
    """The folder with the encoder's configuration and tokenizer."""
    settings: StreamSettings
    format_version: int
    sees_names: bool = True
    pretrained: str | None = None
    """The fingerprint of the weights that are in that folder too, if any are."""

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        manifest = read_manifest(folder)
        return cls(
            weights=folder / WEIGHTS,
            encoder=encoder_folder(folder),
            settings=read_settings(folder, StreamSettings),
            format_version=manifest.format_version,
            sees_names=SEES_NAMES[manifest.recipe],
        )

    @classmethod
    def of_trained_part(cls, weights: Path, encoder: Path) -> Self:
        with safetensors.safe_open(weights, "numpy") as file:
            about = msgspec.json.decode(file.metadata()["corefbench"], type=About)
        return cls(
            weights=weights,
            encoder=encoder,
            settings=about.settings,
            format_version=about.format_version,
            pretrained=about.encoder,
        )

    def arrays(self) -> Arrays:
        """Return all weights, under the names that torch has for them."""
        arrays = self._pretrained_arrays() | read_arrays(self.weights, self.format_version)
        return {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}

    def _pretrained_arrays(self) -> Arrays:
        if self.pretrained is None:
            return {}
        arrays = {
            ENCODER + found[0]: array
            for name, array in read_arrays(self.encoder / WEIGHTS).items()
            if (found := _PRETRAINED.search(name))
            and int(found[2] or 0) < (self.settings.encoder_layers or np.inf)
        }
        if weights_fingerprint(arrays) != self.pretrained:
            raise CorefbenchError(
                f"this size of the ready model was trained on {self.settings.encoder}, and "
                f"{self.encoder} has other weights."
            )
        return arrays


def weights_fingerprint(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()
