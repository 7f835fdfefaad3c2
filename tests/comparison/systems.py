"""Prediction files of made-up systems, for the tests of comparisons, reports and submissions."""

import random

from corefbench.harness import run


class NoisyOracle:
    """Reads the gold, and drops, isolates or misplaces about `noise` of its mentions."""

    def __init__(self, gold, noise, seed):
        self.turns = (turn for dialogue in gold.dialogues for turn in dialogue.turns)
        self.noise = noise
        self.rng = random.Random(seed)

    def reset(self):
        self.numbers = {}

    def step(self, turn):
        for mention in next(self.turns).singular_mentions:
            entity = self.numbers.setdefault(mention.entities[0], len(self.numbers))
            if self.rng.random() < self.noise:
                entity = self.rng.choice([None, 0, self.rng.randrange(1000, 10**6)])
            if entity is not None:
                yield {"start": mention.start, "end": mention.end, "entity": entity}


def write_predictions(path, gold, noise, *, seed=0, **header):
    given = header.pop("gold_mentions", False)
    run(NoisyOracle(gold, noise, seed), gold, path, gold_mentions=given, provenance=header)
    return path
