"""Processes and a real Dask cluster on loopback give the rows of one process, whoever dies."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import corefbench
from corefbench.errors import CorefbenchError
from corefbench.harness import pools

pytestmark = [pytest.mark.slow, pytest.mark.posix]
SYSTEM = """
import os, signal, time
from pathlib import Path
from corefbench.baselines.rules import RuleResolver

class Mine:
    def __init__(self, marks, at_five="nothing"):
        self.marks, self.at_five, self.rules = Path(marks).parent, at_five, RuleResolver()

    def reset(self):
        self.rules.reset()

    def step(self, turn):
        print("chatter")
        (self.marks / f"pid-{os.getpid()}").touch()
        if "number 5." in turn.text and not (self.marks / "done").exists():
            if self.at_five in ("die once", "hang once"):
                (self.marks / "done").touch()
            if self.at_five.startswith("die"):
                os.kill(os.getpid(), signal.SIGKILL)
            if self.at_five.startswith("hang"):
                time.sleep(60)
            if self.at_five == "raise":
                raise ValueError("five")
        return self.rules.step(turn)
"""
CHATS = [
    [
        {"role": "Ann", "content": f"I met Mia at number {number}."},
        *[{"role": "Bo", "content": "Call her."}] * (1 + number % 7),
    ]
    for number in range(30)
]


@pytest.fixture(scope="module")
def expected():
    return corefbench.resolve(CHATS, system="rules")


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as running:
        yield running.scheduler_address


@pytest.fixture(params=["workers", "cluster"])
def shared_out(request):
    if request.param == "workers":
        return {"workers": 2}
    return {"cluster": request.getfixturevalue("cluster")}


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(SYSTEM)
    (marks := tmp_path / "out" / "marks").mkdir(parents=True)

    def arguments(at_five="nothing"):
        # The files in a folder that an option names would count as part of the system.
        options = {"marks": f"{marks}/any", "at_five": at_five}
        return {"system": f"{tmp_path}/mine.py:Mine", "options": options}

    arguments.marks = marks
    return arguments


def pids(mine):
    return [int(path.name[4:]) for path in mine.marks.glob("pid-*")]


@pytest.mark.parametrize("at_five", ["nothing", "die once"])
def test_the_rows_are_those_of_one_process(shared_out, mine, expected, at_five):
    assert corefbench.resolve(CHATS, **mine(at_five), **shared_out) == expected
    assert (mine.marks / "done").exists() == (at_five == "die once")
    assert os.getpid() not in pids(mine)


def test_a_dialogue_that_kills_each_worker_ends_the_job(shared_out, mine):
    with pytest.raises(CorefbenchError, match="workers died again and again"):
        corefbench.resolve(CHATS[:7], **mine("die always"), **shared_out)


def test_a_systems_error_names_its_place(shared_out, mine):
    with pytest.raises(CorefbenchError, match="unnamed_6 turn 0: the system raised ValueError"):
        corefbench.resolve(CHATS, **mine("raise"), **shared_out)


def test_a_worker_keeps_the_timeout_and_names_flags(cli, mine, tmp_path):
    (tmp_path / "chats.json").write_text(json.dumps(CHATS))
    options = [f"--option={key}={value}" for key, value in mine("hang once")["options"].items()]
    flags = ["--system", mine()["system"], "--workers", 2, "--timeout", 1]
    done = cli("resolve", tmp_path / "chats.json", *options, *flags)
    assert "no answer within 1 s (--timeout)" in done.err


@pytest.mark.parametrize("as_object", [False, True])
def test_a_run_scores_the_same_and_is_not_timed_alone(shared_out, as_object):
    system, gold = corefbench.load_system("rules"), corefbench.load_gold("sample", "test")
    alone = corefbench.run(system, gold)
    shared = corefbench.run(system if as_object else "rules", gold, **shared_out)
    assert [row.mentions for row in shared.rows] == [row.mentions for row in alone.rows]
    assert (alone.header.is_timed_alone, shared.header.is_timed_alone) == (True, False)


def test_a_program_runs_in_each_worker(shared_out, tmp_path):
    (script := tmp_path / "none.py").write_text(
        "import sys\nfor line in sys.stdin:\n    print('{\"mentions\": []}', flush=True)\n"
    )
    system = corefbench.CommandResolver([sys.executable, str(script)])
    assert len(corefbench.resolve(CHATS[:3], system=system, **shared_out)) == 2 + 3 + 4


def test_benchmark_takes_workers(cli, tmp_path):
    done = cli("benchmark", "rules", "--corpus", "sample", "--workers", 2, "-o", tmp_path)
    assert done.status == 0
    (path,) = tmp_path.glob("rules/*.jsonl")
    assert json.loads(path.read_text().splitlines()[0])["corefbench"]["concurrency"] == 2


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def test_a_killed_job_leaves_no_worker_and_resumes(mine, expected, tmp_path):
    (chats := tmp_path / "chats.json").write_text(json.dumps(CHATS))
    output = tmp_path / "out" / "links.jsonl"
    options = [f"--option={key}={value}" for key, value in mine("hang once")["options"].items()]
    command = [sys.executable, "-m", "corefbench", "resolve", chats, "-o", output, "--workers=2"]
    command += ["--system", mine()["system"], *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as job:
        journal = Path(f"{output}.journal")
        wait_until(lambda: journal.exists() and (mine.marks / "done").exists())
        job.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids(mine))))
    done = subprocess.run([*command, "--resume"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert [*map(json.loads, output.read_text().splitlines())] == expected


def test_an_object_that_cannot_be_sent_is_refused():
    system = corefbench.load_system("rules")
    system.lock = threading.Lock()
    with pytest.raises(CorefbenchError, match=r"cannot be sent to a worker .*file\.py:Class"):
        corefbench.resolve(CHATS, system=system, workers=2)


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("corefbench.systems.code._own_code", lambda: b"an older release")
    with pytest.raises(CorefbenchError, match="another version of corefbench"):
        corefbench.resolve(CHATS, system="rules", cluster=cluster)


def test_a_scheduler_that_is_gone_is_named(monkeypatch):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.3)
    with pytest.raises(CorefbenchError, match=f"cannot reach a Dask scheduler at {address}"):
        corefbench.resolve(CHATS, system="rules", cluster=address)


@pytest.mark.parametrize("other", [{"concurrency": 2}, {"cluster": "tcp://127.0.0.1:1"}])
def test_one_way_of_sharing_at_a_time(other):
    with pytest.raises(CorefbenchError, match="cannot go together"):
        corefbench.resolve(CHATS, system="rules", workers=2, **other)
