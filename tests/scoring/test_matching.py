"""Heads, zeros and discontinuous mentions, under each rule."""

import json
import re
import warnings
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import corefbench
from corefbench import CorefbenchError, CorefbenchWarning
from corefbench.metrics.rules import CONVENTIONS
from tests.builders import save
from tests.scoring.corefud import conllu, mentions, written

KEY = conllu("(e1-x-2 _ e1) _ (e1-x-1) (e2-x-1 e2) (e2-x-1)")
HEADS_ONLY = conllu("_ (e1-x-1) _ _ (e1-x-1) (e2-x-1) _ (e2-x-1)")
ZEROS = conllu("(e1-x-1) _ ~2:nsubj~(e1-x-1) _ (e2-x-1) (e2-x-1)")
MOVED_ZERO = conllu("(e1-x-1) ~2:nsubj~(e1-x-1) _ _ (e2-x-1) (e2-x-1)")


def evaluated(folder, key, response, **rules):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CorefbenchWarning)
        paths = save(folder / "response", response), save(folder / "key", key)
        return corefbench.evaluate(*paths, keep_unlabelled=True, **rules)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("matching")


@pytest.mark.parametrize(("match", "found"), [("exact", 0.5), ("partial", 1), ("head", 1)])
def test_heads_alone_match_unless_exactly(folder, match, found):
    metrics = evaluated(folder, KEY, HEADS_ONLY, match=match).scores.metrics
    assert metrics["mentions"].recall == found
    assert (metrics["mor"].recall, metrics["mor"].precision) == (4 / 7, 1)


def test_a_signature_names_only_what_differs_from_the_defaults(folder):
    def rules(**options):
        return str(evaluated(folder, KEY, KEY, **options).signature).split("|")[5:-1]

    assert rules() == rules(convention="conll") == rules(match="exact") == ["singletons:keep"]
    assert rules(convention="corefud") == ["singletons:drop", "match:head", "zeros:dependency"]
    assert rules(convention="ua", singletons="drop") == [
        "singletons:drop",
        "plurals:split-antecedent",
    ]


def test_the_fingerprint_covers_heads_only_where_they_count(folder):
    other = KEY.replace("e1-x-2", "e1-x-3")
    for match, count in (("exact", 1), ("head", 2)):
        golds = {evaluated(folder, key, KEY, match=match).signature.gold for key in (KEY, other)}
        assert len(golds) == count


def test_a_gold_with_heads_points_to_its_convention(tmp_path, cli):
    files = save(tmp_path / "response", HEADS_ONLY), "--gold", save(tmp_path / "key", KEY)
    assert "--convention corefud" in cli("eval", *files).err
    assert cli("eval", *files, "--match", "exact").err == ""
    assert json.loads(cli("eval", *files, "--convention", "corefud", "--json").out)["conll_f1"] == 1


def test_a_head_outside_its_mention_is_told(tmp_path):
    key, response = conllu("(e1-x-3 e1) (e1-x-1)"), conllu("(e1-x-1 e1) (e1)")
    with pytest.warns(CorefbenchWarning, match="ignored 1 head in the gold"):
        corefbench.evaluate(save(tmp_path / "r", response), save(tmp_path / "k", key), match="head")


@pytest.mark.parametrize(
    ("zeros", "found", "of"), [("dependency", 4, 4), ("position", 3, 4), ("drop", 3, 3)]
)
def test_a_moved_zero(folder, zeros, found, of):
    counts = evaluated(folder, ZEROS, MOVED_ZERO, zeros=zeros).scores.counts["mentions"]
    assert counts.table[:, 0].tolist() == [found, of, found, of]


def test_zeros_need_a_rule_or_are_skipped_in_the_signature(tmp_path, cli):
    path = save(tmp_path / "key", ZEROS)
    refusal = cli("eval", path, "--gold", path)
    assert refusal.status == 1
    assert "1 zero" in refusal.err
    assert "--zeros" in refusal.err
    assert (
        "skipped:1|skipped-predicted:1"
        in cli("eval", path, "--gold", path, "--skip-unsupported").out
    )


def test_without_a_rule_for_zeros_empty_nodes_are_no_part_of_a_mention(folder):
    key, response = conllu("(e1 ~_~_ e1) (e1)"), conllu("(e1 e1) (e1)")
    assert evaluated(folder, key, response).scores.conll_f1 == 1
    assert evaluated(folder, key, response, zeros="position").scores.metrics["muc"].f1 == 0
    rows = [{"doc_key": "d", "sentences": [["w"] * 3], "clusters": [[[0, 1], [2, 2]]]}]
    assert evaluated(folder, key, rows, zeros="position").scores.conll_f1 == 1


def test_a_tie_goes_to_the_earlier_mention(folder):
    key = conllu("(e1-x-2 _ e1) (e1-x-1)")
    for early, late, linked in (("e1", "e2", 1), ("e2", "e1", 0)):
        response = conllu(f"({early}-x-2 {early})({late}-x-1 {late}) (e1-x-1)")
        assert evaluated(folder, key, response, match="head").scores.metrics["muc"].recall == linked


def test_a_corpus_scores_its_zeros_and_discontinuous_mentions(tmp_path):
    text = conllu("(e1[1/2]-x-2) _ (e1[2/2]-x-2) ~1:obj~(e1-x-1) (e2-x-2", "e2) (e2-x-1)")
    path = save(tmp_path / "corpus", text)
    with pytest.warns(CorefbenchWarning, match="1 turn joined"):
        gold = corefbench.load_gold(path)
    evaluation = corefbench.evaluate(path, gold, convention="corefud")
    assert evaluation.scores.counts["mentions"].table[:, 0].tolist() == [4, 4, 4, 4]
    assert evaluation.signature.skipped == 0


