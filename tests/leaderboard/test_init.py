import json
from pathlib import Path

import pytest

from corefbench import evaluate, run
from corefbench.leaderboard import build_leaderboard
from corefbench.loaders import load_gold
from corefbench.tasks import get_task
from tests.builders import write_predictions
from tests.leaderboard.folders import (
    FILE,
    METADATA,
    AlwaysPronoun,
    edit,
    edit_rows,
    read_rows,
    table,
)


def test_a_new_submission_lacks_only_what_no_file_can_tell(cli, tmp_path):
    folder = tmp_path / "mine"
    cli("run", "rules", "--corpus", "sample", "--gold-mentions", "-o", folder / FILE)
    assert cli("submission", "init", folder).status == 0
    (result,) = table(folder)["results"]
    scored = evaluate(folder / FILE, load_gold("sample"))
    assert (result["online"], result["gold_mentions"]) == (True, True)
    assert result["signature"] == str(scored.signature)
    assert result["scores"]["conll_f1"] == round(scored.scores.conll_f1, 6)

    (checked,) = json.loads(cli("submission", "validate", folder, "--json").out)["submissions"]
    assert checked["problems"] == [f"submission.toml: `{k}` is not filled in." for k in METADATA]
    edit(folder, **METADATA)
    assert cli("submission", "validate", folder).status == 0


def test_refresh_keeps_the_authors_text_and_takes_in_the_other_tasks(cli, tmp_path):
    folder = tmp_path / "mine"
    assert "--add" in cli("submission", "init", folder).out
    path = folder / "submission.toml"
    mine = "# My own remark.\n" + path.read_text()
    path.write_text(mine)
    cli("run", "rules", "--corpus", "sample", "--task", "pairs", "-o", folder / "pairs.jsonl")
    run(AlwaysPronoun(), load_gold("sample"), folder / "reg.jsonl", task=get_task("reg"))

    assert "--refresh" in cli("submission", "init", folder).err
    assert path.read_text() == mine
    assert cli("submission", "init", folder, "--refresh").status == 0
    assert path.read_text().startswith(mine)
    pairs, reg = table(folder)["results"]
    assert (pairs["subset"], reg["task"], reg["scores"]["recall"]) == ("ext-ext-ext", "reg", 1)
    edit(folder, **METADATA)
    assert cli("submission", "validate", folder).status == 0


def test_refresh_keeps_metadata_that_stands_after_the_results(cli, folder):
    path = folder / "submission.toml"
    links = '\n[links]\ncode = "https://example.org"\n'
    path.write_text(path.read_text().replace("[links]", "") + links)
    before = table(folder)
    assert cli("submission", "init", folder, "--refresh").status == 0
    assert table(folder) == before


def test_a_file_without_a_first_line_is_declared_once(cli, folder):
    edit_rows(folder, lambda rows: rows.pop(0))
    (folder / "submission.toml").unlink()
    assert "Pass --corpus, and --online or --offline" in cli("submission", "init", folder).err
    flags = ["--corpus", "sample", "--offline", "--gold-mentions"]
    assert cli("submission", "init", folder, *flags).status == 0
    assert cli("submission", "init", folder, "--refresh").status == 0
    (result,) = table(folder)["results"]
    assert (result["online"], result["gold_mentions"]) == (False, True)


@pytest.mark.parametrize("format", ["conll", "jsonlines", "turns"])
def test_add_reduces_any_format_to_offsets(cli, tmp_path, format):
    source, folder = tmp_path / "system.txt", tmp_path / "mine"
    cli("export", "sample", "--split", "test", "--format", format, "-o", source)
    arguments = ["submission", "init", folder, "--add", source, "--corpus", "sample", "--offline"]
    assert cli(*arguments).status == 0
    (result,) = table(folder)["results"]
    assert (result["file"], result["scores"]["conll_f1"]) == ("sample-test-offline.jsonl.gz", 1)
    assert "Martin" in source.read_text()
    assert "Martin" not in str(read_rows(folder / result["file"]))
    assert "--overwrite" in cli(*arguments).err
    assert cli(*arguments, "--overwrite").status == 0


def test_add_keeps_latency_and_refuses_a_contradiction(cli, tmp_path):
    source = write_predictions(tmp_path / "p.jsonl.gz", load_gold("sample"), 0.3, online=False)
    arguments = ["submission", "init", tmp_path / "mine", "--add", source]
    assert "first line says False" in cli(*arguments, "--online").err
    assert "first line says 'sample'" in cli(*arguments, "--corpus", "gum").err
    assert cli(*arguments, "--domain", "chat").status == 1
    assert cli(*arguments).status == 0
    copied = read_rows(tmp_path / "mine" / "sample-test-offline.jsonl.gz")
    assert [row["ms"] for row in copied[1:]] == [row["ms"] for row in read_rows(source)[1:]]


