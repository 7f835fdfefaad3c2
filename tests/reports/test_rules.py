"""Tables, comparisons and the report under each scoring rule, and without any gold."""

import json

import pytest

from corefbench import CorefbenchError, Summary, compare, evaluate, report
from corefbench.comparison.analysis import analyse
from corefbench.comparison.breakdown import error_counts, growth
from tests.builders import save
from tests.comparison.toy import predicted
from tests.reports.browser import PHONE, opened, texts

PLURALS = [
    "I/ann/a saw Bo/bo/b and Cy/cy/c , me/ann/a , him/bo/b , him/cy/c",
    "we/ann+bo/a+b and we/ann+cy/a+b and they/bo+cy/ and us/ann+bo/a and he/bo/b+c",
]


def conllu(path, *sentences):
    """A word is `form=Entity`, and `_` is an empty node."""
    lines = ["# newdoc id = d", "# global.Entity = eid-etype-head-other"]
    for number, sentence in enumerate(sentences):
        lines += [f"# sent_id = s{number}"]
        position = 0
        for form, _, entity in (word.partition("=") for word in sentence.split()):
            position += form != "_"
            name = f"{position}.1" if form == "_" else str(position)
            misc = f"Entity={entity}" if entity else "_"
            lines += ["\t".join([name, form, "_", "_", "_", "_", "0", "root", "1:nsubj", misc])]
        lines += [""]
    return save(path, "\n".join(lines) + "\n")


@pytest.fixture
def heads(tmp_path):
    """The response has other words for the dog, and misses a discontinuous mention."""
    rest = "it=(e1--1) slept _=(e1--1) snoring"
    key = conllu(
        tmp_path / "key.conllu",
        "the=(e1--3 old dog=e1) ran",
        rest,
        "its=(e1[1/2]--1) very own=(e1[2/2]--1) self",
        "that=(e1--1",
        "one=e1) again",
    )
    response = conllu(
        tmp_path / "mine.conllu",
        "the old dog=(e1--1) ran",
        rest,
        "its very own self",
        "that",
        "one again",
    )
    return response, key


def errors_of(evaluation):
    return error_counts(analyse(evaluation.aligned))


@pytest.mark.parametrize(
    ("rules", "errors", "recall", "words"),
    [
        ({}, {"missed": 2}, 2 / 4, "mentions matched by head; zeros matched by dependency"),
        ({"zeros": "drop"}, {"missed": 2}, 1 / 3, "zeros dropped"),
        ({"match": "exact"}, {"missed": 3, "spurious": 1, "wrong link": 1}, 1 / 4, "exact spans"),
    ],
)
def test_errors_and_links_follow_the_pairing(heads, rules, errors, recall, words):
    result = evaluate(*heads, convention="corefud", **rules)
    assert errors_of(result) == errors
    assert Summary(result, by=["mention"]).to_pandas().loc[("kind", "all"), "recall"] == recall
    assert words in compare({"mine": result}).to_markdown()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::corefbench.CorefbenchWarning")
def test_errors_add_up_to_the_scorers_counts_on_its_published_cases(scorer_cases):
    folder = scorer_cases / "corefud"
    for case in json.loads((folder / "cases.json").read_text()):
        words = [flag.removeprefix("--") for flag in case["flags"]]
        rules = dict(zip(words[::2], words[1::2], strict=True))
        result = evaluate(folder / case["response"], folder / case["key"], **rules)
        found, in_gold, _, in_response = result.scores.counts["mentions"].table.sum(axis=1)
        absent = sum(
            bool(verdict.error) and key not in analysis.aligned.predicted.scored
            for analysis in analyse(result.aligned)
            for key, verdict in analysis.verdicts.items()
        )
        assert errors_of(result)["spurious"] == in_response - found, case["name"]
        assert absent == in_gold - found, case["name"]


@pytest.mark.slow
def test_a_page_shows_mentions_as_they_come(cli, heads, tmp_path):
    response, key = heads
    cli("report", response, "--gold", key, "--convention", "corefud", "-o", tmp_path / "r.html")
    with opened(tmp_path / "r.html", PHONE) as page:
        assert "mentions matched by head" in page.inner_text("h1 + p")
        gold = ["the old dog1", "it1", "∅1", "its1", "own1", "that1", "one1"]
        assert texts(page, "[data-column=Gold] .mention") == gold
        page.locator("[data-column=mine] .mention").first.click()
        assert "It counts as the gold\u2019s “the old dog”" in page.inner_text("#explanation")
        page.keyboard.press("n")
        assert "mine does not mark “its … own”" in page.inner_text("#explanation")


@pytest.mark.parametrize("plurals", ["split-antecedent", "zhou-choi"])
def test_a_scored_plural_is_right_when_all_its_referents_are(tmp_path, plurals):
    result = evaluate(*predicted(tmp_path / "p.jsonl", {"d": PLURALS}), plurals=plurals)
    assert errors_of(result) == {"wrong referents": 3, "missed": 1}
    row = Summary(result, by=["mention"]).to_dict()["by_mention"]["kind"]["plurals"]
    assert (row["links"], row["recall"], row["precision"]) == (4, 1 / 4, 1 / 3)
    assert [*growth(result.aligned).values()][-1] == pytest.approx(result.scores.headline)


