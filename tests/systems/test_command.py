import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from corefbench import CommandResolver, CorefbenchError, run
from tests.builders import TOY

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAM = """
import json, os, sys, time
for line in sys.stdin:
    turn = json.loads(line)
    if turn["text"] == "Oh no !":
        {}
    print(json.dumps({{"mentions": [{{"start": 0, "end": 1, "entity": 1}}]}}), flush=True)
"""


def program(misdeed):
    return CommandResolver([sys.executable, "-S", "-c", PROGRAM.format(misdeed)])


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("raise KeyError('oops')", r"exited with status 1(.|\n)*KeyError: 'oops'"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("sys.exit()", "exited with status 0 without answering"),
        ("print('debug', flush=True)", "answered 'debug'"),
        ("os.write(1, b'\\xff\\n')", "answered"),
        ("print('[]', flush=True)", r"answered '\[\]'"),
        ("""print('{"mentions": 3}', flush=True)""", "must be a list"),
        ("""print('{"mentions": [], "turn": 0}', flush=True)""", "answered for turn 0"),
        ("while True: os.write(1, b'x' * 2**20)", "longer than the limit"),
        ("while True: os.write(2, b'x' * 2**20)", "over 256 MiB to stderr"),
    ],
)
def test_faults_name_the_turn(tmp_path, misdeed, message):
    path = tmp_path / "out.jsonl"
    with pytest.raises(CorefbenchError, match=f"dialogue street turn 1: .*{message}"):
        run(program(misdeed), TOY, path, timeout=60)
    assert len(run(program("pass"), TOY, path, resume=True).rows) == 6


@pytest.mark.posix
def test_a_hang_is_ended():
    with pytest.raises(CorefbenchError, match=r"kitchen turn 0: .*no answer within 0.3 s.*flush"):
        run(CommandResolver("sleep 60"), TOY, timeout=0.3)


def test_much_stderr_does_not_block():
    assert len(run(program("sys.stderr.write('x' * 5_000_000)"), TOY, timeout=60).rows) == 6


def test_an_extra_answer_is_never_scored_or_resumed(tmp_path):
    path = tmp_path / "out.jsonl"
    with pytest.raises(CorefbenchError, match="nobody asked for"):
        run(program("""print('{"mentions": []}', flush=True); time.sleep(0.2)"""), TOY, path)
    assert [file.name for file in tmp_path.iterdir()] == ["out.jsonl.untrusted"]


def test_a_program_that_cannot_start(cli):
    assert "cannot start 'no-such" in cli("run", "--command", "no-such", "--corpus", "sample").err
    assert "cannot split" in cli("run", "--command", "a 'b", "--corpus", "sample").err


def test_windows_keeps_the_backslashes_of_a_command(monkeypatch):
    monkeypatch.setattr("corefbench.systems.command.sys", SimpleNamespace(platform="win32"))
    resolver = CommandResolver(r'"C:\Program Files\py.exe" .\my\a#1.py \\host\share\ ')
    assert resolver.arguments == [r"C:\Program Files\py.exe", r".\my\a#1.py", "\\\\host\\share\\"]


@pytest.mark.skipif(not shutil.which("perl"), reason="needs perl")
def test_the_two_examples_agree(cli):
    inside, outside = (
        json.loads(cli("run", *system, "--corpus", "sample", "--json").out)
        for system in (
            [f"{EXAMPLES}/speakers.py:Speakers"],
            ["--command", f"perl '{EXAMPLES}/speakers.pl'"],
        )
    )
    assert inside["metrics"] == outside["metrics"]
    assert inside["conll_f1"] > 0.3


@pytest.mark.slow
@pytest.mark.posix
def test_an_exit_is_noticed_while_a_child_holds_stdout():
    with pytest.raises(CorefbenchError, match="kitchen turn 0: the program exited with status 3"):
        run(CommandResolver("sh -c 'sleep 600 & exit 3'"), TOY, timeout=300)