def test_a_paired_mention_stands_as_its_gold_mention_and_rows_keep_its_own_span(folder):
    aligned = evaluated(folder, KEY, HEADS_ONLY, match="partial").aligned
    (dialogue,) = aligned.by_dialogue()
    assert dialogue.predicted.scored == dialogue.gold.scored == {(0, 3), (4, 5), (5, 7), (7, 8)}
    assert dialogue.as_predicted == {(0, 3): (1, 2), (5, 7): (5, 6)}
    assert [(m.start, m.end) for m in aligned.rows[0].mentions] == [(1, 2), (4, 5), (5, 6), (7, 8)]
    with pytest.raises(CorefbenchError, match="has predicted heads"):
        _ = evaluated(folder, KEY, KEY, match="head").aligned.rows


def test_a_wrong_rule_is_refused_before_any_work():
    with pytest.raises(CorefbenchError, match="'exact', 'partial' or 'head', not 'fuzzy'"):
        corefbench.get_task("coref", match="fuzzy")


def has_links(marked):
    return max(Counter(m.entity for m in marked).values(), default=0) > 1


@given(mentions(), st.sampled_from([*CONVENTIONS]), st.sampled_from([None, "partial", "head"]))
def test_gold_against_itself_is_perfect(folder, marked, convention, match):
    assume(has_links(marked))
    text, zeros = written(marked), CONVENTIONS[convention].zeros or "position"
    scores = evaluated(folder, text, text, convention=convention, match=match, zeros=zeros).scores
    assert [score.f1 for score in scores.metrics.values()] == pytest.approx([1] * 8)


@pytest.mark.slow
@given(st.lists(mentions(), min_size=4, max_size=4), st.sampled_from(["partial", "head"]))
def test_order_and_names_never_matter(folder, sides, match):
    assume(has_links(sides[0]))
    results = []
    for step, prefix in ((1, "e"), (-1, "other")):
        key, response = (
            "".join(
                [written(m[::step], n, prefix) for m, n in zip(side, "ab", strict=True)][::step]
            )
            for side in (sides[:2], sides[2:])
        )
        results.append(evaluated(folder, key, response, convention="corefud", match=match))
    assert results[0].signature == results[1].signature
    for name, score in results[0].scores.metrics.items():
        assert vars(score) == pytest.approx(vars(results[1].scores.metrics[name]))


def best(key, response, weight):
    table = np.array([[weight(k, r) for r in response] for k in key]).reshape(len(key), -1)
    return table[linear_sum_assignment(table, maximize=True)].sum()


@given(mentions(), mentions(), st.sampled_from(["exact", "partial", "head"]))
def test_pairs_and_mor_follow_their_definitions(folder, key, response, match):
    assume(key)
    evaluation = evaluated(folder, written(key), written(response), match=match, zeros="position")
    shared = best(key, response, lambda k, r: len(k.nodes & r.nodes))
    sizes = [sum(len(m.nodes) for m in side) for side in (key, response)]
    assert evaluation.scores.counts["mor"].table[:, 0].tolist() == [
        shared,
        sizes[0],
        shared,
        sizes[1],
    ]

    def weight(k, r):
        allowed = {
            "exact": k.nodes == r.nodes,
            "partial": k.head in r.nodes and r.nodes <= k.nodes,
            "head": k.head == r.head,
        }[match]
        return allowed * (100 if k.nodes == r.nodes else len(k.nodes & r.nodes) / len(k.nodes))

    aligned = evaluation.aligned
    found = [[], []]
    for side, extents in zip(found, (aligned.gold.extents, aligned.predicted.extents), strict=True):
        numbers = sorted([*range(1024, 8 * 1024, 1024), *extents.grid.empty])
        for row in range(len(extents.heads)):
            runs = extents.parts[extents.parts[:, 0] == row, 1:]
            side.append({i for i, n in enumerate(numbers) if any(a <= n <= b for a, b in runs)})
    by_nodes = [{m.nodes: m for m in side} for side in (key, response)]
    total = sum(
        weight(by_nodes[0][frozenset(found[0][partner])], by_nodes[1][frozenset(nodes)])
        for nodes, partner in zip(found[1], aligned.spans[1], strict=True)
        if partner < len(key)
    )
    assert total == pytest.approx(best(key, response, weight))
    (dialogue,) = aligned.by_dialogue()
    both = dialogue.gold.scored & dialogue.predicted.scored
    assert (len(dialogue.gold.scored), len(dialogue.predicted.scored)) == (len(key), len(response))
    assert len(both) == evaluation.scores.counts["mentions"].recall.numerator.sum()


def test_gum_scores_with_nothing_skipped(real_extra):
    path = real_extra("gum-corefud")
    evaluation = corefbench.evaluate(path, path, zeros="dependency", plurals="split-antecedent")
    assert evaluation.scores.conll_f1 == pytest.approx(1)
    cells = [
        row for file in path.iterdir() for row in re.findall(r"Entity=[^|\n]*", file.read_text())
    ]
    assert evaluation.scores.counts["mentions"].recall.denominator.sum() == "".join(cells).count(
        "("
    )
