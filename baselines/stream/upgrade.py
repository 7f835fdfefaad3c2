"""Reading the weights of a stream model that was saved in model format 1."""

from collections.abc import Mapping

import torch
from torch import Tensor

from corefbench.baselines.stream.features import VALUES
from corefbench.baselines.stream.markables import Kind

_ADDED_WEIGHTS = ("detector.words.1.weight", "detector.cases.weight")
_ADDED_FEATURES = {"mention": 5, "entity": 8, "pair": 1}
"""How many features format 2 has put at the end of each of the linker's tables."""


def from_format_1(saved: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Give no weight to the inputs that format 1 lacks, so that the scores stay as they were."""
    weights = {name: torch.zeros_like(wanted[name]) for name in _ADDED_WEIGHTS} | {**saved}
    for table, added in _ADDED_FEATURES.items():
        name = f"linker.{table}_features.table.weight"
        rows = len(wanted[name]) - (1 + len(Kind)) * added * VALUES
        if name in saved and saved[name].shape[:-1] == (rows,):
            by_kind = saved[name].unflatten(0, (1 + len(Kind), -1))
            weights[name] = torch.nn.functional.pad(by_kind, (0, 0, 0, added * VALUES)).flatten(
                0, 1
            )
    return weights
