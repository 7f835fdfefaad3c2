"""From the linker's scores to a link, and the confidence in it."""

from collections.abc import Sequence
from math import exp, log, prod, tanh
from operator import attrgetter
from typing import NamedTuple

from corefbench.baselines.stream.features import Question
from corefbench.baselines.stream.memory import Entity

_CERTAINTY = 1e-6


class Link(NamedTuple):
    entity: Entity | None
    """None starts one. A plural has an entity too, which later plurals may join."""
    members: list[Entity]
    """Two or more if it is a plural, else none."""
    chance: float


def decide(
    question: Question, choices: Sequence[float], members: Sequence[float], new_entity_bias: float
) -> Link:
    """`choices` and `members` are the linker's two numbers for each choice."""
    biased = [choices[0] + new_entity_bias, *choices[1:]]
    choice = biased.index(max(biased))
    entity = [None, *question.candidates][choice]
    several = sigmoid(members[0]) if question.markable.may_have_members else 0.0
    if several > 0.5 and len(question.candidates) > 1:
        logits = dict(zip(question.candidates, members[1:], strict=False))
        likeliest = sorted(logits, key=logits.__getitem__, reverse=True)
        among = likeliest[: max(2, sum(logit > 0 for logit in logits.values()))]
        chance = prod(sigmoid(x if other in among else -x) for other, x in logits.items())
        return Link(entity, sorted(among, key=attrgetter("id")), several * chance)
    weights = [exp(score - max(choices)) for score in choices]
    return Link(entity, [], (1 - several) * weights[choice] / sum(weights))


def sigmoid(logit: float) -> float:
    return (1 + tanh(logit / 2)) / 2


def calibrated(chance: float, slope: float, offset: float) -> float:
    """Platt scaling.

    >>> calibrated(0.9, 1, 0), calibrated(0.9, 0.5, 0)
    (0.9, 0.75)
    """
    return round(sigmoid(slope * log_odds(chance) + offset), 3)


def log_odds(chance: float) -> float:
    return log((chance + _CERTAINTY) / (1 - chance + _CERTAINTY))
