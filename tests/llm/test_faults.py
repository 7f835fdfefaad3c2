"""Servers that throttle, stall, cut replies, answer nonsense or refuse."""

import json
import re
import sys
from functools import partial
from hashlib import sha256

import pytest

from corefbench import (
    CorefbenchError,
    CorefbenchWarning,
    load_conversation,
    load_gold,
    resolve,
    run,
)
from tests.builders import TOY, dialogue, gold_of, save, save_turns
from tests.llm.servers import HANG_UP, STALL, completion, echo, failure

KEY = "sk-very-secret"
SAMPLE = load_gold("sample", "test")
CUT = completion('{"marked": "[I|1] know' + " know" * 140, "length")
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
        [HANG_UP],
    ],
)
def test_a_passing_fault_is_retried(server, fault):
    server.script = list(fault)
    mentions, usage = say(server, timeout=1)
    assert (mentions, usage["requests"], usage["invalid_answers"]) == (["I"], 1, 0)
    assert len(server.requests) == len(fault) + 1


UNREADABLE = [
    CUT,
    completion("[I|1] know" * 20, "length"),
    completion("[I|1] know" * 20 + "\ud83d", "length"),
    NONSENSE,
    completion(None),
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
        ((200, "<html>Welcome</html>"), {}, "Welcome.*Check base_url"),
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


def test_a_server_that_answers_to_any_name_does_not_lend_its_score_to_that_name(server):
    server.models = ["toy"]
    with pytest.raises(CorefbenchError, match="answers as 'toy', its only model, not as 'large'"):
        say(server, model="large")


def test_a_gateways_alias_is_pointed_out(server):
    with pytest.warns(CorefbenchWarning, match="answers as 'toy', so 'large' is taken to be"):
        assert say(server, model="large")[0] == ["I"]


def as_another(request):
    status, body = echo(request)
    return status, {**body, "model": "toy-mini"}


def test_a_change_of_model_stops_the_run_even_across_the_cache(server, tmp_path):
    server.answer = lambda request: (as_another if len(server.requests) > 30 else echo)(request)
    for _ in range(2):
        with pytest.raises(CorefbenchError, match="has answered as 'toy' and as 'toy-mini'"):
            run("llm", SAMPLE, options=server.options(cache=tmp_path))
    assert len(server.requests) == 32
    assert len([*tmp_path.iterdir()]) == 30


FAULTS_UNDER_200 = [
    (200, {"choices": [], "error": {"code": 502, "message": "upstream is down"}}),
    (200, {"error": "upstream is down"}),
    (200, [{"error": {"code": 503, "message": "upstream is down"}}]),
    completion("", choices=[], detail="upstream is down"),
    completion("", choices=[{"message": None}], detail="upstream is down"),
    completion("", choices=[{"finish_reason": "error", "error": {"message": "upstream is down"}}]),
    *(
        completion("[I|1] know upstream is down", reason)
        for reason in ("error", "abort", "insufficient_system_resource")
    ),
]


@pytest.mark.parametrize("fault", FAULTS_UNDER_200)
def test_a_fault_under_http_200_is_retried_never_cached_and_then_shown(server, tmp_path, fault):
    server.script = [fault] * 3
    with pytest.raises(CorefbenchError, match=r"keeps failing .*upstream is down"):
        say(server, cache=tmp_path, retries=2)
    assert (len(server.requests), [*tmp_path.iterdir()]) == (3, [])
    server.script = [fault]
    mentions, usage = say(server, cache=tmp_path)
    assert (mentions, usage["invalid_answers"]) == (["I"], 0)
    assert server.requests[-1] == server.requests[0]


@pytest.mark.parametrize(
    ("kept", "requests"),
    [
        ({"text": '{"marked": "[I|1] know"}', "finish_reason": "stop"}, 0),
        ({"text": "", "finish_reason": None}, 1),
        ({"text": "", "finish_reason": "stop"}, 1),
        ({"text": "", "finish_reason": "length"}, 1),
        ({"text": "<think>" + "Hmm. " * 100, "finish_reason": "length"}, 1),
        ({"text": '{"marked": "[I', "finish_reason": "length"}, 1),
        ({"text": "I know", "finish_reason": "error"}, 1),
    ],
)
def test_of_an_earlier_releases_cache_only_the_answers_are_used(server, tmp_path, kept, requests):
    say(server)
    messages = server.requests.pop()["messages"]
    request = {"model": "toy", "temperature": 0.0, "max_tokens": 134, "messages": messages}
    key = json.dumps([[server.url, None], request], sort_keys=True, separators=(",", ":"))
    (tmp_path / f"{sha256(key.encode()).hexdigest()}.json").write_text(json.dumps(kept))
    assert say(server, cache=tmp_path)[0] == ["I"]
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    "quota",
    [
        failure(429, "Rate limit reached", code="rate_limit_exceeded"),
        (429, [{"error": {"message": "Quota exceeded, check your plan and billing details."}}]),
        (200, {"error": {"code": 429, "message": "Provider returned error"}}),
    ],
)
def test_a_minutes_quota_is_waited_out(server, waits, quota):
    server.answer = lambda request: quota if sum(waits) < 60 else echo(request)
    assert say(server)[0] == ["I"]
    assert sum(waits) < 120


def test_retry_after_sets_the_wait(server, waits):
    server.script, server.retry_after = [failure(429, "slow down"), failure(503, "loading")], "7"
    say(server)
    assert waits == [7, 7]


