import contextlib
import errno
import gzip
import json
import os
import signal
import subprocess
import sys
import time

import msgspec
import numpy as np
import pytest

from corefbench import (
    CommandResolver,
    CorefbenchError,
    CorefbenchWarning,
    PredictedMention,
    PrefixResolver,
    evaluate,
    export,
    run,
)
from corefbench.harness import journal
from tests.builders import TOY, save


class Echo:
    """Makes each turn's first token a mention of its speaker, and can be told to misbehave."""

    def __init__(self, at_last_turn=None):
        self.at_last_turn = at_last_turn
        self.seen = []

    def reset(self):
        self.seen.append("reset")

    def step(self, turn):
        self.seen.append(turn)
        if self.at_last_turn and turn.text == "I locked it":
            return self.at_last_turn()
        return [{"start": 0, "end": np.int64(1), "entity": turn.speakers[0]}]


def answers(result):
    return [(row.dialogue_id, row.turn, row.mentions) for row in result.rows]


def raising(error):
    def action():
        raise error

    return action


def sleep_through_any_exception():
    with contextlib.suppress(BaseException):
        time.sleep(60)
    return []


def test_a_system_sees_turns_in_order_and_no_gold():
    system = Echo()
    run(system, TOY)
    assert [t if t == "reset" else t.turn for t in system.seen] == ["reset", 0, 1, 2] * 2
    assert " ".join(msgspec.to_builtins(system.seen[1])) == (
        "turn domain speakers text tokens token_offsets sentence_starts"
    )
    assert system.seen[1].token_span(3, 7) == (1, 3)


def test_gold_mentions_come_without_plurals_or_entities():
    system = Echo()
    result = run(system, TOY, gold_mentions=True)
    assert [(m.start, m.end) for m in system.seen[3].mentions] == [(2, 3), (5, 7)]
    assert 'bro"' not in msgspec.json.encode(system.seen[3]).decode()
    assert str(result.evaluation.signature).endswith("mentions:given")


def test_a_system_cannot_spoil_the_gold_or_revise_an_answer():
    class Meddler(Echo):
        def reset(self):
            self.answer = {"start": 0, "end": 1}

        def step(self, turn):
            self.answer["entity"] = turn.speakers[0]
            turn.tokens.clear()
            return [self.answer]

    assert answers(run(Meddler(), TOY)) == answers(run(Echo(), TOY))


def test_the_file_holds_what_was_scored(tmp_path):
    result = run(Echo(), TOY, tmp_path / "out.jsonl.gz")
    header, *rows = map(
        json.loads, gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()
    )
    assert (
        header["corefbench"].items()
        >= {"format_version": 1, "online": True, "split": "test"}.items()
    )
    assert max(row["ms"] for row in rows) == result.latency_ms["max"]
    assert evaluate(tmp_path / "out.jsonl.gz", TOY).to_dict() == result.evaluation.to_dict()


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        (lambda: 1 / 0, r"raised ZeroDivisionError(.|\n)*test_run\.py"),
        (lambda: sys.exit(0), "raised SystemExit"),
        (lambda: time.sleep(60), "no answer within 1 s"),
        (sleep_through_any_exception, "no answer within 1 s"),
        (raising(GeneratorExit()), "raised GeneratorExit"),
        (lambda: None, "must be a list of mentions, not None"),
        (lambda: [(0, 1, "a")], "is not a mention"),
        (lambda: [{"start": 0.0, "end": 1, "entity": "a"}], "is not a mention"),
        (lambda: [{"start": 0, "end": 1, "entity": None}], "is not a mention"),
        (lambda: [PredictedMention(2, 4, "a")], "outside its turn"),
        (lambda: iter(lambda: PredictedMention(0, 1, "a"), None), "more mentions than|no answer"),
    ],
)
@pytest.mark.slow
def test_a_fault_names_its_turn_and_the_run_resumes(tmp_path, misdeed, message):
    path = tmp_path / "out.jsonl"
    with pytest.raises(CorefbenchError, match=f"dialogue street turn 2: .*({message})") as caught:
        run(Echo(misdeed), TOY, path, timeout=1)
    assert "holds 1 of 2 dialogues" in caught.value.__notes__[0]
    mended = Echo()
    assert answers(run(mended, TOY, path, resume=True)) == answers(run(Echo(), TOY))
    assert mended.seen.count("reset") == 2  # One dialogue is replayed.


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_resuming_after_a_cut_anywhere_in_the_last_write(tmp_path, name):
    path, whole = tmp_path / name, run(Echo(), TOY)
    with pytest.raises(KeyboardInterrupt):
        run(Echo(raising(KeyboardInterrupt())), TOY, path)
    kept = path.stat().st_size
    journal.Journal(path, whole.header, type(whole.rows[0]), added=1).add(whole.rows[3:], [])
    content = path.read_bytes()
    for size in [kept + 1, kept + 2, *range(kept, len(content), 23)]:
        save(path, content[:size])
        system = Echo()
        assert answers(run(system, TOY, path, resume=True)) == answers(whole)
        assert system.seen.count("reset") <= 2
        assert evaluate(path, TOY).to_dict() == whole.evaluation.to_dict()


