"""Resuming with another system is never silent."""

import itertools
import shlex
import sys

import pytest

from corefbench import CorefbenchWarning, PrefixResolver, run
from tests.builders import TOY, save, save_turns

SOURCE = """
class Mine:
    def reset(self): pass
    def step(self, turn):
        return [{"start": 0, "end": 1, "entity": "a"}] if turn.turn < LIMIT else []

if __name__ == "__main__":
    import json, sys, types
    for line in sys.stdin:
        turn = types.SimpleNamespace(**json.loads(line))
        print(json.dumps({"mentions": Mine().step(turn)}), flush=True)
"""


class First:
    def __init__(self, limit=9):
        self.limit, self.numbers = limit, itertools.count()

    def reset(self):
        self.entity = next(self.numbers)

    def step(self, turn):
        return [{"start": 0, "end": 1, "entity": self.entity}] if turn.turn < self.limit else []


def interrupted(path, system):
    run(system, TOY, path)
    return save(path, "".join(path.read_text().splitlines(keepends=True)[:4]))


def test_other_answers_from_the_same_class(tmp_path):
    path = interrupted(tmp_path / "p", PrefixResolver(lambda turns: [[(0, 1)]]))
    with pytest.warns(CorefbenchWarning, match="predictions for kitchen turn 0 differ"):
        run(PrefixResolver(lambda turns: []), TOY, path, resume=True)


def test_other_settings_that_the_replay_does_not_show(tmp_path):
    with pytest.warns(CorefbenchWarning, match="code or settings have changed"):
        run(First(8), TOY, interrupted(tmp_path / "p", First(9)), resume=True)


def test_a_warning_made_an_error_leaves_the_file(tmp_path):
    before = interrupted(tmp_path / "p", PrefixResolver(lambda turns: [[(0, 1)]])).read_bytes()
    with pytest.raises(CorefbenchWarning):
        run(PrefixResolver(lambda turns: []), TOY, tmp_path / "p", resume=True)
    assert (tmp_path / "p").read_bytes() == before


def test_the_same_links_under_other_ids_are_the_same_system(tmp_path):
    system = First()
    assert len(run(system, TOY, interrupted(tmp_path / "p", system), resume=True).rows) == 6


@pytest.mark.parametrize("is_program", [False, True])
def test_an_edited_file(tmp_path, cli, monkeypatch, is_program):
    monkeypatch.setattr(sys, "path", [*sys.path])
    source = save(tmp_path / "edited.py", SOURCE.replace("LIMIT", "9"))
    system = (
        ["--command", shlex.join([sys.executable, str(source)])]
        if is_program
        else [f"{source}:Mine"]
    )
    corpus = save_turns(tmp_path / "c", *TOY.dialogues)
    arguments = ["run", *system, "--corpus", corpus, "-o", tmp_path / "p", "--resume"]
    assert [cli(*arguments).err for _ in range(2)] == ["", ""]
    save(source, SOURCE.replace("LIMIT", "10"))
    assert "code or settings have changed" in cli(*arguments).err


def test_an_option_that_is_set_twice_is_told(cli):
    twice = ["--option", "plurals=true", "--option", "plurals=false"]
    assert (
        "--option sets plurals more than once"
        in cli("run", "rules", "--corpus", "sample", *twice).err
    )
