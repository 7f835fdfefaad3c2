"""The metrics against their plain definitions."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.optimize import linear_sum_assignment

from corefbench import CorefbenchError, CorefbenchWarning, score
from corefbench.metrics.assignment import best_matching
from corefbench.metrics.overlap import Partition
from corefbench.metrics.registry import score_partitions
from corefbench.metrics.ties import ordered_matching

clusterings = st.dictionaries(st.integers(0, 11), st.integers(0, 4)).map(
    lambda entity_of: [
        {m for m, e in entity_of.items() if e == entity} for entity in set(entity_of.values())
    ]
)


def muc(key, response):
    def parts(entity):
        return sum(bool(entity & r) for r in response) + len(entity.difference(*response))

    return sum(len(k) - parts(k) for k in key), sum(len(k) - 1 for k in key)


def b_cubed(key, response):
    credit = sum(len(k & r) / len(k) for k in key for m in k for r in response if m in r)
    return credit, sum(map(len, key))


def aligned(key, response, similarity):
    few, many = sorted([key, response], key=len)
    return max(sum(map(similarity, few, chosen)) for chosen in permutations(many, len(few)))


def ceaf_m(key, response):
    return aligned(key, response, lambda a, b: len(a & b)), sum(map(len, key))


def ceaf_e(key, response):
    return aligned(key, response, lambda a, b: 2 * len(a & b) / (len(a) + len(b))), len(key)


def links_of(entity):
    return set(combinations(sorted(entity), 2))


def lea(key, response):
    def links(entity):
        return links_of(entity) or {(*entity, *entity)}

    found = set().union(*map(links, response))
    return sum(len(k) * len(links(k) & found) / len(links(k)) for k in key), sum(map(len, key))


def mentions(key, response):
    return len(set().union(*key) & set().union(*response)), sum(map(len, key))


def blanc_links(key, response):
    gold, found = (set().union(*map(links_of, side)) for side in (key, response))
    return len(gold & found), len(gold)


def blanc_non_links(key, response):
    gold, found = (
        links_of(set().union(*side)).difference(*map(links_of, side)) for side in (key, response)
    )
    return len(gold & found), len(gold)


DEFINITIONS = [muc, b_cubed, ceaf_m, ceaf_e, lea, mentions, blanc_links, blanc_non_links]


def tables(scores):
    return np.array([scores.counts[metric.__name__].table for metric in DEFINITIONS])


@given(clusterings, clusterings)
def test_counts_equal_the_definitions(key, response):
    expected = [[*metric(key, response), *metric(response, key)] for metric in DEFINITIONS]
    assert tables(score(key, response))[:, :, 0] == pytest.approx(np.array(expected))


@given(clusterings, clusterings)
def test_dropping_singletons_drops_them_on_both_sides(key, response):
    kept = [[entity for entity in side if len(entity) > 1] for side in (key, response)]
    assert tables(score(key, response, singletons="drop")) == pytest.approx(tables(score(*kept)))


@given(clusterings, clusterings, st.randoms(use_true_random=False))
def test_names_and_order_do_not_matter(key, response, rng):
    def shuffled(side):
        entities = [rng.sample([f"m{m}" for m in sorted(e)], len(e)) for e in side]
        return rng.sample(entities, len(entities))

    assert tables(score(shuffled(key), shuffled(response))) == pytest.approx(
        tables(score(key, response))
    )


@given(st.lists(st.tuples(clusterings, clusterings), min_size=1, max_size=4))
def test_shards_add_up_to_the_whole(dialogues):
    def partition(side):
        rows = [
            (d, 100 * d + mention, 100 * d + entity)
            for d, pair in enumerate(dialogues)
            for entity, cluster in enumerate(pair[side])
            for mention in cluster
        ]
        return Partition(*np.array(rows, dtype=np.int64).reshape(-1, 3).T)

    whole = score_partitions(partition(0), partition(1), len(dialogues))
    added = sum(score(*pair) for pair in dialogues)
    assert tables(added) == pytest.approx(tables(whole))
    assert added.conll_f1 == pytest.approx(whole.conll_f1)


def test_counts_are_pooled_not_averaged():
    scores = score([[1, 2, 3, 4]], [[1, 2, 3, 4]]) + score([[1, 2]], [])
    assert scores.metrics["muc"].recall == 3 / 4
    assert scores.select([1]).conll_f1 == 0
    resampled = scores.weighted_headline(np.array([[1.0, 1.0], [2.0, 0.0]]))
    assert resampled == pytest.approx([scores.conll_f1, 1])


@pytest.mark.parametrize(("size", "cells"), [(6, 20), (40, 90), (700, 900), (700, 4000)])
@pytest.mark.parametrize("tied", [False, True])
def test_matching_is_optimal_in_small_and_large_components(size, cells, tied):
    rng = np.random.default_rng(size)
    for _ in range(3):
        rows, columns = np.divmod(rng.choice(size * (size + 5), cells, replace=False), size + 5)
        weights = rng.integers(2, 4, cells) / 7 if tied else rng.uniform(0.5, 1, cells)
        table = np.zeros((size, size + 5))
        table[rows, columns] = weights
        chosen = best_matching(rows, columns, weights)
        assert len(set(rows[chosen])) == len(set(columns[chosen])) == chosen.sum()
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert weights[chosen].sum() == pytest.approx(best, abs=1e-9)


def test_ties_fall_as_in_a_dense_table_for_each_dialogue():
    rng = np.random.default_rng(0)
    shapes = rng.integers(1, 9, (200, 2))
    tables = [rng.integers(1, 4, shape) / 3 * (rng.random(shape) < 0.3) for shape in shapes]
    expected = [np.zeros(shape) for shape in shapes]
    for table, marks in zip(tables, expected, strict=True):
        marks[linear_sum_assignment(-table)] = 1
    whole = block_diag(*tables)
    cells = np.nonzero(whole)
    dialogues = (np.repeat(np.arange(len(shapes)), sizes) for sizes in shapes.T)
    chosen = ordered_matching(*cells, whole[cells], *dialogues)
    assert (chosen == block_diag(*expected)[cells]).all()
    assert (chosen != best_matching(*cells, whole[cells])).any()


def test_mentions_may_be_lists_or_arrays():
    assert score([[[0, 1], [4, 6]]], np.array([[[0, 1], [4, 6]]])).conll_f1 == 1


def test_a_mention_in_two_clusters_is_plural_whatever_their_order():
    key, response = [["a", "b"], ["c", "d"]], [["a", "b"], ["b", "c", "d"]]
    for clusters in (response, response[::-1]):
        with pytest.warns(CorefbenchWarning, match="1 mention in several clusters, the first 'b'"):
            assert score(key, clusters).conll_f1 == score(key, [["a"], ["c", "d"]]).conll_f1


def test_a_mention_repeated_in_its_cluster_counts_once():
    with pytest.warns(CorefbenchWarning, match="1 repeated mention, the first 'b'"):
        assert score([["a", "b"]], [["a", "b", "b"]]).conll_f1 == 1


@pytest.mark.parametrize(
    "key", [[1, 2], ["ab"], [[[[0, 1], [2, 3]]]], [[[(0, 1), (2, 3)]]], {(0, 1): "a"}]
)
def test_clusters_of_the_wrong_depth_are_refused(key):
    with pytest.raises(CorefbenchError, match="each a list of mentions"):
        score(key, [])
