import json
import shlex
import sys

import msgspec
import pytest
from msgspec.structs import replace

from corefbench import (
    CorefbenchError,
    CorefbenchWarning,
    TextMention,
    evaluate,
    get_task,
    load_gold,
    run,
)
from corefbench.schema import Mention
from corefbench.tasks.live import pronoun_or_name
from corefbench.tasks.reg.items import reg_items
from tests.builders import gold_of, marked, save, save_turns

CALL = marked(
    "user: call Ann=ann/P or Bo=bo/P for me=u/Pp",
    "system: I=s/Pp told her=ann/Pp and Bo_Ray=bo/P you=u/Pp rang",
    name="call",
)
EMPTY = marked("user: play Blue=b/E", "system: got it=b/p", name="song")
TEXT = marked("user: text Cy=cy/P that he=cy/Pp won", name="text")
GOLD = gold_of(CALL, EMPTY, TEXT)
TASK = get_task("reg")


def rows(*answers):
    places = [("call", 1, 2, 3), ("call", 1, 4, 6), ("text", 0, 3, 4)]
    keys = ("dialogue_id", "turn", "start", "end", "pronoun")
    return [
        dict(zip(keys, (*place, answer), strict=True))
        for place, answer in zip(places, answers or [True] * 3, strict=True)
    ]


@pytest.fixture
def score(tmp_path):
    def score(rows, gold=GOLD, **options):
        return evaluate(save(tmp_path / "p.jsonl", rows), gold, task="reg", **options)

    return score


class Always:
    def __init__(self, answer=True):
        self.answer = answer
        self.contexts = []

    def use_pronoun(self, context):
        self.contexts.append(context)
        return self.answer


def contexts(dialogue):
    system = Always()
    run(system, gold_of(dialogue), task=TASK)
    return system.contexts


def test_items_are_later_third_person_mentions_of_people():
    talk = marked(
        "user: Ann=a/P Blue=b/E I=u/Pp she=c/Pp",
        "system: you=u/Pp Her=a/Pp it=b/Ep Ann=a Ann=a/Pp it=a/Pp they=a+c/Pp Uma=u/P",
    )
    assert [(i.place.start, i.pronoun) for i in reg_items(talk)] == [
        (1, True),
        (4, False),
        (5, False),
        (7, False),
    ]


def test_a_mention_that_encloses_the_target_is_neither_earlier_nor_shown():
    talk = marked("user: Ann=a/P", "system: a friend of hers=a/Pp left")
    for entity, items in [("friend", 1), ("a", 2)]:
        outer = Mention(0, 4, "a friend of hers", [entity], ["person"])
        turn = replace(talk.turns[1], mentions=[outer, *talk.turns[1].mentions])
        shown = contexts(replace(talk, turns=[talk.turns[0], turn]))
        assert len(shown) == items
        assert shown[-1].turns[1].mentions == []
    assert list(reg_items(replace(talk, turns=[turn]))) == []


@pytest.mark.parametrize(
    ("split", "items", "pronouns"), [("validation", 164, 84), ("test", 141, 64)]
)
def test_the_counts_of_mudoco(real_data, split, items, pronouns):
    domains = ["music", "news", "reminders", "weather"]
    data = load_gold("mudoco", split, data_dir=real_data("mudoco"), domains=domains)
    result = run(Always(), data, task=TASK)
    assert len(result.rows) == items
    assert result.evaluation.scores.metrics["pronoun"].precision == pronouns / items


def test_the_context_stops_before_the_mention():
    context = msgspec.to_builtins(contexts(CALL)[0])
    assert context["entity"] == 0
    assert context["turns"][1:] == [
        {
            "turn": 1,
            "domain": "reminders",
            "speakers": ["system"],
            "text": "I told",
            "tokens": ["I", "told"],
            "token_offsets": [(0, 1), (2, 6)],
            "sentence_starts": [0],
            "mentions": [
                {
                    "start": 0,
                    "end": 1,
                    "entity": 3,
                    "entity_types": ["person"],
                    "reference_types": ["personal_pronoun"],
                }
            ],
        }
    ]
    assert contexts(marked("user: Ann=a/P", "system: She=a/Pp left"))[0].turns[1].text == ""


def test_a_system_cannot_spoil_the_gold():
    class Vandal:
        def use_pronoun(self, context):
            for turn in context.turns:
                for mention in turn.mentions:
                    mention.entity_types.clear()
                for field in (turn.tokens, turn.token_offsets, turn.speakers, turn.mentions):
                    field.clear()
            return True

    before = msgspec.json.encode(GOLD)
    run(Vandal(), GOLD, task=TASK)
    assert msgspec.json.encode(GOLD) == before