def test_an_existing_file_is_never_lost(tmp_path):
    path = tmp_path / "out.jsonl"
    run(Echo(), TOY, path)
    before = path.read_bytes()
    fewer = msgspec.structs.replace(TOY, dialogues=TOY.dialogues[:1])
    for gold, options, message in [
        (TOY, {}, "Pass overwrite=True"),
        (TOY, {"resume": True, "name": "other"}, "its system is 'Echo', not 'other'"),
        (TOY, {"resume": True, "gold_mentions": True}, "its gold_mentions is False"),
        (fewer, {"resume": True}, "other turns"),
    ]:
        with pytest.raises(CorefbenchError, match=message):
            run(Echo(), gold, path, **options)
        assert path.read_bytes() == before
    with journal.exclusive(path), pytest.raises(CorefbenchError, match="another run"):
        run(Echo(), TOY, path, overwrite=True)
    with pytest.raises(CorefbenchError, match="cannot start"):
        run(CommandResolver("./typo"), TOY, path, overwrite=True)
    assert path.read_bytes() == before
    for foreign in ("my notes", '{"a": 1}\n'):
        with pytest.raises(CorefbenchError):
            run(Echo(), TOY, save(path, foreign), resume=True)
        assert path.read_text() == foreign


def test_for_corpus_gets_the_keywords_that_it_declares():
    class Told(Echo):
        def for_corpus(self, corpus, scheme, *, spans="unset"):
            self.told = corpus, scheme, spans
            return self

    gold = msgspec.structs.replace(TOY, scheme="all", spans="heads", language="de")
    run(direct := Told(), gold)
    run(PrefixResolver(lambda turns: [], candidates=(inner := Told())), gold)
    assert direct.told == inner.told == ("toy", "all", "heads")


def test_batches_give_the_same_rows():
    class Batched(Echo):
        def step_batch(self, turns):
            self.seen.append(len(turns))
            return {lane: self.step(turn) for lane, turn in turns.items()}

    system = Batched()
    assert answers(run(system, TOY, batch_size=4)) == answers(run(Echo(), TOY))
    assert system.seen.count(2) == 3
    with pytest.raises(CorefbenchError, match="no `step_batch`"):
        run(Echo(), TOY, batch_size=2)


def test_an_offline_system_is_marked():
    class Whole:
        def resolve_dialogue(self, turns):
            return [Echo().step(turn) for turn in turns]

    result = run(Whole(), TOY)
    assert answers(result) == answers(run(Echo(), TOY))
    assert (result.to_dict()["online"], result.latency_ms) == (False, None)


def test_the_prefix_adapter_freezes_earlier_turns():
    said = {
        1: [[(0, 1)], [(2, 3)]],
        2: [[(0, 1), (2, 3), (8, 9)], [(1, 2), (6, 7)]],  # Merges two, and finds (1, 2) too late.
        3: [[(6, 7), (11, 12), (13, 14)]],
    }
    gold = msgspec.structs.replace(TOY, dialogues=TOY.dialogues[:1])
    rows = run(PrefixResolver(lambda turns: said[len(turns)]), gold).rows
    (ann, zoe), (you, her), (we, him) = ([m.entity for m in row.mentions] for row in rows)
    assert len({ann, zoe, you}) == 3
    assert her == zoe
    assert we == him == you


