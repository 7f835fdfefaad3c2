"""Several dialogues under way. Barriers and events show what overlaps, so nothing is timed."""

import asyncio
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from corefbench import CommandResolver, CorefbenchError, evaluate, get_task, load_gold, run
from corefbench.formats import read_predictions
from corefbench.harness import journal
from corefbench.harness.executor import Executor
from corefbench.harness.loop import Plan
from tests.builders import TOY, dialogue, gold_of, save, save_turns

SIX = gold_of(
    *(
        dialogue(f"d{n}", *((f"s{n}", f"{n} {turn}", [(0, 1, "a")]) for turn in range(3)))
        for n in range(6)
    )
)


class Counting:
    """Numbers its turns, so that one that came from another dialogue would show."""

    def __init__(self, at_turn=lambda turn: None):
        self.at_turn = at_turn
        self.usage = Counter()

    def fork(self):
        return Counting(self.at_turn)

    def reset(self):
        self.seen = 0

    def step(self, turn):
        self.at_turn(turn)
        self.seen += 1
        self.usage["requests"] += 1
        return [{"start": 0, "end": 1, "entity": self.seen}]


def untimed(result):
    return [(row.dialogue_id, row.turn, row.mentions, row.usage) for row in result.rows]


def test_rules_give_the_same_file(tmp_path):
    gold = load_gold("sample")
    alone, together = run("rules", gold), run("rules", gold, tmp_path / "p", concurrency=5)
    assert untimed(together) == untimed(alone)
    kept = [row["dialogue_id"] for _, row in read_predictions(tmp_path / "p").rows]
    assert kept == [row.dialogue_id for row in alone.rows]
    assert run("rules", gold, tmp_path / "p", resume=True, concurrency=9).header.concurrency == 5
    assert (alone.header.is_timed_alone, together.header.is_timed_alone) == (True, False)


def test_one_slow_turn_stalls_no_other_dialogue_and_keeps_its_latency_to_itself():
    last_is_reached = threading.Event()

    def at_turn(turn):
        if turn.text == "0 0":
            assert last_is_reached.wait(60)
        elif turn.text == "5 2":
            last_is_reached.set()
        else:
            time.sleep(0.002)

    result = run(Counting(at_turn), SIX, concurrency=2)
    assert untimed(result) == untimed(run(Counting(), SIX))
    assert result.usage == {"requests": 18}
    assert result.rows[0].ms > sum(row.ms for row in result.rows[6:-1])


@pytest.mark.parametrize("yields", [False, True])
def test_async_steps_overlap_on_one_loop(yields):
    barrier = asyncio.Barrier(3)

    class Awaiting:
        def fork(self):
            return Awaiting()

        async def reset(self):
            self.seen = 0

        async def listed(self, turn):
            await barrier.wait()
            self.seen += 1
            return [{"start": 0, "end": 1, "entity": self.seen}]

        async def yielded(self, turn):
            yield (await self.listed(turn))[0]

        step = yielded if yields else listed

    gold = gold_of(*SIX.dialogues[:3])
    rows = run(Awaiting(), gold, concurrency=3, timeout=60).rows
    assert [row.mentions for row in rows] == [row.mentions for row in run(Counting(), gold).rows]


def test_an_async_system_can_fail_and_time_out():
    class Failing(Counting):
        async def step(self, turn):
            await asyncio.sleep(self.at_turn(turn))

    with pytest.raises(CorefbenchError, match="d0 turn 0: the system raised SystemExit"):
        run(Failing(sys.exit), SIX)
    with pytest.raises(CorefbenchError, match=r"d0 turn 0: .* no answer within 0.05 s"):
        run(Failing(lambda turn: 60), SIX, timeout=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "message"), [("crash", "ZeroDivision"), ("hang", "within 2 s")])
def test_a_fault_keeps_what_is_finished_and_ends_the_other_threads(tmp_path, fault, message):
    path, over, asked = tmp_path / "p", threading.Event(), []

    def at_turn(turn):
        asked.append(turn.text)
        if turn.text == "4 1":
            return over.wait(60) if fault == "hang" else 1 / 0

    before = set(threading.enumerate())
    with pytest.raises(CorefbenchError, match=f"d4 turn 1: .*{message}"):
        run(Counting(at_turn), SIX, path, concurrency=2, timeout=2)
    over.set()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert "4 2" not in asked
    assert len(read_predictions(path).rows) >= 9

    resumed = run(Counting(), SIX, path, resume=True)
    assert untimed(resumed) == untimed(run(Counting(), SIX))
    header = read_predictions(path).header
    assert (header.concurrency, header.is_timed_alone, header) == (2, False, resumed.header)


