import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

import corefbench
from corefbench import CorefbenchError, CorefbenchWarning, PredictedMention, resolve
from tests.builders import save
from tests.formats.test_chats import SAVINGS

CHAT = "== a\nAnn: I met Mia.\nBo: Call her.\n== b\nCy: She left [sic].\n"


@pytest.fixture
def chat(tmp_path):
    return save(tmp_path / "chat.txt", CHAT)


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def test_json_has_a_line_for_each_turn(cli, chat):
    met, call, left = rows(cli("resolve", chat, "--system", "rules").out)
    mia = met["mentions"][1]["entity"]
    assert call == {
        "dialogue_id": "a",
        "turn": 1,
        "speakers": ["Bo"],
        "text": "Call her.",
        "mentions": [
            {"start": 5, "end": 8, "text": "her", "entity": mia, "name": "Mia", "confidence": None}
        ],
        "rewritten": "Call Mia.",
    }
    assert (left["mentions"][0]["name"], left["rewritten"]) == (None, "She left [sic].")


def test_the_two_transcripts(cli, chat):
    marked, rewritten = (
        cli("resolve", chat, "--system", "rules", "--format", format).out
        for format in ("marked", "rewritten")
    )
    second = "\n# markup: on\n== b\nCy: {} left \\[sic\\].\n"
    assert rewritten == "== a\nAnn: I met Mia.\nBo: Call Mia.\n" + second.format("She")
    assert marked == (
        "== a\nAnn: [I|Ann] met [Mia|Mia].\nBo: Call [her|Mia].\n" + second.format("[She|e1]")
    )


def test_a_folder_of_one_conversation_in_each_format_resolves_alike(tmp_path, cli):
    for number, (name, content) in enumerate(SAVINGS.items()):
        (folder := tmp_path / str(number)).mkdir()
        save(folder / name, content)
    turns = Counter()
    for folder in tmp_path.iterdir():
        for row in rows(cli("resolve", folder, "--system", "rules").out):
            turns[json.dumps({**row, "dialogue_id": None})] += 1
    assert [*turns.values()] == [len(SAVINGS)] * 3
    assert json.loads([*turns][1])["rewritten"] == "Call Mia at 10:30!"


class Awkward:
    """Its mentions nest, cross and are plural, and all its entities are namesakes."""

    def reset(self):
        pass

    def step(self, turn):
        print("noise")
        size = len(turn.tokens)
        for start in range(0, size - 4, 3):
            yield PredictedMention(start, start + 4, start % 2)
            yield PredictedMention(start + 1, start + 2, turn.tokens[start + 1])
            yield PredictedMention(start + 2, start + 3, entities=[0, 1])


@pytest.mark.parametrize("system", ["rules", Awkward()], ids=["rules", "awkward"])
@pytest.mark.parametrize("source", ["sample", "conll"])
def test_a_system_scores_100_on_what_it_marked(tmp_path, system, source):
    if source == "conll":
        with pytest.warns(CorefbenchWarning, match="plural"):
            corefbench.export(corefbench.load_dialogues("sample"), tmp_path / "key", format="conll")
        source = tmp_path / "key"
    resolve(source, tmp_path / "gold.txt", system=system, format="marked")
    gold = corefbench.load_gold(tmp_path / "gold.txt")
    task = corefbench.get_task("coref", singletons="keep", plurals="zhou-choi")
    assert corefbench.run(system, gold, task=task).evaluation.scores.headline == pytest.approx(1)


def test_its_json_is_scored_as_the_run_is(tmp_path):
    gold = corefbench.load_gold("sample")
    resolve("sample", tmp_path / "out.jsonl.gz", system="rules")
    scores = corefbench.evaluate(tmp_path / "out.jsonl.gz", gold).scores
    assert scores.metrics == corefbench.run("rules", gold).evaluation.scores.metrics


class Uneven:
    def __init__(self, *crashes):
        self.crashes, self.seen, self.usage = crashes, [], Counter()

    def fork(self):
        return Uneven(*self.crashes)

    def reset(self):
        pass

    def step(self, turn):
        self.usage["requests"] += 1
        time.sleep(0.05 if turn.text == "0" else 0)
        self.seen.append(turn.text)
        if turn.text == os.environ.get("KILL_AT"):
            os.kill(os.getpid(), signal.SIGKILL)
        if turn.text in self.crashes:
            raise ValueError("boom")
        return [{"start": 0, "end": 1, "entity": turn.text}]


def numbers(tmp_path, *texts):
    return save(tmp_path / "numbers.txt", "".join(f"==\nAnn: {text}\n" for text in texts))


def test_concurrency_keeps_the_order_and_totals_the_usage(tmp_path):
    path, output = numbers(tmp_path, *range(40)), tmp_path / "out"
    assert resolve(path, output, system=Uneven(), concurrency=4) == {"requests": 40}
    assert [row["mentions"][0]["entity"] for row in rows(output.read_text())] == [
        *map(str, range(40))
    ]