@pytest.mark.parametrize(
    "bill",
    [
        failure(429, "You exceeded your current quota", code="insufficient_quota"),
        failure(402, "This request requires more credits, or fewer max_tokens", code=402),
        failure(400, "Your credit balance is too low"),
    ],
)
def test_an_empty_account_is_named_at_once(server, waits, bill):
    server.answer = lambda request: bill
    with pytest.raises(CorefbenchError, match=r"no credit .*Check its billing\.$"):
        say(server)
    assert (len(server.requests), waits) == (1, [])


@pytest.mark.parametrize(
    "flag",
    [
        failure(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt"),
        failure(400, "The response was filtered", code="content_filter"),
        failure(403, "This model requires moderation. Your input was flagged", code=403),
        failure(400, "Content Exists Risk"),
        failure(400, "Output blocked by content filtering policy"),
        failure(400, "Input data may contain inappropriate content."),
        failure(451, "The content is blocked.", type="censorship_blocked"),
        (200, {"choices": [], "promptFeedback": {"blockReason": "SAFETY"}}),
        completion(None, "content_filter: RECITATION"),
        completion("", choices=[{"finish_reason": "PROHIBITED_CONTENT"}]),
        completion(None, message={"refusal": "I cannot help with that."}),
    ],
)
def test_a_flagged_turn_is_invalid_and_costs_no_later_one(server, flag):
    server.answer = lambda request: flag if "met Zo" in json.dumps(request) else echo(request)
    with pytest.warns(CorefbenchWarning, match="withheld by a filter"):
        usage = run("llm", TOY, options=server.options()).usage
    assert (usage["requests"], usage["invalid_answers"]) == (7, 1)


@pytest.mark.filterwarnings("ignore:asked twice")
@pytest.mark.parametrize(
    ("reply", "good", "message"),
    [
        (NONSENSE, 0, "5 of the last 5 turns got no answer.*turtles"),
        (completion("", "length"), 0, "cut off.*larger context"),
        (completion(""), 30, "16 of the last 20 turns got no answer.*is empty"),
    ],
)
def test_a_run_whose_turns_nearly_all_fail_stops_unless_told_to_go_on(server, reply, good, message):
    server.answer = lambda request: reply if len(server.requests) > good else echo(request)
    with pytest.raises(CorefbenchError, match=f"(?s){message}.*on_invalid='empty'"):
        run("llm", SAMPLE, options=server.options())
    result = run("llm", SAMPLE, options=server.options(), on_invalid="empty")
    assert result.usage["invalid_answers"] == len(result.rows)


@pytest.mark.filterwarnings("ignore:asked twice")
@pytest.mark.parametrize("command", [run, resolve])
def test_a_short_run_whose_turns_all_fail_stops_too(server, tmp_path, command):
    server.answer = lambda request: NONSENSE
    chat = save(tmp_path / "chat.txt", "Ann: I met [Mia|Mia].\nBo: Call [her|Mia].")
    arguments = ["llm", chat] if command is run else [chat]
    start = partial(command, *arguments, tmp_path / "out.jsonl", options=server.options())
    start = start if command is run else partial(start, system="llm")
    for resume in False, True:
        with pytest.raises(CorefbenchError, match=r"2 of 2 turns got no answer.*on_invalid="):
            start(resume=resume)
    start(on_invalid="empty", overwrite=True)


def test_a_benchmark_does_not_reuse_a_run_without_answers(server, cli, tmp_path):
    server.answer = lambda request: NONSENSE
    chat = save(tmp_path / "chat.txt", "Ann: I met [Mia|Mia].\nBo: Call [her|Mia].")
    for _ in range(2):
        result = cli("benchmark", "llm", "--corpus", chat, "-o", tmp_path / "runs", *server.flags())
        assert "2 of 2 turns got no answer" in result.err


def test_a_reply_without_words_or_an_end_is_the_servers_fault(server):
    server.script = [completion(None, None)] * 2
    mentions, usage = say(server)
    assert (mentions, usage["requests"], usage["invalid_answers"]) == (["I"], 1, 0)


def with_context(limit, *, drops_messages):
    """Counts a token for four characters. Ollama drops the oldest turns, or cuts to the limit."""

    def answer(request):
        system, *sizes = (len(message["content"]) // 4 + 4 for message in request["messages"])
        while drops_messages and system + sum(sizes) > limit:
            del sizes[0]
        status, body = echo(request)
        return status, {**body, "usage": {"prompt_tokens": min(system + sum(sizes), limit)}}

    return answer


@pytest.mark.parametrize("drops_messages", [True, False])
def test_a_prompt_that_the_server_cuts_is_noticed_and_its_replies_are_not_kept(
    server, tmp_path, drops_messages
):
    turns = [
        ("Ann", f"I said {i} times that " + "you were right " * (i % 7), []) for i in range(60)
    ]
    gold = gold_of(dialogue("long", ("Ann", "I , me", [(0, 1, "ann"), (2, 3, "ann")]), *turns))
    server.answer = with_context(1200, drops_messages=drops_messages)
    with pytest.raises(CorefbenchError, match=r"cut the prompt: it read only 1,[12]\d\d tokens"):
        run("llm", gold, options=server.options(cache=tmp_path))
    fitted = [
        r for r in server.requests if sum(len(m["content"]) // 4 + 4 for m in r["messages"]) <= 1200
    ]
    assert 0 < len([*tmp_path.iterdir()]) <= len(fitted)
    assert len(run("llm", gold, options=server.options(context=1200)).rows) == 61


def test_missing_token_counts_do_not_pass_for_zero(server):
    server.script = [completion("[I|1] know", usage=None)]
    assert say(server)[1]["requests_without_token_counts"] == 1


@pytest.mark.parametrize("module", ["openai", "rapidfuzz"])
def test_a_missing_extra_is_named(server, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CorefbenchError, match=r"\[llm\]"):
        say(server)