def test_systems_that_would_mix_their_dialogues_or_counts_are_refused():
    class Subclass(Counting):
        def reset(self):
            self.seen = 10

    class Sharing(Counting):
        def fork(self):
            return self

    with pytest.raises(CorefbenchError, match=r"there is one Subclass.*`fork\(\)`"):
        run(Subclass(), SIX, concurrency=2)
    with pytest.raises(CorefbenchError, match="share one `usage`"):
        run(Sharing(), SIX, concurrency=2)
    with pytest.raises(CorefbenchError, match="cannot go together"):
        run(Counting(), SIX, concurrency=2, batch_size=2)
    with pytest.raises(CorefbenchError, match="from 1 to 1,024, not 0"):
        run(Counting(), SIX, concurrency=0)


SOURCE = """
import json, os, sys, time
from pathlib import Path

class Mine:
    def for_corpus(self, corpus, scheme):
        self.corpus = corpus
        return self
    def reset(self): pass
    def step(self, turn):
        if turn.text == os.environ.get("HANG_AT"):
            Path("pid.tmp").write_text(str(os.getpid()))
            Path("pid.tmp").rename("pid")
            time.sleep(600)
        time.sleep(0.01)
        return [{"start": 0, "end": 1, "entity": f"{os.getpid()} {id(self)} {self.corpus}"}]

ready = Mine()
if __name__ == "__main__":
    import types
    for line in sys.stdin:
        turn = types.SimpleNamespace(**json.loads(line))
        print(json.dumps({"mentions": ready.for_corpus("toy", None).step(turn)}), flush=True)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    save(tmp_path / "several.py", SOURCE)
    save_turns(tmp_path / "six.jsonl", *SIX.dialogues)
    return tmp_path


def test_a_class_is_loaded_and_a_program_started_for_each_dialogue_under_way(project):
    for system in "several.py:Mine", CommandResolver([sys.executable, "-S", "several.py"]):
        rows = run(system, SIX, concurrency=3).rows
        entities = {row.mentions[0].entity for row in rows}
        assert 1 < len(entities) <= 3
        assert all(entity.endswith(" toy") for entity in entities)
    with pytest.raises(CorefbenchError, match="there is one Mine"):
        run("several:ready", SIX, concurrency=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "system"),
    [
        ("SIGINT", ["several.py:Mine"]),
        ("SIGHUP", ["--command", f"{sys.executable} -S several.py"]),
    ],
)
@pytest.mark.posix
def test_a_signal_ends_hung_systems_and_keeps_the_finished_dialogues(project, cli, stop, system):
    stop = signal.Signals[stop]
    arguments = ["run", *system, "--corpus", "six.jsonl", "-o", "p", "--concurrency", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "corefbench", *arguments],
        env={**os.environ, "HANG_AT": "5 1"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        while not (Path("pid").exists() and Path("p").exists()) or lines("p") < 16:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
        assert "holds 5 of 6 dialogues" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)
    assert json.loads(cli(*arguments, "--resume", "--json").out)["concurrency"] == 2
    assert evaluate("p").scores.dialogues == 6


def lines(name):
    return Path(name).read_text().count("\n")


def test_the_lock_lies_beside_the_file_for_as_long_as_the_run(tmp_path):
    with journal.exclusive(tmp_path / "p"):
        assert [file.name for file in tmp_path.iterdir()] == [".p.lock"]
        with pytest.raises(CorefbenchError, match="another run is writing"):
            run(Counting(), TOY, tmp_path / "p")
        assert (tmp_path / ".p.lock").exists()
    run(Counting(), TOY, tmp_path / "new" / "p")
    assert [file.name for file in tmp_path.rglob("*")] == ["new", "p"]


def test_a_stream_of_dialogues_is_read_lazily_and_keeps_its_order():
    numbers, fourth_is_reached = itertools.count(), threading.Event()

    def at_turn(turn):
        if turn.text == "0":
            assert fourth_is_reached.wait(60)
        if turn.text == "3":
            fourth_is_reached.set()

    plan = Plan(task=get_task("coref"), concurrency=2)
    executor = Executor(Counting(at_turn), plan, TOY, progress=False)
    results = executor.answer(dialogue(str(n), ("A", str(n), [])) for n in numbers)
    assert [int(d.dialogue_id) for d, _ in itertools.islice(results, 20)] == [*range(20)]
    results.close()
    assert next(numbers) <= 20 + 8