def test_the_score_is_that_of_pronoun(score):
    assert score(rows()).to_dict()["metrics"] == {
        "pronoun": pytest.approx({"precision": 2 / 3, "recall": 1, "f1": 0.8})
    }
    result = score(rows(False, False, True)[::-1])
    assert vars(result.scores.metrics["pronoun"]) == {"precision": 1, "recall": 0.5, "f1": 2 / 3}
    assert result.dialogue_ids == ["call", "song", "text"]
    assert "|task:reg|" in str(result.signature)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (rows()[1:], r"1 item is missing, the first call turn 1 \[2, 3\)"),
        (rows() + rows()[:1], r"line 4: call turn 1: \[2, 3\) is repeated \(first on line 1"),
        ([*rows(), {**rows()[0], "start": 0, "end": 1}], r"\[0, 1\) is not an item"),
        ([*rows(), {**rows()[0], "dialogue_id": "x"}], "'x' is not in the gold"),
        ([{**row, "end": row["end"] - 1} for row in rows()], "Are the ends inclusive"),
        ([{**row, "turn": row["turn"] + 1} for row in rows()], "counted from 1"),
        (rows(True, 0.2, True), "line 2: Expected `bool`"),
        (rows(True, "false", True), "line 2: Expected `bool`"),
        ([{"corefbench": {"task": "pairs"}}, *rows()], "made for task='pairs'"),
    ],
)
def test_bad_files_are_refused(score, lines, message):
    with pytest.raises(CorefbenchError, match=message):
        score(lines)


def test_missing_items_are_no_pronouns_on_request(score):
    with pytest.warns(CorefbenchWarning, match="2 items are missing"):
        result = score(rows()[2:], allow_missing=True)
    assert (result.missing_turns, result.scores.metrics["pronoun"].recall) == (1, 0.5)


@pytest.mark.parametrize(
    ("system", "data", "message"),
    [
        (Always(0.1), GOLD, "call turn 1: the answer must be true or false, not 0.1"),
        (Always(None), GOLD, "true or false"),
        (object(), GOLD, "use_pronoun"),
        (Always(), gold_of(EMPTY), "has no items"),
    ],
)
def test_runs_that_cannot_be_scored(system, data, message):
    with pytest.raises(CorefbenchError, match=message):
        run(system, data, task=TASK)


def test_a_stopped_run_resumes(tmp_path):
    path = tmp_path / "p.jsonl"
    whole = run(Always(), GOLD, path, task=TASK).evaluation.to_dict()
    path.write_bytes(path.read_bytes()[:-10])
    system = Always()
    assert run(system, GOLD, path, task=TASK, resume=True).evaluation.to_dict() == whole
    assert [context.turns[0].text for context in system.contexts][-1] == "text Cy that"


def test_an_outside_program_can_enter(cli, tmp_path):
    program = (
        "import json, sys\n"
        "for context in map(json.loads, sys.stdin):\n"
        "    print(json.dumps({sys.argv[1]: context['entity'] == 0}), flush=True)"
    )
    corpus = save_turns(tmp_path / "c.jsonl", *GOLD.dialogues)

    def answer_with(key):
        command = shlex.join([sys.executable, "-c", program, key])
        return cli("run", "--command", command, "--task", "reg", "--corpus", corpus, "--json")

    assert json.loads(answer_with("pronoun").out)["metrics"]["pronoun"]["f1"] == 1
    assert 'not {"pronoun": true or false}' in answer_with("mentions").err


def test_a_live_dialogue_gets_the_context_of_the_task():
    people = [TextMention(12, 14, "Bo", 7), TextMention(5, 8, "Ann", "ann")]
    turns = [("user", "Call Ann or Bo.", people), ("system", "I told ", [])]
    system = Always()
    assert pronoun_or_name(system, turns, 7) == "pronoun"
    (context,) = system.contexts
    assert [(m.start, m.end, m.entity) for m in context.turns[0].mentions] == [(1, 2, 0), (3, 4, 1)]
    assert (context.entity, context.turns[1].text) == (1, "I told")
    assert pronoun_or_name(Always(False), turns, "ann") == "name"
    assert pronoun_or_name(system, turns, "stranger") == "name"
    assert pronoun_or_name(system, [], "ann") == "name"


def test_a_live_dialogue_with_bad_input():
    for start, end in (1, 2), (-4, -1), (5, -1):
        turn = ("user", "Call Ann.", [TextMention(start, end, "Ann", 0)])
        with pytest.raises(CorefbenchError, match="Offsets count characters"):
            pronoun_or_name(Always(), [turn], 0)
    with pytest.raises(CorefbenchError, match="no system for the reg task"):
        pronoun_or_name("reg", [], 0)
