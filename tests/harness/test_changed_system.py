"""Stored answers are used again only if they are this system's."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import corefbench
from corefbench import CorefbenchError, CorefbenchWarning, PrefixResolver, benchmark, run
from tests.builders import TOY, dialogue, gold_of, save, save_turns

# The longest dialogue comes first, and is the one that a sample would hold.
GOLD = gold_of(
    *(dialogue(f"d{n}", *[("Ann", f"w{n} x", [(0, 1, "a")])] * (2 if n else 3)) for n in range(6))
)
SOURCE = """
class Mine:
    def reset(self): pass
    def step(self, turn):
        from words import SKIPPED
        with open("asked.log", "a") as log:
            print(turn.tokens[0], file=log)
        return [] if turn.tokens[0] in SKIPPED else [{"start": 0, "end": 1, "entity": "a"}]

if __name__ == "__main__":
    import json, sys, types
    for line in sys.stdin:
        turn = types.SimpleNamespace(**json.loads(line))
        print(json.dumps({"mentions": Mine().step(turn)}), flush=True)
"""
SYSTEMS = pytest.mark.parametrize(
    "system", [["edited.py:Mine"], ["--command", shlex.join([sys.executable, "edited.py"])]]
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    save(Path("edited.py"), SOURCE)
    save(Path("words.py"), "SKIPPED = []")
    save_turns(Path("gold"), *GOLD.dialogues)


class First:
    def __init__(self, skipped=()):
        self._skipped = skipped

    def reset(self):
        pass

    def step(self, turn):
        return [] if turn.tokens[0] in self._skipped else [{"start": 0, "end": 1, "entity": 1}]


def cut(path):
    """Leave out the last dialogue."""
    return save(Path(path), "".join(Path(path).read_text().splitlines(keepends=True)[:-2]))


def header(path):
    return json.loads(Path(path).read_text().partition("\n")[0])["corefbench"]


def asked():
    words = Path("asked.log").read_text().split()
    Path("asked.log").unlink()
    return [*dict.fromkeys(words)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (First([]), First(["w3"])),
        (
            PrefixResolver(lambda turns: []),
            PrefixResolver(lambda t: [[(0, 1)]] * ("3" in t[0].text)),
        ),
    ],
)
def test_an_object_that_differs_in_one_late_dialogue_is_refused(first, second):
    run(first, GOLD, "p")
    before = cut("p").read_bytes()
    with pytest.raises(CorefbenchError, match="now answers d3 turn 0 differently"):
        run(second, GOLD, "p", resume=True)
    assert Path("p").read_bytes() == before


def test_the_same_links_under_other_ids_are_the_same_system():
    class Renumbering(First):
        numbers = itertools.count()

        def reset(self):
            self.entity = next(self.numbers)

        def step(self, turn):
            return [{"start": 0, "end": 1, "entity": self.entity}]

    run(Renumbering(), GOLD, "p")
    assert not run(Renumbering(), GOLD, cut("p"), resume=True).header.replay_skipped


@SYSTEMS
def test_resuming_replays_all_once_an_imported_module_is_edited(cli, system):
    command = ["run", *system, "--corpus", "gold", "-o", "p", "--resume"]
    for source, replayed in [(None, ["w0"]), ("SKIPPED = ['mended']", [f"w{n}" for n in range(5)])]:
        cli(*command)
        cut("p"), asked()
        if source:
            save(Path("words.py"), source)
        assert (cli(*command).err, asked()) == ("", [*replayed, "w5"])
    before = cut("p").read_bytes()
    save(Path("words.py"), "SKIPPED = ['w3']")
    assert "now answers d3 turn 0 differently" in cli(*command).err
    assert Path("p").read_bytes() == before


def test_an_edit_in_a_module_of_another_folder_is_seen(cli, tmp_path_factory, monkeypatch):
    library = tmp_path_factory.mktemp("library")
    monkeypatch.syspath_prepend(library)
    save(library / "far.py", "SKIPPED = []")
    save(Path("edited.py"), "import far" + SOURCE.replace("from words", "from far"))
    command = ["run", "edited.py:Mine", "--corpus", "gold", "-o", "p", "--resume"]
    cli(*command)
    cut("p")
    save(library / "far.py", "SKIPPED = ['w3']")
    del sys.modules["far"]
    assert "now answers d3 turn 0 differently" in cli(*command).err


def test_answers_that_vary_go_on_only_on_request_and_the_file_says_so(cli):
    command = ["run", "edited.py:Mine", "--corpus", "gold", "-o", "p", "--resume"]
    cli(*command)
    save(Path("words.py"), "SKIPPED = ['w0']")
    whole = Path("p").read_bytes()
    assert (cli(*command, "--skip-replay").status, Path("p").read_bytes()) == (0, whole)
    cut("p"), asked()
    assert "pass --skip-replay" in cli(*command).err
    asked()
    assert (cli(*command, "--skip-replay").status, asked()) == (0, ["w5"])
    assert (header("p")["replay_skipped"], "code" in header("p")) == (True, False)


@SYSTEMS
def test_a_benchmark_runs_an_edited_system_anew_and_keeps_the_old_file(cli, system):
    command = ["benchmark", *system, "--corpus", "gold", "-o", "out", "--json"]
    first = cli(*command)
    assert cli(*command) == first
    (path,) = Path("out").glob("*/*")
    before = path.read_bytes()
    save(Path("words.py"), "SKIPPED = ['w3']")
    assert json.loads(cli(*command, "--skip-replay").out)["systems"][0]["remarks"] == [
        "replay skipped"
    ]
    second = cli(*command)
    assert "runs anew" in second.err
    scores = [json.loads(result.out)["systems"][0]["mean"]["score"] for result in (first, second)]
    assert scores[1] < scores[0] == 1
    assert [old.read_bytes() for old in Path("out").glob("*/*.old")] == [before]


def test_a_benchmark_gives_an_object_with_another_list_its_own_score():
    def score(system):
        return benchmark({"x": system}, [GOLD], output="out").systems[0].mean.score

    assert score(First([])) == 1
    with pytest.warns(CorefbenchWarning, match="runs anew"):
        assert score(First(["w3"])) == run(First(["w3"]), GOLD).evaluation.scores.headline < 1


def test_a_benchmark_sees_a_change_that_no_hash_can(monkeypatch):
    save(
        Path("words.py"),
        "import os\nclass Env:\n __contains__ = lambda s, w: w in os.environ\nSKIPPED = Env()",
    )
    assert benchmark(["edited.py:Mine"], [GOLD], output="out").systems[0].mean.score == 1
    monkeypatch.setenv("w3", "1")
    with pytest.warns(CorefbenchWarning, match="d3 turn 0"):
        assert benchmark(["edited.py:Mine"], [GOLD], output="out").systems[0].mean.score < 1


def test_a_new_run_that_cannot_begin_leaves_the_old_file_in_place():
    benchmark(["rules"], [TOY], output="out")
    before = Path("out/rules/toy-test.jsonl").read_bytes()
    with pytest.raises(CorefbenchError), pytest.warns(CorefbenchWarning, match="runs anew"):
        benchmark({"rules": First(skipped=None)}, [TOY], output="out")
    assert Path("out/rules/toy-test.jsonl").read_bytes() == before


@pytest.mark.slow
@pytest.mark.posix
def test_an_upgrade_of_corefbench_or_its_weights_is_seen(tmp_path):
    installed = tmp_path / "installed"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(corefbench.__file__).parent, installed / "corefbench", ignore=ignored)
    for name in "baselines", "loaders", "leaderboard":
        shutil.move(installed / "corefbench" / name, installed / name)
        (installed / "corefbench" / name).symlink_to(installed / name)

    def outcome():
        command = [
            "-m",
            "corefbench",
            "benchmark",
            "rules",
            "--corpus",
            "sample",
            "-o",
            "out",
            "--json",
        ]
        env = {**os.environ, "PYTHONPATH": str(installed)}
        table = json.loads(subprocess.check_output([sys.executable, *command], env=env))
        return table["systems"][0]["mean"]["score"], header("out/rules/sample-test.jsonl")["code"]

    score, code = outcome()
    save(installed / "baselines/stream/data/ready.safetensors", "retrained")
    replayed_score, new_code = outcome()
    assert (replayed_score, new_code == code) == (score, False)
    source = installed / "baselines/rules/resolver.py"
    save(source, source.read_text().replace("pronoun.person == 2", "pronoun.person >= 2"))
    assert outcome()[0] < score


def test_an_option_that_is_set_twice_is_told(cli):
    twice = ["--option", "plurals=true", "--option", "plurals=false"]
    assert (
        "--option sets plurals more than once"
        in cli("run", "rules", "--corpus", "sample", *twice).err
    )


def test_a_loaded_object_that_was_changed_gets_its_own_score(tmp_path):
    def score(system):
        corefbench.benchmark({"x": system}, ["sample"], output=tmp_path / "runs")
        return corefbench.evaluate(next((tmp_path / "runs").rglob("*.jsonl"))).scores.conll_f1

    before = score(corefbench.load_system("rules"))
    changed = corefbench.load_system("rules")
    changed.step = lambda turn, step=changed.step: [*step(turn)][:1]
    with warnings.catch_warnings(action="ignore"):
        assert score(changed) < before


def test_an_edit_of_a_word_list_that_the_script_names_is_noticed(tmp_path):
    words = save(tmp_path / "words.txt", "I")
    script = save(
        tmp_path / "listed.py",
        "from pathlib import Path\n"
        "class Listed:\n"
        "    def reset(self): pass\n"
        "    def step(self, turn):\n"
        "        words = Path(__file__).with_name('words.txt').read_text().split()\n"
        "        found = [n for n, token in enumerate(turn.tokens) if token in words]\n"
        "        return [{'start': n, 'end': n + 1, 'entity': 1} for n in found]\n",
    )
    short, long = dialogue("b", ("Bo", "it", [(0, 1, "x")])), TOY.dialogues[0]
    gold, path = (
        gold_of(long, short, dialogue("c", ("Cy", "I me", [(0, 1, "c"), (1, 2, "c")]))),
        tmp_path / "p",
    )
    corefbench.run(f"{script}:Listed", gold, path)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    words.write_text("I it")
    with pytest.raises(corefbench.CorefbenchError, match="now answers b turn 0 differently"):
        corefbench.run(f"{script}:Listed", gold, path, resume=True)
