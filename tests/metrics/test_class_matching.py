import random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import corefbench
from corefbench.metrics import split_antecedents
from corefbench.metrics.class_matching import matching_with_classes


@pytest.mark.parametrize("seed", range(40))
def test_it_finds_the_weight_of_the_dense_table(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 14, 2)
    classes = tuple(rng.integers(0, 3, size) for size in shape)
    by_class = rng.integers(0, 4, (3, 3)) / 4 * (seed % 5 > 0)
    dense = by_class[classes[0]][:, classes[1]]
    listed = np.argwhere(rng.random(shape) < seed % 4 / 10).T
    dense[*listed] += rng.integers(0, 9, listed.shape[1]) / 8
    linked = np.argwhere(by_class >= 0).T
    rows, columns = matching_with_classes(
        (listed, dense[*listed]), (linked, by_class[*linked]), classes
    )
    assert len({*rows}) == len({*columns}) == len(rows)
    assert dense[rows, columns].sum() == pytest.approx(dense[linear_sum_assignment(-dense)].sum())


def meeting(rng, noise):
    """Three speakers, each "we" one of them and someone new."""
    clusters = [[] for _ in range(43)]
    for number in range(40):
        speaker, new = number % 3, 3 + number
        for kind, entities in enumerate([[speaker], [new], [new], [speaker, new]]):
            if kind != 2 or number % 4 == 0:
                wrong = rng.random() < noise
                for entity in rng.sample(range(43), len(entities)) if wrong else entities:
                    clusters[entity].append(f"{number}.{kind}")
    return clusters


@pytest.mark.parametrize("noise", [0, 0.1, 0.4])
def test_sets_are_paired_as_well_by_class_as_one_by_one(monkeypatch, noise):
    def weights():
        corefbench.score(key, response, plurals="split-antecedent")
        return [totals.pop() for _ in range(7)]

    def best(self, counter):
        pairs, scores = original(self, counter)
        totals.append(scores[2].sum())
        return pairs, scores

    key, response = meeting(random.Random(0), 0), meeting(random.Random(1), noise)
    original, totals = split_antecedents._Pairing.best, []
    monkeypatch.setattr(split_antecedents._Pairing, "best", best)
    one_by_one = weights()
    monkeypatch.setattr(split_antecedents, "_MOST_PAIRS", 0)
    assert weights() == pytest.approx(one_by_one)
    assert min(one_by_one) > 10