def test_one_friends_file_enters_both_tables(cli, real_data, tmp_path):
    data = real_data("friends")
    write_predictions(tmp_path / "p.jsonl", load_gold("friends", "dev", data_dir=data), 0)
    assert cli("submission", "init", tmp_path, "--data-dir", f"friends={data}").status == 0
    scores = {r["corpus"]: r["scores"]["conll_f1"] for r in table(tmp_path)["results"]}
    assert scores["friends"] == 1 > scores["friends-lumped"]


def test_add_never_replaces_a_file_of_another_table(cli, folder, tmp_path):
    sources = [
        write_predictions(tmp_path / f"{name}.jsonl", load_gold("sample", domains=[name]), 0.2)
        for name in ("chat", "assistant")
    ]
    whole = (folder / FILE).read_bytes()
    for target in folder, folder, tmp_path / "new":
        assert cli("submission", "init", target, "--add", *sources, "--overwrite").status == 0
    assert (folder / FILE).read_bytes() == whole
    assert [r.get("domains") for r in table(folder)["results"]] == [["assistant"], ["chat"], None]
    assert len(table(tmp_path / "new")["results"]) == 2
    assert cli("submission", "validate", folder).status == 0


def test_two_files_for_one_table_are_refused_before_any_is_written(cli, tmp_path):
    sources = [write_predictions(tmp_path / f"{n}.jsonl", load_gold("sample"), n) for n in (0, 1)]
    result = cli("submission", "init", tmp_path / "mine", "--add", *sources, "--overwrite")
    assert f"would both be {FILE}" in result.err
    assert not (tmp_path / "mine").exists()


def test_a_run_on_an_export_can_enter_the_corpus_that_it_came_from(cli, tmp_path):
    blind, source = tmp_path / "blind.jsonl", tmp_path / "p.jsonl"
    cli("export", "sample", "--split", "test", "--format", "turns", "--no-labels", "-o", blind)
    cli("run", "rules", "--corpus", blind, "-o", source)
    arguments = ["submission", "init", tmp_path / "mine", "--add", source]
    assert "Pass --corpus" in cli(*arguments).err
    assert "has no corpus 'smaple'" in cli(*arguments, "--corpus", "smaple").err
    assert "whose turns are not" in cli(*arguments, "--corpus", "sample", "--split", "dev").err
    assert cli(*arguments, "--corpus", "sample").status == 0
    edit(tmp_path / "mine", **METADATA)
    assert cli("submission", "validate", tmp_path / "mine").status == 0


def test_add_publishes_neither_the_command_nor_the_options(cli, tmp_path):
    private = {"system": "serve --host PRIVATE", "options": {"host": "PRIVATE"}}
    source = write_predictions(tmp_path / "p.jsonl.gz", load_gold("sample"), 0, **private)
    assert str(read_rows(source)).count("PRIVATE") == 2
    assert cli("submission", "init", tmp_path / "mine", "--add", source).status == 0
    assert "PRIVATE" not in str(read_rows(tmp_path / "mine" / FILE))


SPEAKERS = f"{Path(__file__).parents[2] / 'examples' / 'speakers.py'}:Speakers"


def run_and_add(cli, folder, system, corpus, *flags):
    path = folder.parents[1] / "predictions.jsonl"
    assert cli("run", system, "--corpus", corpus, "-o", path, "--overwrite", *flags).status == 0
    return cli("submission", "init", folder, "--add", path)


@pytest.mark.filterwarnings("default::corefbench.errors.CorefbenchWarning")
def test_the_first_result_in_earnest_takes_the_place_of_practice(cli, tmp_path, ranked):
    folder = tmp_path / "all" / "mine"
    run_and_add(cli, folder, "rules", "sample")
    assert "was for practice" in run_and_add(cli, folder, SPEAKERS, ranked[0]).err
    edit(folder, **METADATA)
    assert [result["corpus"] for result in table(folder)["results"]] == [ranked[0]]
    assert cli("submission", "validate", folder).status == 0


def test_practice_that_stays_beside_a_result_in_earnest_is_not_published(cli, tmp_path, ranked):
    folder = tmp_path / "all" / "mine"
    run_and_add(cli, folder, SPEAKERS, ranked[0])
    assert run_and_add(cli, folder, "rules", "sample").status == 0
    edit(folder, **METADATA)
    sections = build_leaderboard(folder.parent, tmp_path / "site").sections
    assert [section.corpus for section in sections if section.boards] == [ranked[0]]


def test_a_built_in_systems_result_does_not_pass_for_that_of_another(cli, tmp_path, ranked):
    folder = tmp_path / "all" / "mine"
    run_and_add(cli, folder, "rules", ranked[0])
    assert "was made by rules, and" in run_and_add(cli, folder, SPEAKERS, ranked[1]).err
    assert len(table(folder)["results"]) == 1
    assert run_and_add(cli, folder, "rules", ranked[1]).status == 0
