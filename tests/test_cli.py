"""What holds for every command."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from corefbench import CorefbenchError, evaluate
from tests.builders import TOY, perfect_rows, save, save_turns


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_turns(tmp_path / "gold", *TOY.dialogues)
    save(tmp_path / "pred", perfect_rows())
    save(tmp_path / "half", perfect_rows()[:3])


def program(*arguments, **options):
    command = [sys.executable, "-m", "corefbench", *arguments]
    return subprocess.run(command, capture_output=True, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval pred --corpus a --corpus b", "--corpus takes one value, and has 2"),
        ("export sample -o a --output=b", "--output takes one value"),
        ("submission init x --split a --split b", "--split takes one value"),
        ("run rules --corpus sample --resume --overwrite", "cannot go together"),
        ("run rules --corpus sample --timeout nan", "not a number above 0"),
        ("run rules --corpus sample --option =a", "KEY=VALUE"),
        ("nothing", "No such command"),
    ],
)
def test_faults_of_usage(cli, arguments, message):
    result = cli(*arguments.split())
    assert result.status == 2
    assert message in result.err


def test_a_message_names_flags_or_arguments_as_the_caller_knows_them(cli):
    assert "Pass --allow-missing to" in cli("eval", "half", "--corpus", "gold").err
    with pytest.raises(CorefbenchError, match="Pass allow_missing=True to"):
        evaluate("half", TOY)


def test_a_dash_is_stdout(cli, tmp_path):
    assert cli("export", "gold", "-o", "-").out.count("\n") == 6
    assert cli("report", "pred", "--corpus", "gold", "-o", "-").out.startswith("<!")
    assert not (tmp_path / "-").exists()
    assert cli("export", "gold", "-o", "./-").out == ""
    assert (tmp_path / "-").exists()


@pytest.mark.slow
def test_a_run_can_be_piped_into_eval():
    ran = program("run", "rules", "--corpus", "sample", "-o", "-", "--json")
    scored = program("eval", "-", "--json", input=gzip.compress(ran.stdout))
    assert json.loads(scored.stdout)["conll_f1"] == json.loads(ran.stderr)["conll_f1"] > 0


@pytest.mark.slow
def test_the_gzip_limit_holds_on_a_pipe():
    row = b'{"dialogue_id": "d", "words": "%s"}\n' % (b" " * 2**10)
    result = program("eval", "-", input=gzip.compress(row * 2**15))
    assert b"more than 200 times its size" in result.stderr


@pytest.mark.parametrize(("typed", "offer"), [("ev", "eval"), ("eval x --singletons d", "drop")])
def test_shell_completion(typed, offer):
    words = {"COMP_WORDS": f"corefbench {typed}", "COMP_CWORD": str(len(typed.split()))}
    result = program(env={**os.environ, **words, "_COREFBENCH_COMPLETE": "bash_complete"})
    assert result.stdout.decode().split() == [f"plain,{offer}"]


def test_help_imports_no_numpy():
    imported = program("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert b"click" in imported
    assert b"numpy" not in imported
