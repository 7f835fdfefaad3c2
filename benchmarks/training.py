"""Time the span model's training steps with and without each of its savings, in one run.

python benchmarks/training.py friends-partial-train.json
"""

import argparse
import random
import sys
import time
from pathlib import Path

from msgspec.structs import replace

from corefbench import CorefbenchError, load_gold
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.span.learning import Batch, SpanModel, epoch_batches
from corefbench.baselines.span.settings import presets
from corefbench.baselines.training.cpu_arithmetic import has_cpu_bf16
from corefbench.baselines.training.encoders import training_encoder
from corefbench.baselines.training.trainer import Trainer
from corefbench.comparison.tables import Table

VARIANTS = {
    "fp32, frozen layers at every step": {"mixed_precision": False, "split_encoder": False},
    "bf16, frozen layers at every step": {"split_encoder": False},
    "bf16, frozen layers once": {},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", help="a file of dialogues with mentions")
    parser.add_argument("--recipe", default="span-or", choices=["span-sr", "span-or"])
    parser.add_argument("--steps", type=int, default=8)
    args = parser.parse_args()
    gold = load_gold(args.corpus)
    job = TrainingJob(recipe=args.recipe, train=gold.dialogues, validation=gold, output=Path())
    trainers: list[Trainer[Batch]] = []
    for changes in VARIANTS.values():
        settings = replace(presets(args.recipe, short_mentions=True)["cpu"], **changes)
        encoder = training_encoder(job, settings)
        trainers.append(Trainer(job, settings, encoder, SpanModel(encoder, settings).train()))
    batches = epoch_batches(job.train, encoder.pieces, settings, random.Random(0))[: args.steps]
    pieces = sum(len(window.pieces) for (run,) in batches for window in run.windows)

    seconds = [[0.0, 0.0] for _ in trainers]
    for epoch in range(2):
        # In turns, so that other load on the machine falls on all alike.
        for batch in batches:
            for trainer, spent in zip(trainers, seconds, strict=True):
                start = time.process_time()
                trainer.step([batch])
                spent[epoch] += time.process_time() - start
    rows = [
        [name, f"{pieces / own[0]:.0f}", f"{pieces / own[1]:.0f}", f"{seconds[0][1] / own[1]:.2f}"]
        for name, own in zip(VARIANTS, seconds, strict=True)
    ]
    Table.from_rows(
        ["Pieces per CPU-second", "First epoch", "Later epochs", "Later, relative"], rows
    ).print()
    if not has_cpu_bf16():
        print("This CPU has no bf16, so every row is in fp32.")


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        sys.exit(f"Error: {error}")
