import json
import random
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import requests
from fastapi.testclient import TestClient

import corefbench
from corefbench.baselines.rules import RuleResolver
from corefbench.conversation import service
from corefbench.errors import CorefbenchError


class Spy:
    def __init__(self, heard, before_step=lambda text: None):
        self.heard, self.before_step, self.rules = heard, before_step, RuleResolver()

    def fork(self):
        return Spy(self.heard, self.before_step)

    def reset(self):
        self.rules.reset()

    def step(self, turn):
        self.heard.append(turn.text)
        self.before_step(turn.text)
        return self.rules.step(turn)


def chat(*texts):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": t} for n, t in enumerate(texts)]}


def client(system=None, **settings):
    return TestClient(service.create_app(system or RuleResolver(), **settings))


def test_the_next_turn_costs_one_step_and_a_repeat_none():
    with client(Spy(heard := [])) as http:
        texts = ["I met Mia.", "Nice.", "Call her."]
        answers = [http.post("/resolve", json=chat(*texts[:n])).json() for n in (1, 3, 3)]
    assert heard == texts
    assert answers[1] == answers[2] == corefbench.resolve([chat(*texts)], system="rules")[-1]
    assert answers[1]["rewritten"] == "Call Mia."


@pytest.mark.parametrize("cache", [0, 5, 100])
def test_interleaved_callers_with_one_opening_get_only_their_own(cache):
    names = ["Mia", "Susan", "Mary", "Sarah", "Emma", "Linda"]
    chats = [["Hi.", "Hello.", f"I met {name}.", "Good.", "Call her."] for name in names]
    asked = [chat(*texts[:n]) for texts in chats * 2 for n in range(1, 6)]
    random.Random(0).shuffle(asked)
    last = {row["dialogue_id"]: row for row in corefbench.resolve(asked, system="rules")}
    with client(cache=cache, concurrency=4) as http, ThreadPoolExecutor(4) as pool:
        bodies = [body | {"id": name} for body, name in zip(asked, last, strict=True)]
        assert [*pool.map(lambda b: http.post("/resolve", json=b).json(), bodies)] == [
            *last.values()
        ]


def test_the_longest_unused_state_is_dropped():
    with client(Spy(heard := []), cache=2) as http:
        for text in "abacab":
            http.post("/resolve", json=chat(text))
    assert heard == [*"abcb"]


@pytest.mark.parametrize(
    "body",
    [
        {"conversations": [{"from": "human", "value": "Bo lost his keys."}]},
        [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Bo lost his keys."}]},
        ],
    ],
)
def test_a_conversation_may_have_any_shape_of_chats(body):
    assert client().post("/resolve", json=body).json()["rewritten"] == "Bo lost Bo's keys."


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        (b'{"messages": "\xff"}', 400, "not JSON"),
        (b'[{"role": "user", "content": "\\ud800"}]', 400, "not JSON"),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b"3", 422, "must be an object"),
        (b'{"messages": []}', 422, "no message is a turn"),
        (b'{"messages": [{"content": "Hi"}]}', 422, "no `role`"),
        (b" " * (service.MAX_BODY + 1), 413, "over 4 MiB"),
        (json.dumps(chat(*["Hi"] * 1001)).encode(), 413, "1,001 turns"),
        (json.dumps(chat("a" * 200_001)).encode(), 413, "characters"),
    ],
)
def test_a_bad_request_is_told_the_cause_and_the_service_goes_on(body, status, cause):
    with client() as http:
        refusal = http.post("/resolve", content=body)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True)
        assert http.post("/resolve", json=chat("Hi")).status_code == 200


def test_a_failure_of_the_system_spoils_no_state():
    with client(Spy([], lambda text: 1 / len(text.strip("!")))) as http:
        failed = http.post("/resolve", json=chat("I met Mia.", "!"))
        assert (failed.status_code, "ZeroDivisionError" in failed.text) == (503, True)
        assert http.post("/resolve", json=chat("I met Mia.", "Call her.")).json()["turn"] == 1


def test_a_hung_turn_is_answered_and_shows_in_the_health():
    go = threading.Event()
    with client(Spy([], lambda _: go.wait(30)), concurrency=1, timeout=0.3) as http:
        answers = [http.post("/resolve", json=chat("Hi")), http.get("/health")]
        go.set()
    assert [answer.status_code for answer in answers] == [503, 503]


def test_a_full_queue_is_refused_while_health_answers(monkeypatch):
    monkeypatch.setattr(service, "MAX_WAITING", 1)
    go = threading.Event()
    system = Spy([], lambda _: go.wait(30))
    with client(system, concurrency=1) as http, ThreadPoolExecutor(3) as pool:
        sent = as_completed([pool.submit(http.post, "/resolve", json=chat(t)) for t in "abc"])
        first = next(sent).result()
        assert http.get("/health").json()["loaded"]
        go.set()
        assert (first.status_code, first.headers["Retry-After"]) == (503, "1")
        assert [future.result().status_code for future in sent] == [200, 200]


@pytest.mark.parametrize(
    ("token", "headers", "status"),
    [
        ("sesame", {}, 401),
        ("sesame", {"Authorization": "Bearer other"}, 401),
        ("sesame", {"Authorization": b"Bearer \xe9"}, 401),
        ("sesame", {"Authorization": "Bearer sesame"}, 200),
        (None, {"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_who_may_call(token, headers, status):
    assert (
        client(token=token).post("/resolve", json=chat("Hi"), headers=headers).status_code == status
    )


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.org"])
def test_only_loopback_is_served_without_a_token(cli, monkeypatch, host):
    monkeypatch.setenv(service.TOKEN, " ")
    monkeypatch.setattr(service.uvicorn, "run", lambda *_, **__: pytest.fail("it listens"))
    done = cli("serve", "--system", "rules", "--host", host)
    assert (done.status, service.TOKEN in done.err) == (1, True)


def test_a_system_without_forks_is_refused():
    class Single(RuleResolver):
        def reset(self):
            super().reset()

    with pytest.raises(CorefbenchError, match=r"needs a method `fork\(\)`"):
        service.create_app(Single())


def test_the_example_on_the_openapi_page_works():
    with client() as http:
        body = http.get("/openapi.json").json()["paths"]["/resolve"]["post"]["requestBody"]
        answer = http.post("/resolve", json=body["content"]["application/json"]["example"])
        assert (http.get("/docs").status_code, answer.json()["rewritten"]) == (200, "call Mia")


@pytest.mark.slow
def test_the_command_listens_on_loopback_and_logs_nothing_that_was_said():
    command = [sys.executable, "-m", "corefbench", "serve", "--system", "rules", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as server, requests.Session() as http:
        try:
            http.trust_env = False
            url = next(filter(None, (re.search(r"http://\S+", x) for x in server.stdout)))[0]
            assert url.startswith("http://127.0.0.1:")
            answer = http.post(f"{url}/resolve?Mia", json=chat("I met Mia.", "Call her."))
            assert answer.json()["rewritten"] == "Call Mia."
            assert http.post(f"{url}/resolve", json=["Mia"]).status_code == 422
        finally:
            server.terminate()
        assert "Mia" not in server.stdout.read()
