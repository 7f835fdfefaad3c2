"""What a run costs, answers that are counted in place of stopping it, and trials."""

import json
from collections import Counter

import pytest

from corefbench import (
    CorefbenchError,
    CorefbenchWarning,
    CorpusSpec,
    compare,
    evaluate,
    get_task,
    load_gold,
    run,
)
from tests.builders import TOY, gold_of, marked
from tests.systems.test_command import program


class Paying:
    def __init__(self, at_last_turn=None):
        self.at_last_turn = at_last_turn
        self.usage = Counter(retries=0)

    def reset(self):
        self.usage["prompts"] += 1

    def step(self, turn):
        self.usage["tokens"] += len(turn.tokens)
        if self.at_last_turn and turn.text == "I locked it":
            return self.at_last_turn()
        return [{"start": 0, "end": 1, "entity": turn.speakers[0]}]


def test_each_turn_keeps_its_own_usage_and_a_resumed_run_counts_nothing_twice(tmp_path):
    path, total = tmp_path / "p", {"retries": 0, "prompts": 2, "tokens": 29}
    with pytest.raises(CorefbenchError):
        run(Paying(lambda: 1 / 0), TOY, path)
    result = run(Paying(), TOY, path, resume=True)
    assert [row.usage["tokens"] for row in result.rows] == [5, 6, 7, 5, 3, 3]
    assert result.usage == result.to_dict()["usage"] == evaluate(path, TOY).usage == total


def test_batches_and_offline_systems_are_counted():
    class Batched(Paying):
        def step_batch(self, turns):
            return {lane: self.step(turn) for lane, turn in turns.items()}

    class Whole:
        def __init__(self):
            self.inner = Paying()
            self.usage = self.inner.usage

        def resolve_dialogue(self, turns):
            return [*map(self.inner.step, turns)]

    for result in run(Batched(), TOY, batch_size=2), run(Whole(), TOY):
        assert result.usage == {"retries": 0, "tokens": 29}


def test_a_program_reports_usage_in_its_answers():
    answer = """print('{"mentions": [], "usage": {"requests": 2}}', flush=True); continue"""
    assert run(program(answer), TOY, concurrency=2).usage == {"requests": 2}
    assert "usage" not in run(program("pass"), TOY).to_dict()


def test_usage_that_cannot_be_added_up_is_not_silent():
    class Priced(Paying):
        def reset(self):
            self.usage["dollars"] = 0.5

    class Forgetting(Paying):
        def step(self, turn):
            self.usage = Counter(tokens=len(turn.tokens))
            return super().step(turn)

    with pytest.warns(CorefbenchWarning, match="usage 'dollars' is left out"):
        assert "dollars" not in run(Priced(), TOY).usage
    with pytest.raises(CorefbenchError, match="must be a running total"):
        run(Forgetting(), TOY)


@pytest.mark.parametrize("answer", [None, "she", [{"start": 0, "end": 9, "entity": 1}]])
def test_an_invalid_answer_can_be_counted(answer):
    with pytest.raises(CorefbenchError, match="pass on_invalid='empty'"):
        run(Paying(lambda: answer), TOY)
    result = run(Paying(lambda: answer), TOY, on_invalid="empty")
    assert [len(row.mentions) for row in result.rows] == [1, 1, 1, 1, 1, 0]
    assert result.evaluation.usage["invalid_answers"] == 1
    assert run(Paying(), TOY, on_invalid="empty").usage["invalid_answers"] == 0


def test_a_server_that_is_down_is_no_invalid_answer():
    def fail():
        raise CorefbenchError("the server is down.")

    def fail_later():
        yield fail()

    for misdeed in fail, fail_later:
        with pytest.raises(CorefbenchError, match="street turn 2: the server is down"):
            run(Paying(misdeed), TOY, on_invalid="empty")


def test_nonsense_from_a_program_is_counted_but_a_stray_print_never_shifts_its_answers(tmp_path):
    result = run(program("print('sorry', flush=True); continue"), TOY, on_invalid="empty")
    assert [len(row.mentions) for row in result.rows] == [1, 1, 1, 1, 0, 1]
    assert result.usage == {"invalid_answers": 1}
    stray = program("print('debug', flush=True); time.sleep(0.1)")
    with pytest.raises(CorefbenchError, match="answers may belong to other turns"):
        run(stray, TOY, tmp_path / "p", on_invalid="empty")
    assert "street" not in (tmp_path / "p.untrusted").read_text()


def test_a_choice_has_no_empty_answer():
    with pytest.raises(CorefbenchError, match="task='reg' has no empty answer"):
        run(Paying(), TOY, task=get_task("reg"), on_invalid="empty")


def test_a_trial_never_passes_for_the_whole_split(tmp_path, cli):
    trial, whole = tmp_path / "trial", tmp_path / "whole"
    arguments = ["run", "rules", "--corpus", "sample", "--json", "--max-dialogues"]
    ran = json.loads(cli(*arguments, "3", "-o", trial).out)
    assert (ran["dialogues"], ran["max_dialogues"]) == (3, 3)
    assert "variant:first-3" in ran["signature"]
    assert str(evaluate(trial, CorpusSpec("sample")).signature) == ran["signature"]
    assert "variant" not in json.loads(cli(*arguments, "8", "-o", whole).out)["signature"]
    with pytest.raises(CorefbenchError, match="with max_dialogues=3, so it cannot stand for all"):
        evaluate(trial, load_gold("sample"), allow_missing=True)
    for files in [trial, whole], [whole, trial]:
        with pytest.raises(CorefbenchError, match="max_dialogues"):
            compare(files)
    with pytest.raises(CorefbenchError, match="its max_dialogues is 3"):
        run("rules", load_gold("sample"), trial, resume=True)


def test_an_async_resolver_and_its_invalid_answers_in_the_pairs_task():
    class Awaiting(Paying):
        async def step(self, turn):
            return super().step(turn)

    gold = gold_of(marked("A: I=a/Pp locked it=b/Ep", "A: I=a/Pp do"))
    result = run(Awaiting(lambda: None), gold, task=get_task("pairs"), on_invalid="empty")
    assert [row.usage.get("invalid_answers") for row in result.rows] == [1, None]
