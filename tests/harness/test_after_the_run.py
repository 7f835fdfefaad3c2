"""What becomes of a run's answers once the system has given them all."""

import inspect
import re
import tempfile

import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, benchmark, evaluate, get_task, resolve, run
from tests.builders import TOY, dialogue, gold_of, save, save_turns
from tests.harness.test_run import Echo


@pytest.mark.parametrize(
    ("made", "same", "other"),
    [("drop", "drop", "zhou-choi"), ("zhou-choi", "split-antecedent", "drop")],
)
def test_given_mentions_are_scored_only_as_they_were_given(tmp_path, made, same, other):
    task = get_task("coref", plurals=made)
    run("rules", TOY, tmp_path / "p", task=task, gold_mentions=True)
    assert evaluate(tmp_path / "p", TOY, plurals=same).signature.gold_mentions
    with pytest.raises(CorefbenchError, match="the system was given the gold"):
        evaluate(tmp_path / "p", TOY, plurals=other)


def test_a_gold_without_plurals_takes_any_rule_for_them(tmp_path):
    gold = gold_of(TOY.dialogues[1])
    run("rules", gold, tmp_path / "p", gold_mentions=True)
    assert evaluate(tmp_path / "p", gold, plurals="zhou-choi").signature.plurals == "zhou-choi"


def test_the_rules_that_a_corpus_declares_hold_unless_others_are_chosen(tmp_path):
    gold = replace(TOY, rules={"plurals": "zhou-choi"})
    result = run("rules", gold, gold_mentions=True)
    assert (result.evaluation.signature.plurals, result.header.gold_plurals) == ("zhou-choi", True)
    assert run("rules", gold, plurals="drop").evaluation.signature.plurals is None
    for _ in range(2):  # The second only scores the file.
        assert "zhou-choi" in str(benchmark(["rules"], [gold], output=tmp_path).signatures)


def test_answers_that_cannot_be_scored_are_not_lost(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    corpus = save_turns(tmp_path / "c", dialogue("d", ("Ann", "I am", [(0, 1, "ann")])))
    failed = cli("run", "rules", "--corpus", corpus)
    assert "only singletons" in failed.err
    kept = re.search(r"can score (.*)\.$", failed.err)[1]
    assert cli("eval", kept, "--singletons", "keep").status == 0


def test_python_has_the_defaults_of_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(CorefbenchError) as caught:
        run(Echo(lambda: 1 / 0), TOY)
    (kept,) = tmp_path.iterdir()
    assert f"{kept} holds 1 of 2 dialogues" in caught.value.__notes__[0]
    assert len(run(Echo(), TOY, kept, resume=True).rows) == 6
    kept.unlink()
    run(Echo(), TOY)
    assert not [*tmp_path.iterdir()]
    for function in run, benchmark, resolve:
        assert inspect.signature(function).parameters["timeout"].default == 300


@pytest.mark.parametrize(
    "command",
    [
        "run rules --corpus sample",
        "resolve sample --system rules",
        "export sample",
        "benchmark rules --corpus sample",
    ],
)
@pytest.mark.posix
def test_overwriting_keeps_a_file_private(cli, tmp_path, command):
    arguments = [*command.split(), "-o", tmp_path / "out", "--overwrite"]
    cli(*arguments)
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    path.chmod(0o600)
    assert (cli(*arguments).status, path.stat().st_mode & 0o777) == (0, 0o600)


def test_usage_is_printed_once(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "class S:\n usage = {'requests': 0}\n reset = step = lambda *turn: []"
    result = cli("run", f"{save(tmp_path / 'free.py', source)}:S", "--corpus", "sample")
    assert result.out.lower().count("requests") == 1
