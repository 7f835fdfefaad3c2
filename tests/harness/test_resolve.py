import gzip
import json
import sys
import time
from collections import Counter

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
        "mentions": [{"start": 5, "end": 8, "text": "her", "entity": mia, "name": "Mia"}],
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
    def __init__(self):
        self.usage = Counter()

    def fork(self):
        return Uneven()

    def reset(self):
        pass

    def step(self, turn):
        self.usage["requests"] += 1
        time.sleep(0.05 if turn.text == "0" else 0)
        if turn.text == "crash":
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


def test_a_stop_keeps_what_was_finished_under_another_name(tmp_path):
    output = save(tmp_path / "out.jsonl.gz", "earlier")
    with pytest.raises(CorefbenchError, match=r"unnamed_3 turn 0.*boom") as error:
        resolve(numbers(tmp_path, 1, 2, "crash"), output, system=Uneven(), overwrite=True)
    (partial,) = tmp_path.glob("*partial*")
    assert f"2 dialogues, is in {partial}" in error.value.__notes__[0]
    assert len(rows(gzip.decompress(partial.read_bytes()))) == 2
    assert output.read_text() == "earlier"


def test_a_program_and_an_offline_system_serve(cli, chat, capsys):
    answer = '{"mentions": [{"start": 0, "end": 1, "entities": [1, 2]}]}'
    script = save(
        chat.with_name("p.py"), f"import sys\nfor _ in sys.stdin: print({answer!r}, flush=True)"
    )
    out = cli("resolve", chat, "--command", f"{sys.executable} {script}").out
    assert rows(out)[0]["mentions"] == [
        {"start": 0, "end": 1, "text": "I", "entity": None, "name": None, "entities": [1, 2]}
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
