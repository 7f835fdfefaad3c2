import csv
import json
import shutil
import sys
from pathlib import Path
from statistics import fmean

import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, benchmark, compare, load_gold
from corefbench.systems.loading import find_system
from tests.builders import TOY, NoisyOracle, dialogue, gold_of, save, save_turns

SOURCE = """
import os
from collections import Counter

class Mine:
    def __init__(self, entity="", api_key=""):
        self.entity, self.usage = entity, Counter()
    def reset(self): pass
    def step(self, turn):
        if os.environ.get("FAIL_AT") in ("any", turn.text):
            raise ConnectionError("down")
        self.usage["requests"] += 1
        return [{"start": 0, "end": 1, "entity": self.entity or str(turn.speakers)}]
"""
BOTH = ["benchmark", "rules", "m=own.py:Mine", "--corpus", "sample", "--corpus", "toy", "-o", "out"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    save(tmp_path / "own.py", SOURCE)
    save_turns(tmp_path / "toy", *TOY.dialogues)


def files():
    """Their rows, whose times differ from run to run."""
    return {str(p): p.read_bytes().partition(b"\n")[2] for p in Path("out").glob("*/*")}


def test_the_table_agrees_with_compare_and_a_second_call_keeps_the_answers(cli, monkeypatch):
    first = cli(*BOTH, "--json")
    systems = {system["name"]: system for system in json.loads(first.out)["systems"]}
    for result in compare(sorted(Path("out").glob("*/sample-test.jsonl"))).systems:
        figures = systems[result.name]["corpora"]["sample"]
        assert figures["score"] == pytest.approx(result.score, abs=1e-12)
        assert figures["interval"] == pytest.approx(vars(result.interval))
    mine = systems["m"]
    assert mine["mean"]["score"] == fmean(c["score"] for c in mine["corpora"].values())
    assert mine["mean"]["usage"] == {"requests": 54 + 6}

    before = files()
    monkeypatch.setattr("corefbench.baselines.rules.RuleResolver.__init__", None)  # It is known.
    assert cli(*BOTH, "--json") == first
    assert "Mean of 2" in cli(*BOTH).out
    assert "| Requests |" in cli(*BOTH, "--format", "markdown").out
    assert r"Requests \\" in cli(*BOTH, "--format", "latex").out
    records = [*csv.DictReader(cli(*BOTH, "--format", "csv").out.splitlines())]
    means = {r["system"]: float(r["conll_f1"]) for r in records if r["corpus"].startswith("mean")}
    assert means == {name: system["mean"]["score"] for name, system in systems.items()}
    assert files() == before
    assert "cannot load rules" in cli(*BOTH, "--overwrite").err


def test_a_stopped_benchmark_goes_on(cli, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "Oh no !")
    stopped = cli(*BOTH)
    assert (stopped.status, stopped.out, "--resume" in stopped.err) == (1, "", False)
    assert "That was m on toy" in stopped.err
    assert files()["out/m/toy.jsonl"].count(b"\n") == 3
    monkeypatch.delenv("FAIL_AT")
    assert "shared" in cli(*BOTH, "--concurrency", "2").out
    assert files()["out/m/toy.jsonl"].count(b"\n") == 6


def test_old_files_never_pass_for_another_run(cli):
    cli(*BOTH)
    assert "its option entity is unset, not 'x'" in cli(*BOTH, "--option", "entity=x").err
    assert "sample (first-1)" in cli(*BOTH, "--max-dialogues", "1").out
    save_turns(Path("toy"), TOY.dialogues[0])
    assert "made on other turns" in cli(*BOTH).err


def test_other_scoring_rules_reuse_a_file_unless_they_change_what_is_shown(cli):
    cli(*BOTH)
    before = files()
    assert "plurals:zhou-choi" in cli(*BOTH, "--plurals", "zhou-choi").out
    assert files() == before
    cli(*BOTH, "--gold-mentions")
    assert cli(*BOTH, "--gold-mentions", "--plurals", "zhou-choi").status == 0
    assert {"out/m/toy-gold-mentions.jsonl", "out/m/toy-gold-mentions-plurals.jsonl"} <= {*files()}


@pytest.mark.parametrize("size", [1, 17 * 2**20])
@pytest.mark.parametrize("named", ["folder", "folder/weights"])
def test_what_an_option_names_is_part_of_the_system(named, size):
    Path("folder").mkdir()
    save(Path("folder/weights"), b"1" * size)
    codes = [find_system("rules", {"x": named}).code for _ in range(2)]
    save(Path("folder/weights"), b"1" * (size - 1) + b"2")
    assert codes[0] == codes[1] != find_system("rules", {"x": named}).code


def test_an_overwrite_that_was_stopped_leaves_no_old_answers_in_the_table(cli, monkeypatch):
    cli(*BOTH)
    before = files()
    monkeypatch.setenv("FAIL_AT", "any")
    assert "*.old" in cli(*BOTH, "--overwrite").err
    assert files()["out/m/toy.jsonl.old"] == before["out/m/toy.jsonl"]
    monkeypatch.delenv("FAIL_AT")
    assert cli(*BOTH).status == 0
    assert files().keys() == before.keys()
    assert not {*files().values()} & {*before.values()}


@pytest.mark.parametrize("module", ["neighbour.py", "neighbours/inner.py", "package/__init__.py"])
def test_systems_in_two_folders_each_import_their_own_neighbours(module):
    name = module.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for version in "12":
        Path(version, module).parent.mkdir(parents=True)
        save(Path(version, module), f"COST = {version}")
        source = f"from {name} import COST" + SOURCE.replace("+= 1", "+= COST")
        save(Path(version, "system.py"), source)
    result = benchmark({"a": "1/system.py:Mine", "b": "2/system.py:Mine"}, [TOY], output="out")
    assert {s.name: s.mean.usage["requests"] for s in result.systems} == {"a": 6, "b": 12}


def test_options_go_to_the_systems_that_take_them():
    options = {"b.entity": "2", "entity": "1", "api_key": "hunter2"}
    systems = ["rules", "a=own.py:Mine", "b=own.py:Mine"]
    result = benchmark(systems, [TOY], output="out", options=options)
    assert {system.name: system.options for system in result.systems} == {
        "rules": {},
        "a": {"entity": "1", "api_key": "***"},
        "b": {"entity": "2", "api_key": "***"},
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ruls"], "unknown system 'ruls'"),
        (["own.py:Yours"], "defines no 'Yours'"),
        (["rules"], "two systems would be kept as 'rules'"),
        (["--corpus", "sample"], "two corpora are both"),
        (["--corpus", "gum"], "gum/test lacks"),
        (["--option", "colour=red"], "no system is known to take the option 'colour'"),
        (["--option", "x.entity=1"], "not one of rules, m"),
        (["--option", "m.colour=1"], "has no option 'colour'"),
        (["--domain", "mars"], "none of the corpora has the domain 'mars'"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(cli, arguments, message):
    assert message in cli(*BOTH, *arguments).err
    assert not Path("out").exists()


def test_the_interval_of_a_mean_knows_which_corpora_share_their_dialogues():
    turns = [("A", "a b", [(0, 1, "x"), (1, 2, "y")])] * 4
    one = gold_of(*(dialogue(f"d{n}", *turns) for n in range(40)))
    other = gold_of(*(dialogue(f"e{n}", *turns) for n in range(40)))

    class Alike:
        def for_corpus(self, corpus, scheme):
            return NoisyOracle(one, 0.3, seed=0)

    def ratio(second, output):
        system = benchmark([Alike()], [one, replace(second, corpus="b")], output=output).systems[0]
        mean, single = system.mean.interval, system.corpora["toy"].interval
        return (mean.high - mean.low) / (single.high - single.low)

    assert ratio(one, "same") == pytest.approx(1)
    assert ratio(other, "apart") == pytest.approx(0.5**0.5, abs=0.05)


def test_a_default_corpus_that_is_not_whole_says_so(cli, monkeypatch, real_data):
    Path("data/mudoco").mkdir(parents=True)
    shutil.copy(real_data("mudoco") / "mudoco_news.json", "data/mudoco")
    Path("data/gum").symlink_to(real_data("gum"))
    monkeypatch.setenv("COREFBENCH_DATA", "data")
    result = cli("benchmark", "rules", "own.py:Mine", "-o", "out")
    assert result.err.count("the table and its mean leave out") == 2
    assert "mudoco (news)" in result.out, result.err
    assert "Mean of 2" in result.out
    assert "Left out: friends; mudoco's domains calling, messaging, music," in result.out
    assert "lacks 5 source files" in cli("benchmark", "rules", "--corpus", "mudoco", "-o", "o").err


def test_a_corpus_needs_labels():
    gold = load_gold("sample")
    blank = [replace(d, turns=[replace(t, mentions=[]) for t in d.turns]) for d in gold.dialogues]
    with pytest.raises(CorefbenchError, match="has no labels"):
        benchmark(["rules"], [replace(gold, dialogues=blank)], output="out")
