import msgspec
import pytest

from corefbench import CorefbenchError, PrefixResolver, benchmark, compare, evaluate, load_gold, run
from corefbench.formats import Header

SAMPLE = load_gold("sample")


class Waits:
    def __init__(self):
        self.calls = []

    def reset(self):
        pass

    def step(self, turn):
        return self.step_with_lookahead(turn, None)

    def step_with_lookahead(self, turn, following):
        self.calls.append((turn.turn, following and [later.turn for later in following], turn.text))
        for later in following or ():
            assert later.mentions is None
            later.tokens.clear()
        return [{"start": 0, "end": len(turn.tokens), "entity": str(turn.speakers)}]


def test_a_system_sees_so_many_later_turns_and_no_more():
    system, count = Waits(), len(SAMPLE.dialogues[0].turns)
    run(system, SAMPLE, lookahead=2, max_dialogues=1)
    assert [call[:2] for call in system.calls] == [
        (turn, [*range(turn + 1, min(turn + 3, count))]) for turn in range(count)
    ]
    run(system := Waits(), SAMPLE, lookahead=0)
    assert {call[1] for call in system.calls} == {None}


def test_a_lookahead_is_in_the_header_and_the_signature_and_survives_an_export(cli, tmp_path):
    late, online = tmp_path / "late.jsonl", tmp_path / "online.jsonl"
    result = run(Waits(), SAMPLE, late, lookahead=2)
    assert (result.header.lookahead, result.header.online) == (2, False)
    assert "lookahead" not in str(run(Waits(), SAMPLE, online).evaluation.signature)
    cli("export", late, "-o", tmp_path / "late.conll")
    for path in late, tmp_path / "late.conll":
        assert str(evaluate(path, SAMPLE).signature).endswith("|lookahead:2")
    printed = cli("eval", late).out
    assert "a lookahead of 2 turns" in printed
    assert "OFFLINE" not in printed
    with pytest.raises(CorefbenchError, match="signatures differ"):
        compare([late, online])
    with pytest.raises(CorefbenchError, match="its lookahead is 2, not 1"):
        run(Waits(), SAMPLE, late, lookahead=1, resume=True)


def test_a_header_with_a_lookahead_is_never_online():
    assert msgspec.json.decode('{"lookahead": 2, "online": true}', type=Header).online is False


def test_a_benchmark_keeps_each_lookahead_apart(tmp_path):
    for lookahead in 0, 1:
        table = benchmark({"w": Waits()}, ["sample"], output=tmp_path, lookahead=lookahead)
    assert "a lookahead of 1 turn" in table.caption
    assert {path.name for path in tmp_path.glob("w/*")} == {
        "sample-test.jsonl",
        "sample-test-lookahead-1.jsonl",
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "cannot wait for later turns"), (["--batch-size=2"], "cannot go together")],
)
def test_a_system_that_cannot_wait_is_refused(cli, flags, message):
    result = cli("run", "rules", "--corpus", "sample", "--lookahead", 1, *flags)
    assert (result.status, message in result.err) == (1, True)


def test_a_document_model_that_waits_keeps_a_first_mention():
    def first_words(turns):
        starts = [sum(len(turn.tokens) for turn in turns[:n]) for n in range(len(turns))]
        return [[(start, start + 1) for start in starts]] if len(turns) > 1 else []

    online, late = (run(PrefixResolver(first_words), SAMPLE, lookahead=k).rows for k in (0, 1))
    assert [len(row.mentions) for row in online[:3]] == [0, 1, 1]
    assert [[(m.start, m.entity) for m in row.mentions] for row in late[:3]] == [[(0, 0)]] * 3
