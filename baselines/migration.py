"""Reading the models of earlier releases. No other module knows how they differed.

A setting that a model lacks takes its default, and one that no longer exists is ignored. Sizes
are written out here, since they belong to a format and not to today's network.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]

_EARLIER_SPAN_SETTINGS = {
    "feature_std": 1.0,
    "feature_dropout": False,
    "segment_distance": False,
    "unattended_score": True,
}
_STREAM_FEATURES = {
    "mention": (12, 17, 22, 22),
    "entity": (20, 28, 31, 41),
    "pair": (9, 10, 15, 15),
}
"""How many features each of the linker's tables has in formats 1 to 4. New ones come last."""
_GROWN = {"encoder.schemes.weight", "detector.schemes.weight"} | {
    f"linker.{layer}.2.{part}" for layer in ("score", "score_new") for part in ("weight", "bias")
}
_KINDS = _VALUES = 12
"""A table has a row for each kind of mention, feature and value, in that order."""


def migrate_settings(recipe: str, settings: dict[str, Any]) -> dict[str, Any]:
    if recipe.startswith("span"):
        return _EARLIER_SPAN_SETTINGS | settings
    if recipe.startswith("stream"):
        settings = {"schemes": ["other"], "confidence_slope": None} | settings
        if isinstance(schemes := settings["schemes"], list):
            settings["schemes"] = ["other" if s == "litbank" else s for s in schemes]
    return settings


def migrate_weights(version: int, saved: Arrays) -> Arrays:
    """Give no weight to the inputs that a stream model lacks, so its scores stay as they were."""
    if version not in (1, 2, 3) or (embedding := saved.get("embed.1.weight")) is None:
        return saved
    head, encoder = len(embedding), embedding.shape[-1] // 4
    added = {
        "detector.words.1.weight": (4 * head, encoder),  # These two came with format 2.
        "detector.cases.weight": (6, 4 * head),
        "encoder.schemes.weight": (3, encoder),
        "detector.wholes.1.weight": (3 * head, encoder),
        "detector.schemes.weight": (3, head),
        "embed_inside.1.weight": (head, encoder),
        "linker.similarity.weight": (head, 2),
    }
    weights = {name: np.zeros(shape, np.float32) for name, shape in added.items()}
    # Its first two thirds are multiplied. With both at zero, a warm start could train neither.
    drawn = np.random.default_rng(0).uniform(-1, 1, (head, encoder))
    weights["detector.wholes.1.weight"][:head] = drawn / encoder**0.5
    weights |= saved
    # Format 4 has a fourth scheme, and a second output for plurals.
    for name in _GROWN & weights.keys():
        weights[name] = weights[name][[*range(len(weights[name])), 0]]
        weights[name][-1] = 0
    for table, features in _STREAM_FEATURES.items():
        name, rows = f"linker.{table}_features.table.weight", features[version - 1] * _VALUES
        if name in saved and saved[name].shape == (_KINDS * rows, head):
            by_kind = np.zeros((_KINDS, features[-1] * _VALUES, head), np.float32)
            by_kind[:, :rows] = saved[name].reshape(_KINDS, rows, head)
            weights[name] = by_kind.reshape(-1, head)
    return weights
