"""Times `--plurals split-antecedent` on one dialogue with a new "we" every two turns.

    python benchmarks/split_antecedents.py

Each "we" is the speaker and someone new, so that every set shares a referent with every other.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from scorer import OURS, measure

from corefbench.comparison.tables import Table


def write_dialogue(path: Path, turns: int, noise: float) -> None:
    """With `noise`, that share of the mentions goes to one of the last few people."""
    rng = random.Random(0)

    def person(name: str, turn: int) -> str:
        return name if rng.random() >= noise else f"p{max(turn // 2 - rng.randrange(5), 0)}"

    with path.open("w") as file:
        for turn in range(turns):
            me, new = person("me", turn), person(f"p{turn // 2}", turn)
            tokens, entities = ["I", "met", "Al"], {0: [me], 2: [new]}
            if turn % 2:
                tokens, entities = ["We", "all", "left"], {0: ["me", new]}
            mentions = [{"start": n, "end": n + 1, "entities": e} for n, e in entities.items()]
            row = {"dialogue_id": "d", "turn": turn, "tokens": tokens, "mentions": mentions}
            print(json.dumps(row), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2_000)
    turns = parser.parse_args().turns
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        key, response = Path(folder, "key.jsonl"), Path(folder, "response.jsonl")
        for title, noise in (("Perfect", 0.0), ("20% wrong", 0.2)):
            costs = []
            for size in (turns, 10 * turns):
                write_dialogue(key, size, 0)
                write_dialogue(response, size, noise)
                costs.append(measure(f"{OURS} --plurals split-antecedent", key, response))
            small, large = costs
            figures = [f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in costs]
            ratios = large.seconds / small.seconds, large.megabytes / small.megabytes
            rows.append([title, *figures, *(f"{ratio:.1f}x" for ratio in ratios)])
    sizes = [f"{size:,} turns" for size in (turns, 10 * turns)]
    Table.from_rows(["Response", *sizes, "Time", "Memory"], rows).print()


if __name__ == "__main__":
    main()
