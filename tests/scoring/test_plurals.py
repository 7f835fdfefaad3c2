"""Plural mentions, from a system's answer to each way of scoring them."""

import json
import sys
import warnings
from itertools import combinations

import msgspec
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import corefbench
from corefbench import CorefbenchError, CorefbenchWarning, PredictedMention, score
from corefbench.formats import predictions_of
from corefbench.systems.answers import checked_answer
from tests.builders import TOY, dialogue, gold_of, marked, perfect_rows, save, save_turns
from tests.scoring.corefud import conllu

RULES = ["split-antecedent", "zhou-choi"]
GOLD = marked("Ann: I=a like you=b", "Bo: we=a+b do , I=b and you=a", "Ann: us=a+b")

labellings = st.dictionaries(
    st.integers(0, 9), st.sets(st.sampled_from("abcd"), min_size=1, max_size=3)
)


def as_dialogue(labels, names=sorted):
    return dialogue("d", ("Ann", ["w"] * 10, [(i, i + 1, *names(e)) for i, e in labels.items()]))


def evaluated(gold, predicted, **rules):
    rows = json.loads(msgspec.json.encode(predicted.turns))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CorefbenchWarning)
        return corefbench.evaluate(predictions_of(rows), gold_of(gold), **rules)


def test_an_answer_may_name_several_entities():
    answer = [
        {"start": 0, "end": 1, "entities": np.array([1, 2, 2])},
        {"start": 1, "end": 2, "entities": ["a"], "entity": None},
        PredictedMention(2, 3, entities=("a", "b")),
    ]
    assert [m.referents for m in checked_answer(answer, 3)] == [(1, 2), ("a",), ("a", "b")]


@pytest.mark.parametrize("entities", [[], "ab", [1.5, 2], [None], 3, {"a": 1}])
def test_entities_must_be_a_list_of_entities(entities):
    with pytest.raises(CorefbenchError, match="a list of those as `entities`"):
        checked_answer([{"start": 0, "end": 1, "entities": entities}], 1)


def test_by_default_plurals_are_left_out_with_a_word(tmp_path):
    path = save_turns(tmp_path / "predictions", *TOY.dialogues)
    with pytest.warns(CorefbenchWarning, match="1 plural mention, left out.*split-antecedent"):
        evaluation = corefbench.evaluate(path, TOY)
    assert (
        evaluation.scores.conll_f1
        == corefbench.evaluate(path, TOY, plurals="drop").scores.conll_f1
        == 1
    )
    assert [m.entities for row in evaluation.aligned.rows for m in row.mentions if m.is_plural] == [
        (0, 1)
    ]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"start": 0, "end": 1, "entities": ["x", "y"]}, "1 plural mention on the span of another"),
        ({"start": 1, "end": 2, "entity": "x", "entities": ["x", "y"]}, "both `entity` and"),
    ],
)
def test_a_doubtful_plural_is_told(tmp_path, extra, message):
    rows = perfect_rows()
    rows[0]["mentions"].append(extra)
    with pytest.warns(CorefbenchWarning, match=message):
        assert corefbench.evaluate(save(tmp_path / "rows", rows), TOY).scores.conll_f1 == 1


def test_a_set_that_is_half_right_counts_as_its_score():
    predicted = marked("Ann: I=a like=c you=b", "Bo: we=a+c do , I=b and you=a", "Ann: us=a+c")
    counts = evaluated(GOLD, predicted, plurals="split-antecedent").scores.counts
    # The sets hold {I, you} of the key's four mentions, and of the response's three.
    assert counts["b_cubed"].table[:, 0] == pytest.approx(
        [4 + (2 + 1 / 2) ** 2 / 3, 7, 4 + (2 + 2 / 3) ** 2 / 3, 8]
    )
    assert counts["mentions"].table[:, 0].tolist() == [6, 6, 6, 7]


def test_split_antecedents_of_corefud_count_only_on_request(tmp_path):
    text = conllu("(e1) (e2) (e3)|SplitAnte=e1<e3,e2<e3 (e3)")
    key, response = save(tmp_path / "k", text), save(tmp_path / "r", conllu("(e1) (e2) (e3) (e3)"))
    assert corefbench.evaluate(response, key).scores.conll_f1 == 1
    assert corefbench.evaluate(response, key, convention="ua").scores.metrics["muc"].recall == 0.5


def test_zhou_choi_has_a_headline_but_no_conll_f1():
    evaluation = evaluated(GOLD, GOLD, plurals="zhou-choi")
    assert (evaluation.headline_name, evaluation.to_dict()["mean_f1"]) == ("mean_f1", 1)
    assert [*evaluation.to_pandas().index] == ["b_cubed", "ceaf_e", "blanc", "mentions", "mean"]
    assert evaluation.scores.weighted_headline(np.array([[1.0], [2.0]])).tolist() == [1, 1]
    with pytest.raises(CorefbenchError, match="no CoNLL F1"):
        _ = evaluation.scores.conll_f1


def clusters(labels):
    return [{m for m in labels if e in labels[m]} for e in sorted(set().union(*labels.values()))]


