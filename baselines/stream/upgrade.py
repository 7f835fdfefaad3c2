"""Reading the weights of a stream model that was saved in an earlier model format."""

from collections.abc import Mapping

import torch
from torch import Tensor

from corefbench.baselines.stream.features import VALUES
from corefbench.baselines.stream.markables import Kind

_WHOLES = "detector.wholes.1.weight"
_ADDED_WEIGHTS = {
    2: ("detector.words.1.weight", "detector.cases.weight"),
    3: (
        "encoder.schemes.weight",
        _WHOLES,
        "detector.schemes.weight",
        "embed_inside.1.weight",
        "linker.similarity.weight",
    ),
}
_ADDED_FEATURES = {
    2: {"mention": 5, "entity": 8, "pair": 1},
    3: {"mention": 5, "entity": 3, "pair": 5},
}
"""How many features each format has put at the end of each of the linker's tables."""


def upgraded(
    saved: Mapping[str, Tensor], wanted: Mapping[str, Tensor], format_version: int
) -> dict[str, Tensor]:
    """Give no weight to the inputs that a format lacks, so that its scores stay as they were."""
    later = [version for version in _ADDED_WEIGHTS if version > format_version]
    names = [name for version in later for name in _ADDED_WEIGHTS[version]]
    weights = {name: torch.zeros_like(wanted[name]) for name in names}
    if _WHOLES in weights:
        # Its first two thirds are multiplied. With both at zero, a warm start could train neither.
        weights[_WHOLES].chunk(3)[0].copy_(wanted[_WHOLES].chunk(3)[0])
    weights |= saved
    for table in ("mention", "entity", "pair"):
        name = f"linker.{table}_features.table.weight"
        added = VALUES * sum(_ADDED_FEATURES[version][table] for version in later)
        if name in saved and saved[name].shape[:-1] == (
            len(wanted[name]) - (1 + len(Kind)) * added,
        ):
            by_kind = saved[name].unflatten(0, (1 + len(Kind), -1))
            weights[name] = torch.nn.functional.pad(by_kind, (0, 0, 0, added)).flatten(0, 1)
    return weights
