"""`benchmark --suite`, and the link score that its table has beside the headline."""

import json

import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, Summary, benchmark, compare, load_gold, run
from corefbench.loaders.registry import BUILT_IN, SUITES


class AnyLanguage:
    def reset(self):
        pass

    def step(self, turn):
        return [{"start": 0, "end": 1, "entity": str(turn.speakers)}]


@pytest.fixture(autouse=True)
def _toy_suites(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    sample = BUILT_IN["sample"]
    monkeypatch.setitem(
        BUILT_IN, "kept", replace(sample, name="kept", rules={"convention": "conll"})
    )
    monkeypatch.setitem(BUILT_IN, "french", replace(sample, name="french", language="fr"))
    monkeypatch.setitem(SUITES, "english", ("sample", "kept", "mmc"))
    monkeypatch.setitem(SUITES, "all", ("sample", "kept", "french"))


def test_each_corpus_of_a_suite_has_its_own_rules_and_an_absent_one_is_named(cli):
    result = cli("benchmark", "rules", "--suite", "english", "-o", "runs", "--json")
    table = json.loads(result.out)
    assert ["singletons:keep" in c["signature"] for c in table["corpora"]] == [False, True]
    assert table["left_out"] == ["mmc"]
    assert "leave out mmc" in result.err


def test_an_english_only_system_is_not_run_on_another_language(tmp_path):
    alone = benchmark(["rules"], suite="all", output="runs")
    assert ([c.title for c in alone.corpora], alone.left_out) == (
        ["sample", "kept"],
        ["french (not English)"],
    )
    both = benchmark({"rules": "rules", "any": AnyLanguage()}, suite="all", output="runs")
    first, rules = both.systems
    assert (first.name, [*rules.corpora], rules.mean) == ("any", ["sample", "kept"], None)
    assert both.table().rows[1][3:5] == ("English only", "English only")
    assert len(both.to_pandas()) == 6
    assert not (tmp_path / "runs/rules/french-test.jsonl").exists()
    with pytest.raises(CorefbenchError, match="french is not in English"):
        run("rules", load_gold("french"))
    with pytest.raises(CorefbenchError, match="rules knows only English"):
        benchmark(["rules"], ["french"], output="runs")


@pytest.mark.parametrize("arguments", [{"suite": "big"}, {"suite": "all", "corpora": ["sample"]}])
def test_a_suite_is_a_known_name_and_takes_no_corpus(arguments):
    with pytest.raises(CorefbenchError, match="english or all"):
        benchmark(["rules"], output="runs", **arguments)


def test_links_without_i_and_you_are_those_of_the_other_two_kinds():
    evaluation = run("rules", load_gold("sample")).evaluation
    kinds = Summary(evaluation, by=["mention"]).to_dict()["by_mention"]["kind"]
    others = [kinds["third person"], kinds["other"]]
    right = [kind["recall"] * kind["links"] for kind in others]
    predicted = sum(n / kind["precision"] for n, kind in zip(right, others, strict=True))
    expected = 2 * sum(right) / (predicted + sum(kind["links"] for kind in others))
    comparison = compare({"rules": evaluation})
    assert comparison.systems[0].links_without_i_you == pytest.approx(expected)
    assert expected != pytest.approx(kinds["all"]["f1"])
    for table in comparison, benchmark(["rules"], ["sample"], output="runs"):
        assert "| Links without I/you |" in table.to_markdown()
        assert f"| {100 * expected:.2f} |" in table.to_markdown()


def test_means_are_tested_in_pairs():
    systems = {"any": AnyLanguage(), "rules": "rules", "twin": "rules"}
    rows = benchmark(systems, ["sample", "kept"], output="runs").systems
    assert {row.name: row.better_than for row in rows} == {
        "rules": ["any"],
        "twin": ["any"],
        "any": [],
    }


def test_another_language_has_no_such_score():
    (row,) = benchmark({"any": AnyLanguage()}, suite="all", output="runs").systems
    english = [row.corpora[name].links_without_i_you for name in ("sample", "kept")]
    assert row.corpora["french"].links_without_i_you is None
    assert row.mean.links_without_i_you == pytest.approx(sum(english) / 2)
