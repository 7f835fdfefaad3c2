"""Servers that throttle, stall, cut replies, answer nonsense or refuse."""

import json
import re
import sys

import pytest

from corefbench import CorefbenchError, CorefbenchWarning, load_conversation, run
from tests.builders import TOY, save_turns
from tests.llm.servers import HANG_UP, STALL, completion, echo, failure

KEY = "sk-very-secret"
CUT = completion('{"marked": "[I|1] kn', "length")
NONSENSE = completion("As a language model, I like turtles.")


def say(server, **options):
    conversation = load_conversation("llm", options=server.options(**options))
    return [m.text for m in conversation.say("Ann", "I know")], conversation.resolver.usage


@pytest.mark.parametrize(
    "fault",
    [
        [failure(429, "slow down")] * 5,
        [failure(503, "loading")],
        [(200, "<html>Bad gateway</html>")],
        pytest.param([STALL], marks=pytest.mark.slow),
        pytest.param([HANG_UP], marks=pytest.mark.slow),
    ],
)
def test_a_passing_fault_is_retried(server, fault):
    server.script = list(fault)
    mentions, usage = say(server, timeout=1)
    assert (mentions, usage["requests"], usage["invalid_answers"]) == (["I"], 1, 0)
    assert len(server.requests) == len(fault) + 1


UNREADABLE = [
    CUT,
    completion("[I|1] know", "length"),
    completion("[I|1] \ud83d", "length"),
    NONSENSE,
    completion(None),
    completion("", choices=[]),
    failure(400, "filtered", code="content_filter"),
]


@pytest.mark.parametrize("reply", UNREADABLE)
def test_an_unreadable_reply_is_asked_for_once_more(server, reply):
    server.script = [reply]
    mentions, usage = say(server)
    assert (mentions, usage["requests"], usage["invalid_answers"]) == (["I"], 2, 0)
    assert "response_format" in server.requests[1]
    assert server.requests[1].turns[-1]["note"].startswith("Your last reply")


def test_a_second_one_is_a_turn_without_mentions_and_the_run_goes_on(server):
    server.script = [NONSENSE, CUT, NONSENSE, NONSENSE]
    with pytest.warns(CorefbenchWarning, match="cut off at max_tokens") as warnings:
        result = run("llm", TOY, options=server.options())
    assert sum("asked twice" in str(warning.message) for warning in warnings) == 1
    assert [len(row.mentions) for row in result.rows] == [0, 0, 0, 0, 0, 1]
    assert (result.usage["requests"], result.usage["invalid_answers"]) == (8, 2)
    assert "turtles" not in json.dumps(server.requests)


def test_a_server_without_structured_output_is_asked_for_it_once(server):
    server.answer = lambda r: failure(400, "unknown field") if "response_format" in r else echo(r)
    assert run("llm", TOY, options=server.options()).usage["requests"] == 6
    assert ["response_format" in request for request in server.requests] == [True] + [False] * 6
    with pytest.raises(CorefbenchError, match=r"refuses the request .*unknown field"):
        say(server, structured="true")
    assert say(server, structured="false")[0] == ["I"]


@pytest.mark.parametrize(
    ("reply", "options", "message"),
    [
        (failure(401, f"Incorrect key {KEY}"), {}, "refuses the key"),
        (
            failure(404, "no such model"),
            {"model": "toy2"},
            "no model 'toy2' .* serves 'toy, other'",
        ),
        (failure(400, "Invalid model: ty"), {"model": "ty"}, "no model 'ty'"),
        ((404, "Not found"), {}, "base_url, which usually ends in /v1"),
        ((200, "<html>Welcome</html>"), {}, "other than a chat completion"),
        (failure(429, "quota"), {}, "still throttles .*quota"),
        (failure(503, "loading"), {}, "keeps failing .*loading"),
        (failure(400, "exceeds the available context size"), {}, "lower the option context"),
        (STALL, {"retries": 0, "timeout": 1}, "no reply in time"),
    ],
)
@pytest.mark.filterwarnings("default::corefbench.errors.CorefbenchWarning")
@pytest.mark.slow
def test_a_lasting_fault_stops_the_run_and_keeps_the_finished_dialogues(
    server, cli, tmp_path, monkeypatch, reply, options, message
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    corpus, path = save_turns(tmp_path / "toy.jsonl", *TOY.dialogues), tmp_path / "p.jsonl"
    command = ["run", "llm", *server.flags(**options), "--corpus", corpus, "-o", path]
    server.answer = lambda request: reply if "Oh no" in request.text else echo(request)
    result = cli(*command)
    assert result.status == 1
    assert re.search(f"street turn 1: .*{message}", result.err)
    assert "holds 1 of 2 dialogues" in result.err
    assert KEY not in result.err + path.read_text()

    server.answer = echo
    assert json.loads(cli(*command, "--resume", "--json").out)["usage"]["requests"] == 6


def test_a_server_that_is_down_is_named_without_its_password(server):
    server.stop()
    url = server.url.replace("://", "://ann:hunter2@")
    with pytest.raises(
        CorefbenchError, match=r"cannot reach http://\*\*\*@127.* server up"
    ) as error:
        say(server, base_url=url, retries=0)
    assert "hunter2" not in str(error.value)


def test_the_key_and_the_address_may_come_from_the_environment(server, monkeypatch):
    say(server)
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/chat/completions?api-version=1")
    say(server, base_url="")
    assert [(r.path, r.headers["Authorization"]) for r in server.requests] == [
        ("/v1/chat/completions", None),
        ("/v1/chat/completions?api-version=1", f"Bearer {KEY}"),
    ]


def test_an_answer_from_another_model_is_pointed_out(server):
    with pytest.warns(CorefbenchWarning, match="answers as 'toy', not as the model 'large'"):
        say(server, model="large")


def test_missing_token_counts_do_not_pass_for_zero(server):
    server.script = [completion("[I|1] know", usage=None)]
    assert say(server)[1]["requests_without_token_counts"] == 1


@pytest.mark.parametrize("module", ["openai", "rapidfuzz"])
def test_a_missing_extra_is_named(server, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CorefbenchError, match=r"\[llm\]"):
        say(server)
