"""Time the bootstrap against loading and scoring, and measure its false positives on real counts.

python benchmarks/bootstrap.py FILE FILE    # two systems' predictions on Friends test
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from corefbench.comparison.significance import compare
from corefbench.loaders import load_gold
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.scoring import evaluate


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def false_positive_rate(one: Evaluation, other: Evaluation, dialogues: int, trials: int) -> float:
    """Deal each dialogue's two results out by a coin, so that neither side is truly better."""
    rng = np.random.default_rng(0)
    both, total = one.scores + other.scores, one.scores.dialogues
    findings = 0
    for trial in range(trials):
        chosen = rng.choice(total, dialogues, replace=False)
        coins = rng.integers(2, size=dialogues)
        ids = [one.dialogue_ids[index] for index in chosen]
        sides = {
            name: replace(one, scores=both.select(chosen + total * side), dialogue_ids=ids)
            for name, side in [("heads", coins), ("tails", 1 - coins)]
        }
        findings += compare(sides, samples=999, seed=trial).differences[0].significant
    return findings / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, type=Path)
    parser.add_argument("--trials", type=int, default=2000)
    args = parser.parse_args()

    def load_and_score() -> list[Evaluation]:
        gold = load_gold("friends", "test")
        return [evaluate(path, gold) for path in args.files]

    one, other = load_and_score()
    scoring = cpu_seconds(load_and_score)
    bootstrap = cpu_seconds(lambda: compare({"one": one, "other": other}, samples=10_000))
    print(f"loading and scoring two files: {1000 * scoring:.0f} ms")
    print(f"10,000 paired samples: {1000 * bootstrap:.0f} ms, a ratio of {bootstrap / scoring:.2f}")
    for dialogues in (10, 20, 40, one.scores.dialogues):
        rate = false_positive_rate(one, other, dialogues, args.trials)
        print(f"false positives at the 5% level, {dialogues} dialogues: {100 * rate:.1f}%")


if __name__ == "__main__":
    main()
