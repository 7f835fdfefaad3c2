"""Text from a file must not steer the terminal that it is written to."""

import sys

import pytest

from tests.builders import save

TEXT = "Call \x1b[2J her \x9b31m \x07now"
EXPORTS = [("export", "--format", name) for name in ("csv", "marked", "conll", "conllu", "turns")]
RESOLVES = [("resolve", "--system=rules", "--format", n) for n in ("json", "marked", "rewritten")]


@pytest.fixture
def chat(tmp_path):
    return save(tmp_path / "c.jsonl", [{"messages": [{"role": "A\x1bnn", "content": TEXT}]}])


@pytest.mark.parametrize("command", EXPORTS + RESOLVES, ids=" ".join)
def test_a_terminal_gets_control_characters_as_text(chat, cli, monkeypatch, command):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli(*command, chat, "-o", "-").out
    assert "Call" in shown
    assert not set(shown) & set("\x1b\x9b\x07\r")
    assert "\\r" not in shown


def test_a_pipe_gets_the_exact_text(chat, cli):
    assert f'"{TEXT}"\r\n' in cli("export", chat, "--format", "csv", "-o", "-").out
