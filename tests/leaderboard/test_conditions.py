"""A run's conditions reach every table, whatever becomes of its file on the way."""

import json

import pytest

from corefbench.leaderboard import build_leaderboard
from tests.leaderboard.folders import METADATA, edit, table

OFFLINE = """
class Offline:
    def resolve_dialogue(self, turns):
        return [[{"start": 0, "end": 1, "entity": 1}] for turn in turns]
"""
FORMATS = pytest.mark.parametrize("format", ["conll", "conllu", "jsonlines", "turns"])
SAMPLE = ["--corpus", "sample"]


@pytest.fixture
def exported(cli, tmp_path):
    def run_and_export(format, *arguments):
        run, path = tmp_path / "run.jsonl", tmp_path / "exported"
        assert cli("run", *arguments, *SAMPLE, "-o", run).status == 0
        assert cli("export", run, "--format", format, "-o", path).status == 0
        return path

    return run_and_export


def only_board(folder):
    edit(folder, **METADATA)
    (board,) = build_leaderboard(folder.parent, folder.parents[1] / "site").sections[0].boards
    return board


@FORMATS
def test_an_export_of_a_run_with_gold_mentions_enters_only_their_table(
    cli, tmp_path, exported, format
):
    path, folder = exported(format, "rules", "--gold-mentions"), tmp_path / "all" / "mine"
    for command in ["eval"], ["compare"], ["report", "-o", "-"]:
        assert "mentions:given" in cli(*command, path, *SAMPLE).out
    assert cli("submission", "init", folder, "--add", path, *SAMPLE).status == 0
    assert only_board(folder).title == "Online; gold mentions given; test split"

    signature = table(folder)["results"][0]["signature"].replace("given", "predicted")
    edit(folder, {"gold_mentions": False, "signature": signature})
    assert "first line says True" in cli("submission", "validate", folder).out


@FORMATS
def test_an_export_of_an_offline_run_stays_offline(cli, tmp_path, exported, format):
    (tmp_path / "offline.py").write_text(OFFLINE)
    path, folder = exported(format, f"{tmp_path / 'offline.py'}:Offline"), tmp_path / "all" / "mine"
    assert "(offline)" in cli("compare", path, *SAMPLE).out
    assert "saw later turns" in cli("report", path, *SAMPLE, "-o", "-").out
    arguments = ["submission", "init", folder, "--add", path, *SAMPLE]
    assert "first line says False" in cli(*arguments, "--online").err
    assert cli(*arguments).status == 0
    assert only_board(folder).title == "Offline; test split"


@FORMATS
def test_an_export_of_a_trial_is_no_submission(cli, tmp_path, exported, format):
    path = exported(format, "rules", "--max-dialogues", 2)
    assert "TRIAL" in cli("compare", path, *SAMPLE).out
    assert "is a trial" in cli("submission", "init", tmp_path / "mine", "--add", path, *SAMPLE).err


@pytest.mark.filterwarnings("ignore:the predictions have .* plural")
@pytest.mark.parametrize("is_added", [True, False])
def test_the_rules_of_a_run_are_the_default_everywhere(cli, tmp_path, is_added):
    folder = tmp_path / "all" / "mine"
    path = (tmp_path if is_added else folder) / "run.jsonl"
    flags = ["--option", "plurals=true", "--plurals", "split-antecedent", "--json"]
    run = json.loads(cli("run", "rules", *SAMPLE, *flags, "-o", path).out)
    for command in ["compare"], ["report", "-o", "-"]:
        assert run["signature"] in cli(*command, path).out
    assert cli("submission", "init", folder, *(["--add", path] if is_added else [])).status == 0
    board = only_board(folder)
    assert (board.title, board.signature) == (
        "Online; plurals split-antecedent; test split",
        run["signature"],
    )
    assert board.entries[0].scores["conll_f1"] == pytest.approx(run["conll_f1"])

    edit(folder, {"rules": {}})
    assert "the signature is" in cli("submission", "validate", folder).out


@pytest.mark.filterwarnings("ignore:the predictions have .* plural")
def test_a_flag_enters_a_run_under_other_rules_than_its_own(cli, tmp_path):
    path, folder = tmp_path / "run.jsonl", tmp_path / "all" / "mine"
    cli("run", "rules", *SAMPLE, "--singletons", "keep", "-o", path)
    for flags in ["--add", path, "--convention", "online"], ["--refresh"]:
        assert cli("submission", "init", folder, *flags).status == 0
        assert only_board(folder).title == "Online; test split"
        (tmp_path / "site").rename(tmp_path / flags[0])
    (result,) = table(folder)["results"]
    assert result["signature"] in cli("eval", folder / result["file"]).out
