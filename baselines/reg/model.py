"""Gradient-boosted trees that choose between a pronoun and a name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self, TypeAlias

import lightgbm
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from corefbench.arrays import Floats
from corefbench.baselines.reg.features import (
    PaperFeatures,
    PlusFeatures,
    paper_features,
    plus_features,
    word_features,
)
from corefbench.baselines.thresholds import Curve
from corefbench.schema import Dialogue
from corefbench.tasks.reg.items import RegContext, context_before, reg_items

_Count: TypeAlias = Annotated[int, Meta(ge=1, le=100_000)]
_Share: TypeAlias = Annotated[float, Meta(gt=0, le=1)]
_MAX_WORDS = 2000


class RegSettings(Struct, frozen=True, kw_only=True):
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


class Items(NamedTuple):
    features: Floats
    words: NDArray[np.object_]
    """A set of word features for each item."""
    pronoun: NDArray[np.bool_]
    dialogue: NDArray[np.int64]

    @classmethod
    def of(cls, recipe: str, dialogues: Iterable[Dialogue]) -> Self:
        items = [(n, d, item) for n, d in enumerate(dialogues) for item in reg_items(d)]
        described = [
            _describe(
                recipe, context_before(d.turns, item.place.turn, item.place.start, item.entity)
            )
            for _, d, item in items
        ]
        return cls(
            features=np.array([features for features, _ in described], np.float64),
            words=np.array([words for _, words in described], object),
            pronoun=np.array([item.pronoun for _, _, item in items], bool),
            dialogue=np.array([number for number, _, _ in items], np.int64),
        )

    def select(self, chosen: NDArray[np.bool_]) -> Self:
        return self._replace(**{name: column[chosen] for name, column in self._asdict().items()})


@dataclass(frozen=True)
class RegClassifier:
    recipe: str
    booster: lightgbm.Booster
    words: list[str]
    threshold: float

    def fork(self) -> Self:
        """Return a classifier with the same trees. Neither remembers a dialogue."""
        return replace(self)

    def use_pronoun(self, context: RegContext) -> bool:
        features, words = _describe(self.recipe, context)
        table = _table(np.array([features], np.float64), [words], self.words)
        return bool(_probabilities(self.booster, table)[0] >= self.threshold)

    def decide(self, items: Items) -> NDArray[np.bool_]:
        table = _table(items.features, items.words, self.words)
        return _probabilities(self.booster, table) >= self.threshold

    def importances(self) -> dict[str, float]:
        """Each feature's share of the gain of all splits, with the words of one kind together."""
        gains = self.booster.feature_importance("gain")
        kinds = [*column_names(self.recipe, []), *(word.partition("=")[0] for word in self.words)]
        shares: defaultdict[str, float] = defaultdict(float)
        for kind, gain in zip(kinds, gains, strict=True):
            shares[kind] += float(gain / (gains.sum() or 1))
        return dict(sorted(shares.items(), key=lambda item: -item[1]))


def column_names(recipe: str, words: Sequence[str]) -> list[str]:
    """Words are numbered, since LightGBM allows few characters in a name."""
    plus = PlusFeatures._fields if recipe == "reg-plus" else ()
    return [*PaperFeatures._fields, *plus, *(f"word_{number}" for number in range(len(words)))]


def fit(
    recipe: str, settings: RegSettings, train: Items, validation: Items, seed: int
) -> tuple[RegClassifier, Curve]:
    """Grow the trees on `train`, and choose the threshold on the curve of `validation`."""
    counts = Counter(word for words in train.words for word in sorted(words))
    words = [word for word, n in counts.most_common(_MAX_WORDS) if n >= settings.min_word_items]
    names = column_names(recipe, words)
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
        _table(train.features, train.words, words),
        train.pronoun.astype(np.float64),
        feature_name=names,
        categorical_feature=[name for name in names if name.endswith("_class")],
    )
    booster = lightgbm.train(parameters, data, num_boost_round=settings.trees)
    table = _table(validation.features, validation.words, words)
    curve = Curve.of(_probabilities(booster, table), validation.pronoun)
    threshold = curve.best_threshold(settings.beta)
    if settings.steady_threshold:
        # With calibrated probabilities, an item raises F-beta exactly when it is above this.
        threshold = float(curve.f_scores(settings.beta).max() / (1 + settings.beta**2))
    return RegClassifier(recipe, booster, words, threshold), curve


def _describe(recipe: str, context: RegContext) -> tuple[tuple[float, ...], frozenset[str]]:
    if recipe == "reg-plus":
        return (*paper_features(context), *plus_features(context)), word_features(context)
    return paper_features(context), frozenset()


def _table(features: Floats, present: Iterable[frozenset[str]], words: Sequence[str]) -> Floats:
    return np.hstack([features, [[word in found for word in words] for found in present]])


def _probabilities(booster: lightgbm.Booster, table: Floats) -> Floats:
    return np.asarray(booster.predict(table, num_threads=1), np.float64)