def test_it_reads_no_further_than_it_has_written(tmp_path, capsys):
    written = []

    class Watcher(Uneven):
        def step(self, turn):
            written.append(capsys.readouterr().out.count("\n"))
            return []

    resolve(numbers(tmp_path, 1, 2, 3), system=Watcher())
    assert written == [0, 1, 1]


def stopped(path, output, **arguments):
    with pytest.raises(CorefbenchError, match=r"unnamed_3 turn 0.*boom") as error:
        resolve(path, output, system=Uneven("3"), **arguments)
    return error.value


def test_a_stop_keeps_what_was_finished_under_another_name(tmp_path):
    output = save(tmp_path / "out.jsonl.gz", "earlier")
    error = stopped(numbers(tmp_path, 1, 2, 3), output, overwrite=True)
    (partial,) = tmp_path.glob("*partial*")
    assert f"is in {partial}. To go on, run again with resume=True" in error.__notes__[0]
    assert len(rows(gzip.decompress(partial.read_bytes()))) == 2
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("format", "name", "concurrency"),
    [("json", "out.gz", 1), ("marked", "out.txt", 1), ("rewritten", "out", 3)],
)
def test_a_resumed_file_is_that_of_one_go(tmp_path, format, name, concurrency):
    path, whole = numbers(tmp_path, "[1]", 2, 3, 4, 5), tmp_path / f"whole-{name}"
    resolve(path, whole, system=Uneven(), format=format)
    output, system = tmp_path / "new" / name, Uneven()
    stopped(path, output, format=format, concurrency=concurrency, resume=True)
    assert resolve(path, output, system=system, format=format, resume=True) == {"requests": 5}
    assert output.read_bytes() == whole.read_bytes()
    assert concurrency > 1 or system.seen == ["[1]", "2", "3", "4", "5"]  # With the replay.
    assert [*output.parent.iterdir()] == [output]


def test_resuming_after_a_cut_anywhere_in_the_journal(tmp_path):
    path = save(tmp_path / "in.txt", "==\nA: 1\nB: 1\n==\nA: 2\nB: 2\n==\nA: 3\n==\nA: 4")
    output, journal = tmp_path / "out", tmp_path / "out.journal"
    resolve(path, tmp_path / "whole", system=Uneven())
    stopped(path, output)
    content = journal.read_bytes()
    for size in range(content.index(b"\n") + 1, len(content), 37):
        save(journal, content[:size])
        with pytest.raises(CorefbenchError, match="unnamed_4"):
            resolve(path, output, system=Uneven("4"), resume=True)
        resolve(path, output, system=(system := Uneven()), resume=True)
        assert (output.read_text(), system.seen) == ((tmp_path / "whole").read_text(), [*"112234"])
        output.unlink()


def test_only_the_same_system_on_the_same_input_resumes(tmp_path):
    output = tmp_path / "out"
    stopped(numbers(tmp_path, 1, 2, 3), output)
    before = {path: path.read_bytes() for path in tmp_path.glob("out*")}
    for texts, arguments, message in [
        ([1, 2, 3], {"resume": False}, "out.journal exists"),
        ([1, 2, 3], {"system": "rules"}, "its system is 'Uneven', not 'rules'"),
        ([1, 9, 3], {}, "the input has changed at the dialogue unnamed_2"),
        ([1], {}, "the input has changed at the dialogue unnamed_2"),
        ([1, 2, 3], {"output": "-"}, "resuming needs a file"),
    ]:
        usual = {"output": output, "system": Uneven(), "resume": True}
        with pytest.raises(CorefbenchError, match=message):
            resolve(numbers(tmp_path, *texts), **usual | arguments)
        assert {path: path.read_bytes() for path in tmp_path.glob("out*")} == before
    resolve(path := numbers(tmp_path, 1, 2, "mended"), output, system=Uneven(), resume=True)
    assert [row["text"] for row in rows(output.read_text())] == ["1", "2", "mended"]
    with pytest.raises(CorefbenchError, match="out exists"):
        resolve(path, output, system=Uneven(), resume=True)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_turn_that_takes_too_long_stops_it(tmp_path, concurrency):
    path = numbers(tmp_path, 0, 1)
    with pytest.raises(CorefbenchError, match=r"turn 0: .*no answer within 0.01 s"):
        resolve(path, system=Uneven(), timeout=0.01, concurrency=concurrency)


def test_a_folder_is_no_output(cli, chat):
    assert ". is a folder" in cli("resolve", chat, "--system", "rules", "-o", ".").err


def test_an_invalid_answer_can_be_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(Uneven, "step", lambda self, turn: "she")
    usage = resolve(numbers(tmp_path, 1, 2), system=Uneven(), on_invalid="empty")
    assert usage == {"invalid_answers": 2}


