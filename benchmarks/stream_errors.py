"""Count the stream model's wrong links on validation, given the gold mentions and a gold history.

python benchmarks/stream_errors.py STREAM_MODEL

A mention that is alone in its entity is in the history, but is not counted. `header` stands for the
choice of a speaker's entity at their first turn.
"""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import torch

from corefbench.baselines.stream.passages import make_passages, teacher_force
from corefbench.baselines.stream.stored import StoredModel
from corefbench.baselines.stream.torch_loading import read_model
from corefbench.loaders import load_gold


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--corpus", default="friends")
    args = parser.parse_args()
    model = read_model(StoredModel.of_folder(args.model))
    asked: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    corpus = load_gold(args.corpus, "validation")
    scheme = corpus.scheme if corpus.scheme in model.settings.schemes else None
    for dialogue in corpus.dialogues:
        (passage,) = make_passages(dialogue, partial(model.new_reader, scheme), sys.maxsize)
        sizes = Counter(entity for turn in passage.entities for entity in turn.values())
        states = model.encode_passages([passage])
        described = model.describe(states, passage.turns, [[*turn] for turn in passage.entities])
        alone = {
            markable
            for gold, markables in zip(passage.entities, described, strict=True)
            for markable, _ in markables
            if markable.span in gold and sizes[gold[markable.span]] == 1
        }
        examples = list(teacher_force(passage, described, model.new_memory()))
        choices = model.scores([example.question for example in examples])[0].argmax(1)
        for (question, answer, _), choice in zip(examples, choices.tolist(), strict=True):
            if question.markable in alone:
                continue
            asked[question.markable.kind.name] += 1
            wrong[question.markable.kind.name] += choice != answer
    for kind, count in wrong.most_common():
        print(f"{kind.lower()}: {count} wrong of {asked[kind]}")


if __name__ == "__main__":
    main()
