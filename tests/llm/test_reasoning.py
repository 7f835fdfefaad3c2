"""Models that think before they answer, and servers that refuse our default parameters."""

import json

import pytest

from corefbench import CorefbenchError, load_conversation, load_gold, run
from tests.llm.servers import Oracle, completion, echo, failure

pytestmark = pytest.mark.filterwarnings("ignore:the predictions have .* plural")
SAMPLE = load_gold("sample", "test")
ORACLE = Oracle(SAMPLE)
THOUGHT = "Let me look at each word in turn. " * 200
UNFINISHED = {
    "llama.cpp": completion("", "length", {"reasoning_content": THOUGHT}),
    "Ollama": completion("", "length", {"reasoning": THOUGHT}),
    "Gemini": completion("", choices=[{"finish_reason": "length"}]),
    "no word of it": completion("", "stop", {"reasoning": "Is it [I|1]? " + THOUGHT}),
    "Gemini, within the answer": completion('{"marked": "[I', "length"),
    "no parser": completion(f"<think>{THOUGHT}", "length"),
    "a template that opens the tag": completion(THOUGHT, "length"),
}


def limit_of(request):
    return request.get("max_tokens") or request.get("max_completion_tokens") or 10**6


def thinking(request, unfinished=UNFINISHED["Gemini"]):
    return unfinished if limit_of(request) < 3000 else ORACLE(request)


def as_openai(request):
    if "max_tokens" in request:
        message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        return failure(400, message, param="max_tokens", code="unsupported_parameter")
    if request.get("temperature", 1) != 1:
        return failure(400, "Unsupported value: 'temperature' does not support 0.0.")
    return thinking(request)


def as_vllm(request):
    if 4096 < limit_of(request) < 10**6:
        return 400, {"object": "error", "message": "This model's maximum length is 8192 tokens."}
    return thinking(request)


def perfect_run(server, concurrency=1, **options):
    options = server.options(**options)
    result = run("llm", SAMPLE, options=options, max_dialogues=3, concurrency=concurrency)
    assert result.evaluation.scores.conll_f1 == pytest.approx(1)
    assert result.usage["invalid_answers"] == 0
    return result


@pytest.mark.parametrize("kind", UNFINISHED)
def test_a_model_that_thinks_gets_room_for_one_wasted_request(server, tmp_path, kind):
    server.answer = lambda request: thinking(request, UNFINISHED[kind])
    turns = len(perfect_run(server, cache=tmp_path).rows)
    assert len(server.requests) == turns + 1
    assert perfect_run(server, cache=tmp_path).usage["cached_replies"] == turns


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", "thinking"])
def test_an_answer_among_the_reasoning_is_found(server, field):
    def answer(request):
        copy = ORACLE(request)[1]["choices"][0]["message"]["content"]
        return completion(None, message={field: f"Perhaps {json.dumps({'marked': '?'})}. {copy}"})

    server.answer = answer
    perfect_run(server)


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("answer", [as_openai, as_vllm])
def test_refused_defaults_are_given_up_once(server, answer, concurrency):
    server.answer = answer
    turns = len(perfect_run(server, concurrency).rows)
    assert len(server.requests) <= turns + 3 * concurrency
    assert all("response_format" in request for request in server.requests)


def test_the_users_own_limit_is_renamed_but_never_changed(server):
    server.answer = as_openai
    perfect_run(server, max_tokens=3500)
    assert {limit_of(request) for request in server.requests} == {3500}
    assert "max_completion_tokens" in server.requests[-1]
    server.answer = as_vllm
    with pytest.raises(CorefbenchError, match=r"refuses the request .*maximum length"):
        perfect_run(server, max_tokens=5000)


def test_the_users_own_temperature_is_never_dropped(server):
    server.answer = as_openai
    with pytest.raises(CorefbenchError, match=r"refuses the request .*'temperature'"):
        perfect_run(server, temperature=0)


def test_thinking_that_fills_the_servers_context_is_given_a_shorter_dialogue(server):
    server.answer = lambda r: UNFINISHED["llama.cpp"] if len(r.turns) > 18 else echo(r)
    conversation = load_conversation("llm", options=server.options(context=2048))
    assert all(conversation.say("Ann", f"I count {number}") for number in range(25))
