"""The statistics, on simulated dialogues whose true score is known."""

import numpy as np
import pytest

from corefbench import compare
from corefbench.comparison import interval
from corefbench.comparison.bootstrap import holm
from corefbench.metrics import Counts, Scores
from corefbench.tasks.evaluation import Evaluation, Signature

pytestmark = pytest.mark.slow
SIGNATURE = Signature(task="pairs", corpus="simulated", gold="0", gold_mentions=True)


def evaluation(correct, sizes, ids=None):
    counts = Counts.of(correct, gold=sizes, predicted=sizes)
    ids = ids or [f"d{i:04}" for i in range(len(sizes))]
    return Evaluation(signature=SIGNATURE, scores=Scores({"pairs": counts}), dialogue_ids=ids)


class World:
    """Dialogues of very unequal size and difficulty, on which the true score is 0.7."""

    def __init__(self, rng, dialogues):
        self.rng = rng
        self.sizes = 1 + rng.lognormal(3, 0.7, dialogues).astype(int)
        self.ease = rng.uniform(0.55, 0.85, dialogues)

    def run(self, gain=0.0):
        luck = self.rng.uniform(-0.08, 0.08, len(self.sizes))
        chance = (self.ease + luck + gain).clip(0, 1)
        return evaluation(self.rng.binomial(self.sizes, chance), self.sizes)


def share(trials, dialogues, event):
    rng = np.random.default_rng(dialogues)
    return np.mean([event(World(rng, dialogues)) for _ in range(trials)])


def any_finding(systems):
    return any(pair.significant for pair in compare(systems, samples=999).differences)


@pytest.mark.parametrize("dialogues", [10, 25, 192])
def test_equally_good_systems_are_called_different_about_one_time_in_twenty(dialogues):
    rate = share(1000, dialogues, lambda w: any_finding({"a": w.run(), "b": w.run()}))
    assert 0.025 < rate < 0.07


def test_the_level_holds_over_all_pairs_of_six_systems():
    assert share(300, 60, lambda w: any_finding({name: w.run() for name in "abcdef"})) < 0.07


def test_lucky_seeds_do_not_make_a_better_system():
    def seeds(world):
        return [world.run(world.rng.normal(0, 0.03)) for _ in range(3)]

    assert share(400, 100, lambda w: any_finding({"a": seeds(w), "b": seeds(w)})) < 0.07


def test_a_real_gain_is_found():
    assert share(100, 192, lambda w: any_finding({"a": w.run(), "b": w.run(0.04)})) > 0.9


@pytest.mark.parametrize("dialogues", [10, 192])
def test_the_interval_holds_the_true_score_about_95_times_in_100(dialogues):
    def holds(world):
        found = interval(world.run(), samples=999)
        return found.low <= 0.7 <= found.high

    assert 0.92 < share(600, dialogues, holds) < 0.975


def test_the_interval_is_that_of_the_textbook_on_many_dialogues():
    found = interval(evaluation([1] * 500 + [0] * 500, [1] * 1000))
    assert (found.low, found.high) == pytest.approx((0.469, 0.531), abs=0.002)


@pytest.mark.parametrize("dialogues", [1, 2, 50])
def test_identical_systems_are_never_different(dialogues):
    world = World(np.random.default_rng(0), dialogues)
    runs = [world.run() for _ in range(3)]
    for systems in {"a": runs[0], "b": runs[0]}, {"a": runs, "b": runs[::-1]}:
        (pair,) = compare(systems, alpha=0.999).differences
        assert (pair.difference, pair.p_value, pair.significant) == (0, 1, False)


@pytest.mark.parametrize(("differing", "p"), [(1, 1), (3, 0.25), (5, 0.0625)])
def test_a_few_dialogues_prove_nothing_however_large_the_gap(differing, p):
    sizes = [10] * differing
    comparison = compare({"a": evaluation(sizes, sizes), "b": evaluation([0] * differing, sizes)})
    assert comparison.differences[0].p_value == p


def test_few_differing_dialogues_get_the_exact_test():
    """Of the 256 ways to swap these eight, four leave a gap of 20 or more."""
    sizes = [10] * 50
    one, other = [8] * 7 + [4] + [5] * 42, [5] * 50
    comparison = compare({"a": evaluation(one, sizes), "b": evaluation(other, sizes)})
    assert comparison.differences[0].p_value == 4 / 256


def test_one_dialogue_has_no_interval():
    assert interval(evaluation([1], [2])) is None


def test_dialogues_are_paired_by_name_not_by_position():
    correct, sizes, ids = list(range(10)), [10] * 10, list("abcdefghij")
    turned = evaluation(correct[::-1], sizes, ids[::-1])
    (pair,) = compare({"a": evaluation(correct, sizes, ids), "b": turned}).differences
    assert (pair.interval.low, pair.interval.high) == (0, 0)


def test_results_depend_on_the_seed_but_not_on_order_or_company():
    world = World(np.random.default_rng(0), 30)
    a, b, c = world.run(), [world.run(), world.run()], world.run()
    together = {s.name: s.interval for s in compare({"c": c, "b": b, "a": a}).systems}
    assert together["a"] == interval(a) != interval(a, seed=1)
    assert together["b"] == compare({"b": b[::-1]}).systems[0].interval


def test_holm_steps_down_and_never_reverses_the_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]
    assert holm([]) == []


@pytest.mark.parametrize("seeds", [1, 2, 3])
def test_more_seeds_that_agree_do_not_lose_a_clear_win(seeds):
    world = World(np.random.default_rng(0), 192)
    others = {f"other {n}": world.run() for n in range(14)}
    best = compare({"best": [world.run(0.08) for _ in range(seeds)], **others}).systems[0]
    assert (best.name, len(best.better_than)) == ("best", 14)