def test_a_system_that_now_answers_differently_goes_on_only_on_request(tmp_path, monkeypatch):
    stopped(path := numbers(tmp_path, 1, 2, 3), tmp_path / "out")
    before = (tmp_path / "out.partial").read_bytes()
    monkeypatch.setattr(Uneven, "step", lambda self, turn: [])
    with pytest.raises(CorefbenchError, match="now answers unnamed_1 turn 0 differently"):
        resolve(path, tmp_path / "out", system=Uneven(), resume=True)
    assert (tmp_path / "out.partial").read_bytes() == before
    resolve(path, tmp_path / "out", system=Uneven(), resume=True, skip_replay=True)
    assert [len(row["mentions"]) for row in rows((tmp_path / "out").read_text())] == [1, 1, 0]


@pytest.mark.posix
def test_resuming_replaces_an_output_only_with_overwrite_and_keeps_it_private(tmp_path):
    stopped(path := numbers(tmp_path, 1, 2, 3), output := tmp_path / "out")
    save(output, "written since").chmod(0o600)
    with pytest.raises(CorefbenchError, match="out exists"):
        resolve(path, output, system=Uneven(), resume=True)
    assert output.read_text() == "written since"
    resolve(
        path, output, system=(system := Uneven()), resume=True, overwrite=True, skip_replay=True
    )
    assert (system.seen, len(rows(output.read_text()))) == (["3"], 3)
    assert output.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
@pytest.mark.posix
def test_a_full_disk_keeps_what_was_finished(tmp_path, cli):
    resource = pytest.importorskip("resource")
    arguments = ["resolve", numbers(tmp_path, *range(200)), "--system", "rules"]
    full = subprocess.run(
        [sys.executable, "-B", "-m", "corefbench", *arguments, "-o", tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        capture_output=True,
        text=True,
    )
    named = re.match(r"Error: (.*): File too large\n.*--resume", full.stderr)[1]
    assert Path(named).stat().st_size == 9000
    assert cli(*arguments, "-o", tmp_path / "out", "--resume").status == 0
    assert (tmp_path / "out").read_text() == cli(*arguments).out


def test_a_file_has_no_split_to_choose(cli, chat):
    assert "has no splits" in cli("resolve", chat, "--system", "rules", "--split", "test").err


@pytest.mark.slow
def test_a_killed_command_resumes(tmp_path, cli):
    path, output = numbers(tmp_path, 1, 2, 3, 4), tmp_path / "out.jsonl"
    arguments = ["resolve", path, "--system", f"{__file__}:Uneven"]
    killed = subprocess.run(
        [sys.executable, "-m", "corefbench", *arguments, "-o", output],
        env={**os.environ, "KILL_AT": "3"},
    )
    assert (killed.returncode, output.exists()) == (-9, False)
    assert len(rows((tmp_path / "out.partial.jsonl").read_text())) == 2
    assert "pass --resume" in cli(*arguments, "-o", output).err
    assert cli(*arguments, "-o", output, "--resume").err == "Usage: requests 4\n"
    assert output.read_text() == cli(*arguments).out


def test_a_program_and_an_offline_system_serve(cli, chat, capsys):
    answer = '{"mentions": [{"start": 0, "end": 1, "entities": [1, 2]}]}'
    script = save(
        chat.with_name("p.py"), f"import sys\nfor _ in sys.stdin: print({answer!r}, flush=True)"
    )
    out = cli("resolve", chat, "--command", f"{sys.executable} {script}").out
    assert rows(out)[0]["mentions"] == [
        {
            "start": 0,
            "end": 1,
            "text": "I",
            "entity": None,
            "name": None,
            "confidence": None,
            "entities": [1, 2],
        }
    ]

    class Offline:
        def resolve_dialogue(self, turns):
            return [json.loads(answer)["mentions"] for _ in turns]

    resolve(chat, system=Offline())
    assert capsys.readouterr().out == out


@pytest.mark.parametrize(
    ("content", "output", "message"),
    [
        (CHAT, "chat.txt", "also an input"),
        (CHAT + CHAT, "out", "dialogue a is repeated"),
        ("== a\n", "out", "holds no dialogue"),
    ],
)
def test_refusals(cli, tmp_path, content, output, message):
    path = save(tmp_path / "chat.txt", content)
    result = cli("resolve", path, "--system", "rules", "-o", tmp_path / output, "--overwrite")
    assert (result.status, path.read_text()) == (1, content)
    assert message in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("split", [[], ["--split", "train"]])
def test_a_prepared_folder_resolves_as_its_corpus(cli, tmp_path, split):
    folder = corefbench.prepare("sample", tmp_path)
    prepared, built_in = (
        cli("resolve", c, "--system", "rules", *split) for c in (folder, "sample")
    )
    assert (prepared.status, prepared.out) == (0, built_in.out)
