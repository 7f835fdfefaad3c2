"""Gradient-boosted trees that choose between a pronoun and a name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple, Self, TypeAlias

import lightgbm
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from corefbench.arrays import Floats
from corefbench.baselines.reg.features import paper_features, plus_features, word_features
from corefbench.baselines.thresholds import Curve
from corefbench.schema import Dialogue
from corefbench.tasks.reg.items import RegContext, context_before, reg_items

_Count: TypeAlias = Annotated[int, Meta(ge=1, le=100_000)]
_Share: TypeAlias = Annotated[float, Meta(gt=0, le=1)]
_MAX_WORDS = 2000


class RegSettings(Struct, frozen=True, kw_only=True):
    added_features: bool = False
    """Whether the trees may use our features and the frequent words, besides the paper's six."""
    trees: _Count = 100
    leaves: Annotated[int, Meta(ge=2, le=100_000)] = 8
    learning_rate: _Share = 0.05
    min_leaf_items: _Count = 10
    min_word_items: _Count = 10
    feature_share: _Share = 1.0
    random_splits: bool = False
    beta: Annotated[float, Meta(gt=0, le=100)] = 0.5
    """The threshold aims at the best F-beta on validation. Under 1, that favours precision."""
    steady_threshold: bool = False
    """Derive the threshold from the height of that best score, which varies less than its place."""


DEFAULTS = {
    "reg": RegSettings(),
    "reg-plus": RegSettings(
        added_features=True,
        trees=500,
        leaves=12,
        learning_rate=0.025,
        min_leaf_items=5,
        feature_share=0.3,
        random_splits=True,
        beta=1.0,
        steady_threshold=True,
    ),
}


@dataclass(frozen=True)
class Features:
    paper: dict[str, float]
    added: dict[str, float]
    words: frozenset[str]

    @classmethod
    def of(cls, context: RegContext) -> Self:
        return cls(paper_features(context), plus_features(context), word_features(context))

    def row(self, names: Sequence[str], words: Sequence[str]) -> list[float]:
        values = self.paper | self.added
        return [*(values[name] for name in names), *(word in self.words for word in words)]


class Items(NamedTuple):
    features: NDArray[np.object_]
    """The `Features` of each item."""
    pronoun: NDArray[np.bool_]
    dialogue: NDArray[np.int64]

    @classmethod
    def of(cls, dialogues: Iterable[Dialogue]) -> Self:
        items = [(n, d, item) for n, d in enumerate(dialogues) for item in reg_items(d)]
        contexts = [
            context_before(d.turns, item.place.turn, item.place.start, item.entity)
            for _, d, item in items
        ]
        return cls(
            features=np.array([*map(Features.of, contexts)], object),
            pronoun=np.array([item.pronoun for _, _, item in items], bool),
            dialogue=np.array([number for number, _, _ in items], np.int64),
        )

    def select(self, chosen: NDArray[np.bool_]) -> Self:
        return self._replace(**{name: column[chosen] for name, column in self._asdict().items()})


@dataclass(frozen=True)
class RegClassifier:
    booster: lightgbm.Booster
    words: list[str]
    threshold: float

    @cached_property
    def names(self) -> list[str]:
        """The features that come before the words."""
        return self.booster.feature_name()[: self.booster.num_feature() - len(self.words)]

    def fork(self) -> Self:
        """Return a classifier with the same trees. Neither remembers a dialogue."""
        return replace(self)

    def use_pronoun(self, context: RegContext) -> bool:
        return bool(self.probabilities([Features.of(context)])[0] >= self.threshold)

    def decide(self, items: Items) -> NDArray[np.bool_]:
        return self.probabilities(items.features) >= self.threshold

    def probabilities(self, items: Iterable[Features]) -> Floats:
        table = np.array([item.row(self.names, self.words) for item in items], np.float64)
        return np.asarray(self.booster.predict(table, num_threads=1), np.float64)

    def importances(self) -> dict[str, float]:
        """Each feature's share of the gain of all splits, with the words of one kind together."""
        gains = self.booster.feature_importance("gain")
        kinds = [*self.names, *(word.partition("=")[0] for word in self.words)]
        shares: defaultdict[str, float] = defaultdict(float)
        for kind, gain in zip(kinds, gains, strict=True):
            shares[kind] += float(gain / (gains.sum() or 1))
        return dict(sorted(shares.items(), key=lambda item: -item[1]))


def fit(
    settings: RegSettings, train: Items, validation: Items, seed: int
) -> tuple[RegClassifier, Curve]:
    """Grow the trees on `train`, and choose the threshold on the curve of `validation`."""
    names, words = [*train.features[0].paper], []
    if settings.added_features:
        names += train.features[0].added
        counts = Counter(word for item in train.features for word in sorted(item.words))
        words = [word for word, n in counts.most_common(_MAX_WORDS) if n >= settings.min_word_items]
    parameters = {
        "objective": "binary",
        "num_leaves": settings.leaves,
        "learning_rate": settings.learning_rate,
        "min_data_in_leaf": settings.min_leaf_items,
        "min_data_per_group": 2 * settings.min_leaf_items,
        "feature_fraction": settings.feature_share,
        "extra_trees": settings.random_splits,
        "seed": seed,
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(
        np.array([item.row(names, words) for item in train.features], np.float64),
        train.pronoun.astype(np.float64),
        # Words are numbered, since LightGBM allows few characters in a name.
        feature_name=[*names, *(f"word_{number}" for number in range(len(words)))],
        categorical_feature=[name for name in names if name.endswith("_class")],
    )
    model = RegClassifier(lightgbm.train(parameters, data, settings.trees), words, threshold=0.5)
    curve = Curve.of(model.probabilities(validation.features), validation.pronoun)
    threshold = curve.best_threshold(settings.beta)
    if settings.steady_threshold:
        # With calibrated probabilities, an item raises F-beta exactly when it is above this.
        threshold = float(curve.f_scores(settings.beta).max() / (1 + settings.beta**2))
    return replace(model, threshold=threshold), curve
