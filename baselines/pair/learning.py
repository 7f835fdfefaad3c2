"""Training the two networks."""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from corefbench.baselines.pair.context import ContextEncoder, Passage
from corefbench.baselines.pair.features import Candidate, candidates
from corefbench.baselines.pair.inputs import Inputs, all_pairs
from corefbench.baselines.pair.model import PairModel
from corefbench.baselines.thresholds import Curve
from corefbench.baselines.training.batches import filled_batches
from corefbench.baselines.training.progress import TrainingProgress
from corefbench.errors import CorefbenchError
from corefbench.schema import Dialogue, Utterance
from corefbench.tasks.pairs.subsets import entities_by_place

_PAIRS_READ_AT_ONCE = 20_000


class Example(NamedTuple):
    """One dialogue's mentions in a subset, and the entity of each."""

    mentions: list[Candidate]
    entities: list[int]
    turns: list[Utterance]
    context: Sequence[Tensor] = ()
    """The mentions' vectors in context, for each turn that has mentions."""

    @property
    def has_link(self) -> bool:
        return len(set(self.entities)) < len(self.entities)


class _Batch(NamedTuple):
    inputs: Inputs
    coreferent: Tensor


def examples_of(dialogues: Iterable[Dialogue]) -> list[Example]:
    examples = []
    for dialogue in dialogues:
        turns = [Utterance.of(turn, gold_mentions=True) for turn in dialogue.turns]
        mentions = [mention for turn in turns for mention in candidates(turn)]
        entities = entities_by_place(dialogue)
        if len(mentions) > 1:
            examples.append(Example(mentions, [entities[m.place] for m in mentions], turns))
    return examples


def in_context(examples: Sequence[Example], encoder: ContextEncoder, turns: int) -> list[Example]:
    """The encoder is frozen, so it reads the data once for all epochs."""
    result = []
    for group in _groups(examples, _PAIRS_READ_AT_ONCE):
        passages = [
            [
                Passage(example.turns[:end][-turns:], candidates(turn))
                for end, turn in enumerate(example.turns, 1)
                if turn.mentions
            ]
            for example in group
        ]
        vectors = iter(encoder.read([passage for own in passages for passage in own]))
        for example, own in zip(group, passages, strict=True):
            result.append(example._replace(context=[next(vectors) for _ in own]))
    return result


def fit(model: PairModel, examples: Sequence[Example], seed: int) -> list[dict[str, Any]]:
    """Train the model's network, and return each epoch's loss and time."""
    settings, network, rng = model.settings, model.network, random.Random(seed)
    variant = model.variant
    draw = _whole_dialogues if variant.whole_dialogues else _balanced_pairs
    epoch_batches = draw(model, examples, rng)
    optimizer = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=variant.weight_decay, fused=True
    )
    history = []
    progress = TrainingProgress(0.0, enabled=True)
    network.train()
    with progress.bar:
        for epoch in range(settings.epochs):
            start, batches, total = time.process_time(), epoch_batches(), 0.0
            status = f"epoch {epoch + 1} of {settings.epochs}"
            for step, batch in enumerate(batches):
                done = (epoch + (step + 0.5) / len(batches)) / settings.epochs
                if variant.warmup:
                    rate = settings.learning_rate * min(done / variant.warmup, 1 - done)
                    optimizer.param_groups[0]["lr"] = rate
                optimizer.zero_grad()
                loss = network.loss(*batch)
                loss.backward()
                optimizer.step()
                total += loss.item() / len(batches)
                progress.advance(status, done)
            if not total < torch.inf:
                raise CorefbenchError(f"the loss is not finite in {status}. Lower learning_rate.")
            history.append({"loss": total, "train_cpu_seconds": time.process_time() - start})
            progress.log(f"{status}: loss {total:.4f}", (epoch + 1) / settings.epochs)
    network.eval()
    return history


@torch.no_grad()
def curve_of(model: PairModel, examples: Sequence[Example]) -> Curve:
    """Judge all pairs. The negative ones are subsampled in training only."""
    batches = [_batch(model, group) for group in _groups(examples, model.settings.batch_size)]
    probabilities = torch.cat([model.network(batch.inputs).sigmoid() for batch in batches])
    return Curve.of(probabilities.numpy(), torch.cat([b.coreferent for b in batches]).numpy())


def _balanced_pairs(
    model: PairModel, examples: Sequence[Example], rng: random.Random
) -> Callable[[], list[_Batch]]:
    inputs, coreferent = _batch(model, examples, balance=rng)

    def epoch_batches() -> list[_Batch]:
        draws = torch.randperm(len(coreferent)).split(model.settings.batch_size)
        return [_Batch(inputs.select(draw), coreferent[draw]) for draw in draws]

    return epoch_batches


def _whole_dialogues(
    model: PairModel, examples: Sequence[Example], rng: random.Random
) -> Callable[[], list[_Batch]]:
    shuffled = rng.sample(examples, len(examples))
    batches = [_batch(model, group) for group in _groups(shuffled, model.settings.batch_size)]
    return lambda: rng.sample(batches, len(batches))


def _groups(examples: Sequence[Example], pairs: int) -> list[list[Example]]:
    return filled_batches(examples, lambda example: math.comb(len(example.mentions), 2), pairs)


def _batch(
    model: PairModel, examples: Sequence[Example], balance: random.Random | None = None
) -> _Batch:
    """With `balance`, keep only as many negative pairs as there are positive ones."""
    mentions: list[Candidate] = []
    entities: list[int] = []
    positive: list[tuple[int, int]] = []
    negative: list[tuple[int, int]] = []
    for example in examples:
        start = len(mentions)
        mentions += example.mentions
        entities += example.entities
        for one, other in all_pairs(start, len(mentions)):
            (positive if entities[one] == entities[other] else negative).append((one, other))
    if balance:
        negative = balance.sample(negative, min(len(positive), len(negative)))
    context = [vectors for example in examples for vectors in example.context]
    inputs = model.inputs(mentions, positive + negative, context)
    return _Batch(inputs, torch.arange(len(inputs.pairs)) < len(positive))
