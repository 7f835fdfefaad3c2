"""A chat-completions server on loopback, and the ways in which it answers."""

import json
import re
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Request(dict):
    @property
    def turns(self):
        return [json.loads(m["content"]) for m in self["messages"] if m["role"] == "user"]

    @property
    def text(self):
        return self.turns[-1]["text"]

    @property
    def system(self):
        return self["messages"][0]["content"]


def completion(content, finish_reason="stop", message=(), **fields):
    message = {"role": "assistant", "content": content, **dict(message)}
    choice = {"message": message, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 10, "completion_tokens": 3}
    return 200, {"model": "toy", "choices": [choice], "usage": usage, **fields}


def marked(copy):
    return completion(json.dumps({"marked": copy}))


def failure(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


def echo(request):
    """Marks each "I" as entity 1."""
    return marked(" ".join("[I|1]" if word == "I" else word for word in request.text.split(" ")))


STALL, HANG_UP = object(), object()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        request.path, request.headers = self.path, self.headers
        self.server.requests.append(request)
        answer = self.server.script.pop(0) if self.server.script else self.server.answer(request)
        self.close_connection = answer in (STALL, HANG_UP)
        if answer is STALL:
            self.server.stopped.wait()
        elif answer is HANG_UP:
            self.reply(*marked("cut short"), missing=20)
        else:
            self.reply(*answer)

    def reply(self, status, body, missing=0):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(data[: len(data) - missing])

    def log_message(self, *arguments):
        pass


class ChatServer(ThreadingHTTPServer):
    """Gives the answers in `script` first, and then those of `answer`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.script, self.answer = [], [], echo
        self.models, self.retry_after = ["toy", "other"], None
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def options(self, **more):
        return {"model": "toy", "base_url": self.url, **{k: str(v) for k, v in more.items()}}

    def flags(self, **more):
        return [f"--option={name}={value}" for name, value in self.options(**more).items()]

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


def _letters(text):
    return "".join(filter(str.isalnum, text))


class Oracle:
    """Replies with the gold as the prompt asks. It knows a turn only by what the request shows,
    and reuses only a number that stands in the request. `change` edits each copy."""

    def __init__(self, gold, change=lambda copy: copy):
        self.change = change
        self.places = defaultdict(list)
        for dialogue in gold.dialogues:
            turns = [turn for turn in dialogue.turns if turn.tokens]
            for index, turn in enumerate(turns):
                self.places[self.key(turn)].append(turns[: index + 1])

    @staticmethod
    def key(turn):
        return _letters("".join(turn.speakers)), _letters(turn.text)

    def __call__(self, request):
        shown = [(_letters(t["speaker"]), _letters(t["text"])) for t in request.turns]
        fitting = [p for p in self.places[shown[-1]] if [*map(self.key, p[-len(shown) :])] == shown]
        *before, turn = min(fitting, key=len)
        earlier = dict.fromkeys(e for t in before for m in t.mentions for e in m.entities)
        present = dict.fromkeys(e for m in turn.mentions for e in m.entities)
        numbers = {entity: str(n) for n, entity in enumerate(earlier | present, 1)}
        visible = set(request.turns[0].get("entities", ()))
        for message in request["messages"][2::2]:
            visible.update(re.findall(r"(?<=[|+])\d+", message["content"]))
        for entity in present:
            if entity in earlier and numbers[entity] not in visible:
                numbers[entity] = f"forgotten {numbers[entity]} at {turn.turn}"
        opening, closing = defaultdict(str), defaultdict(str)
        for mention in sorted(turn.mentions, key=lambda m: -m.start):
            labels = "+".join(numbers[entity] for entity in mention.entities)
            opening[turn.token_offsets[mention.start][0]] += "["
            closing[turn.token_offsets[mention.end - 1][1]] += f"|{labels}]"
        copy = "".join(closing[i] + opening[i] + c for i, c in enumerate([*request.text, ""]))
        return marked(self.change(copy))
