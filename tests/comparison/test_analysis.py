import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from corefbench import evaluate
from corefbench.comparison import breakdown
from corefbench.comparison.analysis import analyse
from corefbench.reports.charts import Axes
from corefbench.tasks.coref.links import find_links
from tests.comparison.toy import toy


def analysed(path, gold, singletons="drop"):
    return analyse(evaluate(path, gold, singletons=singletons).aligned)


def verdicts(analysis):
    tokens = analysis.aligned.tokens
    return [(tokens[start], *verdict) for (start, _), verdict in analysis.verdicts.items()]


def test_a_link_is_judged_by_the_nearest_earlier_mention_of_its_entity():
    a, b, c, d = (0, 1), (1, 2), (2, 3), (3, 4)
    links = find_links({d: 1, a: 1, b: 2, c: 1}, {c: "x", a: "x", b: "x", d: "x"})
    assert links.predicted == {b: (a, False), c: (b, False), d: (c, True)}
    assert links.gold == {c: (a, False), d: (c, True)}


def test_two_mentions_that_the_gold_lacks_are_no_right_link():
    assert not find_links({}, {(0, 1): 1, (1, 2): 1}).predicted[1, 2].right


def test_each_error_is_named(tmp_path):
    (analysis,) = analysed(*toy(tmp_path))
    assert verdicts(analysis) == [
        ("I", None, None),
        ("Bo", None, None),
        ("Cy", "missed", None),
        ("he", "wrong link", None),
        ("you", "wrongly new", "singleton"),
        ("it", "spurious", None),
        ("we", "spurious", "plural"),
        ("him", "wrongly new", "singleton"),
        ("Di", None, "singleton"),
        ("Ed", "spurious", "gold singleton"),
        ("you", "wrong link", None),
    ]


def test_kept_singletons_are_not_left_out(tmp_path):
    (analysis,) = analysed(*toy(tmp_path), "keep")
    assert verdicts(analysis)[-4:-1] == [
        ("him", "wrongly new", None),
        ("Di", None, None),
        ("Ed", "wrong link", None),
    ]


def test_links_are_split_by_person_and_by_distance(tmp_path):
    analyses = analysed(*toy(tmp_path))

    def sizes(rows):
        pairs = {label: tuple(s.counts["links"].table[1::2, 0]) for label, s in rows.items()}
        return {label: pair for label, pair in pairs.items() if any(pair)}

    assert sizes(breakdown.links_by_kind(analyses)) == {
        "first person": (0, 1),
        "second person": (2, 1),
        "third person": (2, 2),
        "other": (0, 1),
        "all": (4, 5),
    }
    assert sizes(breakdown.links_by_distance(analyses)) == {
        "same turn": (0, 1),
        "1 turn": (2, 3),
        "2 turns": (2, 1),
    }


def test_the_gold_makes_no_error(files, gold):
    analyses = analysed(files["perfect"], gold)
    assert not breakdown.error_counts(analyses)
    assert {row.headline for row in breakdown.links_by_kind(analyses).values()} == {1}


@pytest.mark.parametrize("singletons", ["drop", "keep"])
def test_errors_add_up_to_what_the_scorer_counts(files, gold, singletons):
    analyses = analysed(files["poor"], gold, singletons)
    evaluation = evaluate(files["poor"], gold, singletons=singletons)
    scores = evaluation.scores
    found, in_gold, _, predicted = scores.counts["mentions"].table.sum(axis=1)
    errors = breakdown.error_counts(analyses)
    alone = sum(v == ("wrongly new", "singleton") for a in analyses for v in a.verdicts.values())
    assert errors["spurious"] == predicted - found
    assert errors["missed"] + alone == in_gold - found
    assert [*breakdown.growth(evaluation.aligned).values()][-1] == pytest.approx(scores.conll_f1)


def test_a_point_of_the_curve_is_the_score_of_shortened_dialogues(files, gold, tmp_path):
    short = replace(gold, dialogues=[replace(d, turns=d.turns[:3]) for d in gold.dialogues])
    lines = files["poor"].read_text().splitlines(keepends=True)[1:]
    path = tmp_path / "short.jsonl"
    path.write_text("".join(line for line in lines if json.loads(line)["turn"] < 3))
    curve = breakdown.growth(evaluate(files["poor"], gold).aligned)
    assert curve[3] == pytest.approx(evaluate(path, short).scores.conll_f1)


@given(st.lists(st.tuples(st.floats(1e-3, 1e7), st.floats(0, 1)), min_size=1, max_size=4))
def test_axes_hold_every_point(points):
    axes = Axes.around(*zip(*points, strict=True))
    assert len(axes.x_ticks) <= 10
    for x, score in points:
        assert 44 <= axes.x(x) <= 404
        assert 12 <= axes.y(score) <= 222
