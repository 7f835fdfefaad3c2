"""Cross-validate `reg`, `reg-plus` and two trivial rules over MuDoCo's train and validation.

python benchmarks/mudoco_reg.py --domain music --domain news ...
"""

import argparse
import sys

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from corefbench import CorefbenchError, Scores, load_gold
from corefbench.baselines.reg.model import DEFAULTS, Items, RegSettings, fit
from corefbench.comparison.significance import compare
from corefbench.metrics.scores import Counts
from corefbench.schema import Dialogue
from corefbench.tasks.evaluation import Evaluation, Signature

FOLDS = 10
REPEATS = 5
MODELS = {
    "reg": DEFAULTS["reg"],
    "reg, --set beta=1": replace(DEFAULTS["reg"], beta=1.0),
    "reg-plus": DEFAULTS["reg-plus"],
}


def out_of_fold(settings: RegSettings, items: Items, seed: int) -> NDArray[np.bool_]:
    """Each fold is judged by trees grown on eight others, with a threshold from the ninth."""
    dialogues, dialogue = np.unique(items.dialogue, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(dialogues))[dialogue] % FOLDS
    called = np.zeros(len(folds), dtype=bool)
    for fold in range(FOLDS):
        held_out, tuning = folds == fold, folds == (fold + 1) % FOLDS
        train = items.select(~held_out & ~tuning)
        model, _ = fit(settings, train, items.select(tuning), seed)
        called[held_out] = model.decide(items.select(held_out))
    return called


def rules(items: Items) -> dict[str, NDArray[np.bool_]]:
    last = np.array([item.paper["is_last_mentioned_entity"] for item in items.features], bool)
    return {"always a pronoun": np.ones_like(last), "a pronoun if last mentioned": last}


def evaluation_of(
    dialogues: list[Dialogue], items: Items, repeats: list[NDArray[np.bool_]]
) -> Evaluation:
    """Counts for each dialogue, averaged over the repeats. As in `eval`, some have no item."""
    called = np.mean(repeats, axis=0)
    correct, gold, predicted = (
        np.bincount(items.dialogue, weights, len(dialogues))
        for weights in (called * items.pronoun, items.pronoun, called)
    )
    return Evaluation(
        signature=Signature(task="reg", corpus="", gold="", gold_mentions=True),
        scores=Scores({"pronoun": Counts.of(correct, gold=gold, predicted=predicted)}),
        dialogue_ids=[dialogue.dialogue_id for dialogue in dialogues],
    )


def report(
    title: str, dialogues: list[Dialogue], items: Items, calls: dict[str, list[NDArray[np.bool_]]]
) -> None:
    comparison = compare({name: evaluation_of(dialogues, items, c) for name, c in calls.items()})
    print(f"\n{title}: {len(items.pronoun):,} items, {items.pronoun.sum():,} pronouns")
    comparison.print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", default="mudoco")
    parser.add_argument("--data-dir", metavar="DIR")
    parser.add_argument("--domain", action="append", dest="domains", metavar="NAME")
    parser.add_argument("--test", action="store_true", help="also train as usual, and score test")
    args = parser.parse_args()
    train, validation, test = (
        load_gold(args.corpus, split, data_dir=args.data_dir, domains=args.domains).dialogues
        for split in ("train", "validation", "test")
    )
    pooled = Items.of(train + validation)
    calls = {name: [called] for name, called in rules(pooled).items()}
    for name, settings in MODELS.items():
        calls[name] = [out_of_fold(settings, pooled, n) for n in range(REPEATS)]
    report(f"{FOLDS} folds, {REPEATS} times", train + validation, pooled, calls)
    if args.test:
        held_out = Items.of(test)
        calls = {name: [called] for name, called in rules(held_out).items()}
        for name, settings in MODELS.items():
            in_train = pooled.dialogue < len(train)
            parts = pooled.select(in_train), pooled.select(~in_train)
            model, _ = fit(settings, *parts, seed=0)
            calls[name] = [model.decide(held_out)]
        report("Test", test, held_out, calls)


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        sys.exit(f"Error: {error}")