@pytest.mark.filterwarnings("ignore:.*plural")
def test_a_gold_of_plurals_alone_is_labelled(tmp_path):
    file, gold = predicted(tmp_path / "p.jsonl", {"d": ["we/a+b/a+b and us/a+b/"]})
    report(file, gold, tmp_path / "r.html", plurals="zhou-choi", singletons="keep")
    assert "<strong>1</strong> missed" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore:.*plural")
def test_a_dropped_plural_is_no_prediction(tmp_path):
    result = evaluate(*predicted(tmp_path / "p.jsonl", {"d": PLURALS}))
    assert errors_of(result) == {"spurious": 1, "missed": 1}


@pytest.mark.slow
def test_a_predicted_plural_outlines_its_own_referents_and_the_golds(tmp_path):
    file, gold = predicted(tmp_path / "p.jsonl", {"d": PLURALS})
    report(file, gold, tmp_path / "r.html", plurals="zhou-choi")
    with opened(tmp_path / "r.html") as page:
        assert "CoNLL" not in page.inner_text("main")
        page.select_option("#error", "wrong referents")
        page.focus("#next")
        page.keyboard.press("Enter")
        first_turn = ".heading + .turn [data-column={}] .together"
        assert texts(page, first_turn.format("Gold")) == ["I1", "Cy3", "me1", "him3"]
        assert texts(page, first_turn.format("p")) == ["I1", "Bo2", "me1", "him2"]


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json"])
def test_without_muc_no_table_speaks_of_conll_f1(cli, files, format):
    flags = ["--plurals", "zhou-choi", "--by", "domain", "--by", "dialogue"]
    out = cli("compare", files["good"], files["poor"], *flags, "--format", format).out
    out += cli("eval", files["good"], "--interval", *flags).out
    assert "conll" not in out.lower()
    assert "plurals scored as by Zhou and Choi" in out
    score = evaluate(files["good"], plurals="zhou-choi").scores.headline
    assert out.count(f"{100 * score:.2f}") + out.count(str(score)[:10]) >= 2


def test_scores_under_other_rules_are_not_compared(files):
    runs = {"a": evaluate(files["good"]), "b": evaluate(files["good"], plurals="split-antecedent")}
    with pytest.raises(CorefbenchError, match="signatures differ"):
        compare(runs)


def test_a_trial_and_invalid_answers_are_said_in_words(cli, tmp_path):
    cli("run", "rules", "--corpus", "sample", "--max-dialogues", "2", "-o", path := tmp_path / "p")
    *rows, last = map(json.loads, path.read_text().splitlines())
    save(path, [*rows, last | {"usage": {"invalid_answers": 1}}])
    for out in cli("eval", path).out, cli("compare", path).out, cli("report", path, "-o", "-").out:
        assert "2 dialogues of a TRIAL" in out
        assert "1 invalid answer" in out or "Invalid answers, scored as empty: 1." in out


@pytest.mark.slow
def test_a_chat_without_labels_shows_its_links(cli, tmp_path):
    chat = save(tmp_path / "chat.txt", "Ann: I saw Mia today.\nBo: Did you call her?\n")
    cli("run", "rules", "--corpus", chat, "-o", tmp_path / "p.jsonl")
    assert cli("report", tmp_path / "p.jsonl", "-o", tmp_path / "r.html").status == 0
    assert "has no labels" in cli("report", tmp_path / "p.jsonl", "--gold", chat, "-o", "-").out
    assert "corefbench run SYSTEM" in cli("report", chat, "-o", "-").err
    with opened(tmp_path / "r.html", PHONE) as page:
        assert "has no labels" in page.inner_text("main")
        assert page.locator(".error, .headline, [data-column=Gold]").count() == 0
        assert texts(page, "summary .errors") == ["2 links"]
        page.get_by_text("her2").click()
        assert page.inner_text("#explanation") == (
            "rules resolves “her” to Mia (2). It is linked to “Mia” in turn 0."
        )
        assert texts(page, ".antecedent") == ["Mia2"]


def test_made_up_referents_do_not_stand_for_entities_with_mentions(tmp_path):
    lines = ["Al/a/1 Bo/b/1 we/a+b/8+9"]
    result = evaluate(*predicted(tmp_path / "p.jsonl", {"d": lines}), plurals="zhou-choi")
    row = Summary(result, by=["mention"]).to_dict()["by_mention"]["kind"]["plurals"]
    assert (row["links"], row["recall"]) == (1, 0)


def test_results_with_and_without_mor_are_compared_on_what_all_have(tmp_path):
    files = predicted(tmp_path / "p.jsonl", {"d": ["I/a/1 me/a/1"]})
    plain, named = evaluate(*files), evaluate(*files, convention="online")
    result = compare({"a": named, "b": [named, plain]})
    assert [[*system.metrics] for system in result.systems] == [[*plain.scores.metrics]] * 2
