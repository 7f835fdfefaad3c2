"""Score a stream model on Friends validation with another cast, and typed casually.

python benchmarks/stream_robustness.py [SYSTEM]
"""

import argparse
import random

from msgspec.structs import replace

import corefbench
from corefbench.baselines.stream.augmentation import Augmenter, in_lower_case, without_punctuation
from corefbench.baselines.stream.settings import CPU


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", nargs="?", default="stream")
    parser.add_argument("--every", type=int, default=3, help="take each n-th scene")
    args = parser.parse_args()
    gold = corefbench.load_gold("friends", "validation")
    scenes, rng = gold.dialogues[:: args.every], random.Random(0)
    renamer = Augmenter(gold.dialogues, replace(CPU, renaming=1))
    lower = [replace(d, turns=[*map(in_lower_case, d.turns)]) for d in scenes]
    variants = {
        "as it is": scenes,
        "other names": [renamer.vary(scene, rng) for scene in scenes],
        "lower case": lower,
        "and no punctuation": [
            replace(d, turns=[*map(without_punctuation, d.turns)]) for d in lower
        ],
    }
    for name, dialogues in variants.items():
        run = corefbench.run(args.system, replace(gold, dialogues=dialogues))
        assert run.evaluation is not None
        print(f"{name}: {100 * run.evaluation.scores.headline:.1f} on {len(dialogues)} scenes")


if __name__ == "__main__":
    main()
