import pickle

import numpy as np
import pytest

from corefbench import CorefbenchError, CorefbenchWarning, Scorer, score

KEY, RESPONSE = [[(0, 1), (4, 5), (7, 9)]], [[(0, 1), (4, 5)], [(7, 9)]]


def test_a_scorer_pools_dialogues_until_it_is_reset():
    scorer = Scorer(singletons="drop")
    scorer.update(KEY, RESPONSE)
    first = scorer.compute()
    scorer.update(KEY, KEY)
    assert (first.metrics["muc"].recall, scorer.compute().metrics["muc"].recall) == (0.5, 0.75)
    assert scorer.compute().counts["mentions"].precision.denominator.tolist() == [2, 3]
    scorer.reset()
    with pytest.raises(CorefbenchError, match="nothing to score yet"):
        scorer.compute()


def test_a_long_sum_keeps_its_order_and_copies_nothing_until_it_is_read(monkeypatch):
    parts = [score(KEY, RESPONSE), score(KEY, KEY)] * 2500
    with monkeypatch.context() as patch:
        for name in ("array", "concatenate", "hstack"):
            patch.delattr(np, name)
        total = sum(parts)
    assert (
        pickle.loads(pickle.dumps(total)).counts["muc"].recall.numerator.tolist() == [1, 2] * 2500
    )


@pytest.mark.parametrize(
    ("key", "response"),
    [(KEY[0], RESPONSE[0]), (KEY, RESPONSE[0]), ([[0, 1], [4, 5]], RESPONSE), (KEY[0], [])],
)
def test_one_flat_cluster_is_refused(key, response):
    with pytest.raises(CorefbenchError, match="looks like one cluster of spans"):
        score(key, response)


def test_pairs_in_lists_may_be_numbered_mentions():
    with pytest.warns(CorefbenchWarning, match="looks like one cluster of spans"):
        assert score([[0, 1], [4, 5]], [[0, 1], [4, 5]]).conll_f1 == 1
    assert score([{0, 1}, {4, 5}], [(0, 1), (4, 5)]).conll_f1 == 1


def test_mentions_with_heads():
    key, response = [[(0, 3, 2), (5, 6, 5)]], [[(1, 4, 2), (5, 6, 5)]]
    assert score(key, response, convention="corefud").conll_f1 == 1
    assert score(key, response, match="partial").metrics["mentions"].f1 == 0.5
    assert score([], [], match="head").conll_f1 == 0
    with pytest.raises(CorefbenchError, match=r"needs each mention as \(start, end, head\)"):
        score(KEY, RESPONSE, match="head")