def zhou_choi(key, response):
    """Each metric's recall, as numerator and denominator."""

    def union(side, mention):
        return set().union(*(cluster for cluster in side if mention in cluster))

    def links(side):
        return {pair for cluster in side for pair in combinations(sorted(cluster), 2)}

    def non_links(side):
        return set(combinations(sorted(set().union(*side)), 2)) - links(side)

    gold = set().union(*key)
    dice = [[2 * len(k & r) / (len(k) + len(r)) for r in response] for k in key]
    dice = np.array(dice).reshape(len(key), len(response))
    return {
        "b_cubed": [
            sum(len(union(key, m) & union(response, m)) / len(union(key, m)) for m in gold),
            len(gold),
        ],
        "ceaf_e": [dice[linear_sum_assignment(dice, maximize=True)].sum(), len(key)],
        "blanc_links": [len(links(key) & links(response)), len(links(key))],
        "blanc_non_links": [len(non_links(key) & non_links(response)), len(non_links(key))],
    }


@given(labellings, labellings, st.sampled_from(["keep", "drop"]))
def test_zhou_choi_follows_its_definition(key, response, singletons):
    key, response = clusters(key), clusters(response)
    counts = score(key, response, plurals="zhou-choi", singletons=singletons).counts
    key, response = ([c for c in s if len(c) > (singletons == "drop")] for s in (key, response))
    for name, recall in zhou_choi(key, response).items():
        assert counts[name].table[:, 0] == pytest.approx(recall + zhou_choi(response, key)[name])


@given(labellings, st.sampled_from(RULES), st.sampled_from(["keep", "drop"]))
def test_gold_against_itself_is_perfect(labels, plurals, singletons):
    gold = as_dialogue(labels | {8: {"a"}, 9: {"a"}})
    scores = evaluated(gold, gold, plurals=plurals, singletons=singletons).scores
    assert [s.f1 for s in scores.metrics.values()] == pytest.approx([1] * len(scores.metrics))


@pytest.mark.slow
@given(labellings, labellings, st.sampled_from(["drop", *RULES]))
def test_order_names_and_the_way_in_never_matter(key, response, plurals):
    assume(any(len(entities) == 1 for entities in key.values()))
    rules = {"plurals": plurals, "singletons": "keep"}
    first = evaluated(as_dialogue(key), as_dialogue(response), **rules)
    key_2, response_2 = (
        as_dialogue(dict(reversed(side.items())), lambda e: sorted(map(str.upper, e))[::-1])
        for side in (key, response)
    )
    second = evaluated(key_2, response_2, **rules)
    stored = corefbench.evaluate(predictions_of(first.aligned.rows), first.gold, **rules)
    assert first.signature == second.signature
    for other in (
        second.scores,
        stored.scores,
        score(clusters(key), clusters(response), **rules),
        score(clusters(key)[::-1], clusters(response)[::-1], **rules),
    ):
        for name, counts in first.scores.counts.items():
            assert other.counts[name].table == pytest.approx(counts.table), name


def test_the_aligned_dialogue_shows_both_sides_plurals():
    for plurals in ("drop", *RULES):
        (aligned,) = evaluated(GOLD, GOLD, plurals=plurals).aligned.by_dialogue()
        for side in (aligned.gold, aligned.predicted):
            assert side.plurals == {(3, 4): [0, 1], (9, 10): [0, 1]}
            assert ((3, 4) in side.scored) == (plurals != "drop")


def test_plurals_are_given_where_they_are_scored():
    def given_spans(**rules):
        questions = corefbench.get_task("coref", **rules).questions(GOLD, gold_mentions=True)
        return sum(len(question.shown.mentions) for question in questions)

    assert (given_spans(), given_spans(convention="ua")) == (4, 6)


PROGRAM = """
import json, sys
for line in sys.stdin:
    tokens = json.loads(line).get("tokens", [])
    known = {"I": ["a"], "you": ["b"], "we": ["a", "b"]}
    found = [{"start": i, "end": i + 1, "entities": known.get(t)} for i, t in enumerate(tokens)]
    found = [mention for mention in found if mention["entities"]]
    print(json.dumps({"mentions": found}), flush=True)
"""


@pytest.mark.slow
def test_an_outside_program_gives_plurals(tmp_path, cli):
    corpus = save_turns(tmp_path / "corpus", marked("Ann: I=a and you=b", "Ann: we=a+b"))
    command = f"{sys.executable} {save(tmp_path / 'program.py', PROGRAM)}"
    result = cli("run", "--command", command, "--corpus", corpus, "--convention", "ua", "--json")
    assert json.loads(result.out)["conll_f1"] == 1


def test_run_and_benchmark_take_the_rules_as_evaluate_does(tmp_path):
    rules = {"plurals": "zhou-choi", "singletons": "keep"}
    result = corefbench.run("rules", TOY, tmp_path / "p.jsonl", **rules).evaluation
    assert result.signature == corefbench.evaluate(tmp_path / "p.jsonl", TOY, **rules).signature
    table = corefbench.benchmark(["rules"], [TOY], output=tmp_path / "runs", **rules)
    assert str(result.signature) in json.dumps(table.to_dict())


def test_no_keyword_of_run_is_ignored():
    with pytest.raises(CorefbenchError, match="`plurals` cannot go with `task`"):
        corefbench.run("rules", TOY, task=corefbench.get_task("coref"), plurals="zhou-choi")
    with pytest.raises(CorefbenchError, match="no task has the option `plural`"):
        corefbench.run("rules", TOY, plural="zhou-choi")
    with pytest.raises(CorefbenchError, match="`turns` cannot change a loaded gold"):
        corefbench.run("rules", TOY, turns="speaker")