PLUGIN = """
import os, signal

class Mine:
    def __init__(self, entity="a"):
        print("loading")
        self.entity = entity
    def reset(self): pass
    def step(self, turn):
        print("thinking")
        os.write(1, b"native")
        if turn.text == "Oh no !" and "STOP" in os.environ:
            os.kill(os.getpid(), int(os.environ["STOP"]))
        return [{"start": 0, "end": 1, "entity": self.entity}]
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    save(tmp_path / "my_resolver.py", PLUGIN)
    export(TOY.dialogues, "toy.jsonl")
    return tmp_path


@pytest.mark.parametrize("system", ["my_resolver.py:Mine", "my_resolver:Mine"])
def test_plugins_take_options_and_their_prints_stay_off_stdout(project, cli, system):
    result = cli(
        "run", system, "--option", "entity=z", "--corpus", "toy.jsonl", "--json", "-o", "p"
    )
    assert list(json.loads(result.out)["latency_ms"]) == ["p50", "p95", "max"]
    assert (project / "p").read_text().count('"end":1,"entity":"z"') == 6
    assert (
        json.loads(cli("eval", "p", "--json").out)["conll_f1"] == json.loads(result.out)["conll_f1"]
    )


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("nothing", "unknown system"),
        ("stream-anon", "needs training"),
        ("absent.py:X", "no file absent.py"),
        ("absent:X", "No module named"),
        ("my_resolver.py:X", "defines no 'X'"),
        ("builtins:dict", "not a coreference resolver"),
        (".", "not a trained model"),
    ],
)
def test_systems_that_cannot_be_loaded(project, cli, system, message):
    result = cli("run", system, "--corpus", "toy.jsonl")
    assert result.status == 1
    assert message in result.err


@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 130)])
@pytest.mark.slow
@pytest.mark.posix
def test_resuming_after_a_signal(project, cli, stop, status):
    stop = signal.Signals[stop]
    arguments = ["run", "my_resolver.py:Mine", "--corpus", "toy.jsonl", "-o", "p.gz"]
    stopped = subprocess.run(
        [sys.executable, "-m", "corefbench", *arguments],
        env={**os.environ, "STOP": str(int(stop))},
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (stopped.returncode, stopped.stdout) == (status, "")
    assert "Traceback" not in stopped.stderr
    resumed = cli(*arguments, "--resume")
    assert (resumed.status, resumed.err.count("thinking")) == (0, 3 + 3)  # With the replay.


def test_a_corpus_without_labels_is_predicted_but_not_scored(project, cli):
    export(TOY.dialogues, "blank.jsonl", labels=False)
    result = cli("run", "rules", "--corpus", "blank.jsonl", "-o", "p")
    assert (result.status, "F1" in result.out) == (0, False)
    assert "CoNLL F1" in cli("eval", "p", "--corpus", "toy.jsonl").out


@pytest.mark.parametrize(
    "arguments",
    [
        ["rules", "-o", "toy.jsonl"],
        ["my_resolver.py:Mine", "-o", "./my_resolver.py"],
        ["my_resolver:Mine", "-o", "my_resolver.py"],
        ["--command", "python my_resolver.py", "-o", "my_resolver.py"],
        ["rules", "--option", "prompt=my_resolver.py", "-o", "my_resolver.py"],
    ],
)
def test_an_input_is_never_the_output(project, cli, monkeypatch, arguments):
    monkeypatch.delitem(sys.modules, "my_resolver", raising=False)
    before = (project / arguments[-1]).read_bytes()
    assert "also an input" in cli("run", *arguments, "--corpus", "toy.jsonl", "--overwrite").err
    assert (project / arguments[-1]).read_bytes() == before


def test_a_folder_that_cannot_be_written_is_refused_before_the_run(project):
    system = Echo()
    with pytest.raises(CorefbenchError, match="cannot write in"):
        run(system, TOY, project / "toy.jsonl" / "p")
    assert system.seen == []


@pytest.mark.posix
def test_a_file_system_without_locks_still_takes_the_output(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.warns(CorefbenchWarning, match="has no locks"):
        assert len(run("rules", TOY, tmp_path / "p").rows) == 6
    assert [path.name for path in tmp_path.iterdir()] == ["p"]
