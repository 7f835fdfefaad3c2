"""Train a pair model on each of MuDoCo's eight subsets, and print our Figure 9 beside the paper's.

Each model is scored at the paper's threshold of 0.5, and at the one that is best on validation.

python benchmarks/mudoco_pairs.py MODELS --domain music --domain news ...
"""

import argparse
import sys
from math import comb
from pathlib import Path

from corefbench import CorefbenchError, get_task, load_gold, load_system, run
from corefbench.baselines.model_folder import MANIFEST, read_manifest
from corefbench.baselines.recipes import TrainingJob, train_model
from corefbench.comparison.tables import Table
from corefbench.schema import SPLITS
from corefbench.tasks.pairs.subsets import SUBSETS, Subset, entities_by_place

PAPER = {
    "core-core-core": (78.70, 89.64, 83.81),
    "core-ext-core": (63.59, 90.88, 74.82),
    "core-core-ext": (66.20, 87.71, 75.45),
    "core-ext-ext": (62.22, 89.62, 73.45),
    "ext-core-core": (76.94, 89.06, 82.56),
    "ext-ext-core": (59.88, 89.88, 71.87),
    "ext-core-ext": (51.92, 90.49, 65.98),
    "ext-ext-ext": (59.15, 85.04, 69.77),
}
"""Precision, recall and F1 in Figure 9 of Martin et al. (2020)."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="a folder for the models; those in it are reused")
    parser.add_argument("--recipe", choices=["pair", "pair-plus"], default="pair")
    parser.add_argument("--subset", action="append", choices=SUBSETS, help="default: all eight")
    parser.add_argument("--corpus", default="mudoco")
    parser.add_argument("--data-dir", metavar="DIR")
    parser.add_argument("--domain", action="append", dest="domains", metavar="NAME")
    args = parser.parse_args()
    train, validation, test = (
        load_gold(args.corpus, split, data_dir=args.data_dir, domains=args.domains)
        for split in SPLITS
    )
    rows = []
    for subset in args.subset or SUBSETS:
        folder = args.models / f"{args.recipe}-{subset}"
        if not (folder / MANIFEST).exists():
            job = TrainingJob(
                recipe=args.recipe,
                train=train.dialogues,
                validation=validation,
                output=folder,
                subset=subset,
            )
            train_model(job)
        tuned = read_manifest(folder).training["best_on_validation"]["threshold"]
        figures = []
        for threshold in (0.5, tuned):
            system = load_system(folder, {"threshold": str(threshold)})
            evaluation = run(system, test, task=get_task("pairs", subset=subset)).evaluation
            assert evaluation is not None
            scores = evaluation.scores
            score = scores.metrics["pairs"]
            figures += [100 * score.precision, 100 * score.recall, 100 * score.f1]
        kept = map(Subset.named(subset).apply, test.dialogues)
        pairs = sum(comb(len(entities_by_place(dialogue)), 2) for dialogue in kept)
        coreferent = scores.counts["pairs"].recall.denominator.sum()
        sizes = [f"{pairs:,}", f"{coreferent:,.0f}", f"{tuned:.3f}"]
        rows.append([subset, *sizes, *(f"{x:.2f}" for x in (*figures, *PAPER[subset]))])
    titles = [f"{of} {name}" for of in ("0.5", "Tuned", "Paper") for name in ("P", "R", "F1")]
    Table.from_rows(["Subset", "Pairs", "Coreferent", "Threshold", *titles], rows).print()


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        sys.exit(f"Error: {error}")
