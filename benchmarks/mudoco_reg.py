"""Cross-validate `reg`, `reg-plus` and two trivial rules over MuDoCo's train and validation.

python benchmarks/mudoco_reg.py --domain music --domain news ...
"""

import argparse
import sys

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from corefbench import CorefbenchError, Scores, load_gold
from corefbench.baselines.reg.features import PaperFeatures
from corefbench.baselines.reg.model import DEFAULTS, Items, RegSettings, fit
from corefbench.cli.options import add_source_options
from corefbench.metrics.scores import Counts
from corefbench.terminal import print_table

FOLDS = 10
REPEATS = 5
RESAMPLES = 2000
MODELS = {
    "reg": ("reg", DEFAULTS["reg"]),
    "reg, --set beta=1": ("reg", replace(DEFAULTS["reg"], beta=1.0)),
    "reg-plus": ("reg-plus", DEFAULTS["reg-plus"]),
}


def out_of_fold(recipe: str, settings: RegSettings, items: Items, seed: int) -> NDArray[np.bool_]:
    """Each fold is judged by trees grown on eight others, with a threshold from the ninth."""
    dialogues, dialogue = np.unique(items.dialogue, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(dialogues))[dialogue] % FOLDS
    called = np.zeros(len(folds), dtype=bool)
    for fold in range(FOLDS):
        held_out, tuning = folds == fold, folds == (fold + 1) % FOLDS
        train = items.select(~held_out & ~tuning)
        model, _ = fit(recipe, settings, train, items.select(tuning), seed)
        called[held_out] = model.decide(items.select(held_out))
    return called


def rules(items: Items) -> dict[str, NDArray[np.bool_]]:
    last = items.features[:, PaperFeatures._fields.index("is_last_mentioned_entity")] == 1
    return {"always a pronoun": np.ones_like(last), "a pronoun if last mentioned": last}


def scores_of(items: Items, repeats: list[NDArray[np.bool_]]) -> Scores:
    """Counts for each dialogue, averaged over the repeats."""
    dialogue, called = np.unique(items.dialogue, return_inverse=True)[1], np.mean(repeats, axis=0)
    counts = Counts.of(
        np.bincount(dialogue, called * items.pronoun),
        gold=np.bincount(dialogue, items.pronoun),
        predicted=np.bincount(dialogue, called),
    )
    return Scores({"pronoun": counts})


def report(title: str, items: Items, calls: dict[str, list[NDArray[np.bool_]]]) -> None:
    """The intervals resample dialogues. The last column is paired with the last system."""
    systems = {name: scores_of(items, repeats) for name, repeats in calls.items()}
    count = len(np.unique(items.dialogue))
    weights = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
    resampled = [scores.weighted_headline(weights.astype(float)) for scores in systems.values()]
    rows = []
    for (name, scores), f1s in zip(systems.items(), resampled, strict=True):
        figures = [f"{100 * value:.2f}" for value in vars(scores.metrics["pronoun"]).values()]
        bounds = [100 * np.percentile(x, [2.5, 97.5]) for x in (f1s, f1s - resampled[-1])]
        rows.append([name, *figures, *(f"{low:.1f} to {high:.1f}" for low, high in bounds)])
    print(f"\n{title}: {len(items.pronoun):,} items, {items.pronoun.sum():,} pronouns")
    print_table(["System", "P", "R", "F1", "95% interval", f"Minus {rows[-1][0]}"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", default="mudoco")
    add_source_options(parser)
    parser.add_argument("--test", action="store_true", help="also train as usual, and score test")
    args = parser.parse_args()
    train, validation, test = (
        load_gold(args.corpus, split, data_dir=args.data_dir, domains=args.domains).dialogues
        for split in ("train", "validation", "test")
    )
    pooled = {recipe: Items.of(recipe, train + validation) for recipe in DEFAULTS}
    calls = {name: [called] for name, called in rules(pooled["reg"]).items()}
    for name, (recipe, settings) in MODELS.items():
        calls[name] = [out_of_fold(recipe, settings, pooled[recipe], n) for n in range(REPEATS)]
    report(f"{FOLDS} folds, {REPEATS} times", pooled["reg"], calls)
    if args.test:
        held_out = Items.of("reg", test)
        calls = {name: [called] for name, called in rules(held_out).items()}
        for name, (recipe, settings) in MODELS.items():
            items = pooled[recipe]
            in_train = items.dialogue < len(train)
            parts = items.select(in_train), items.select(~in_train)
            model, _ = fit(recipe, settings, *parts, seed=0)
            calls[name] = [model.decide(Items.of(recipe, test))]
        report("Test", held_out, calls)


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        sys.exit(f"Error: {error}")
