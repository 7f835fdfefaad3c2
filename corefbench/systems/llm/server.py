"""Asks a chat-completions server: waits out its faults, and leaves out what it refuses."""

import random
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec
import openai

from corefbench.credentials import HIDDEN, public_message
from corefbench.errors import CorefbenchError, excerpt, warn
from corefbench.systems.llm.cache import Cache
from corefbench.systems.llm.completions import FILTERED, Fault, Reply, Usage, read_completion
from corefbench.systems.usage import CACHED_REPLIES

_REPLY_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "marked_turn",
        "strict": True,
        "schema": {
            "type": "object",
            "properties": {"marked": {"type": "string"}},
            "required": ["marked"],
            "additionalProperties": False,
        },
    },
}
_ROOM_TO_THINK = 16_384
_NAMED_BY = {
    "response_format": ("response_format", "schema"),
    "temperature": ("temperature",),
    "max_tokens": ("token",),
    "max_completion_tokens": ("token",),
}
"""The parameters that a server may refuse, and the words by which its message names them."""
_FIRST_WAIT, _FIRST_WAIT_FOR_QUOTA, _LONGEST_WAIT = 0.5, 2.5, 120
"""In seconds. Each wait is twice the last, so five of them outlast a minute's quota."""


class Server:
    """Threads may share one. `structured` None tries a JSON schema, and does without if refused.

    `defaults` names the parameters of a request that the user did not choose, and that may change.
    """

    def __init__(
        self,
        base_url: str,
        key: str,
        *,
        structured: bool | None,
        defaults: Collection[str],
        retries: int,
        timeout: float,
        cache: Path | None,
    ) -> None:
        self.url = public_message(base_url)
        try:
            address = urlsplit(base_url)
            is_valid = (
                address.scheme in ("http", "https") and address.hostname and address.port != 0
            )
        except ValueError:
            is_valid = False
        if not is_valid:
            raise CorefbenchError(
                f"base_url must look like http://HOST:PORT/v1, not {excerpt(self.url)}."
            )
        if not (key.isascii() and key.isprintable()):
            raise CorefbenchError("the API key has a character that no HTTP header can carry.")
        self.cache = Cache(cache, [self.url, structured]) if cache else None
        self._key, self._retries = key, retries
        self._defaults = {*defaults, *(["response_format"] if structured is None else [])}
        self._refused = frozenset(["response_format"] if structured is False else [])
        self._takes_schema = self._thinks = False
        self._model: str | None = None
        path = address.path.rstrip("/").removesuffix("/chat/completions")
        self._client = openai.OpenAI(
            base_url=address._replace(path=path, query="").geturl(),
            default_query=dict(parse_qsl(address.query)),
            api_key=key or "none",  # The client wants one, which `_options` then leaves out.
            max_retries=0,  # It knows neither a fault under HTTP 200 nor a quota from a bill.
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
        )
        self._options: openai.RequestOptions = (
            {} if key else {"headers": {"Authorization": openai.Omit()}}
        )

    def reply(self, request: Mapping[str, Any], usage: Counter[str]) -> tuple[Reply, int]:
        """Return it with the server's count of the prompt's tokens, or 0 if there is none."""
        if self.cache and (reply := self.cache.get(request)):
            self._check_same_model(reply)
            usage[CACHED_REPLIES] += 1
            return reply, 0
        thinks = self._thinks
        reply, tokens = self._ask(request, usage, thinks=thinks)
        may_grow = "max_tokens" in self._defaults and not thinks
        if may_grow and reply.ran_out_thinking(request["max_tokens"]):
            self._thinks = True
            reply, tokens = self._ask(request, usage, thinks=True)
        if self.cache:
            self.cache.put(request, reply, tokens)
        return reply, tokens

    def _ask(
        self, request: Mapping[str, Any], usage: Counter[str], *, thinks: bool
    ) -> tuple[Reply, int]:
        room = {"max_tokens": _ROOM_TO_THINK} if thinks else {}
        try:
            reply, counts = self._negotiate({"response_format": _REPLY_FORMAT, **request, **room})
        except Fault as fault:
            if not fault.is_flagged:
                # Not chained: the server's words may hold the key.
                raise CorefbenchError(self._explained(fault, request["model"])) from None
            reply, counts = Reply("", FILTERED), Usage(0, 0)
        if self._model is None and reply.model:
            self._check_name(request["model"], reply.model)
        self._check_same_model(reply)
        usage["requests"] += 1
        usage["prompt_tokens"] += counts.prompt_tokens or 0
        usage["completion_tokens"] += counts.completion_tokens or 0
        if counts.prompt_tokens is None:
            usage["requests_without_token_counts"] += 1
        return reply, counts.prompt_tokens or 0

    def _negotiate(self, request: Mapping[str, Any]) -> tuple[Reply, Usage]:
        """A parameter counts as refused only once the request has succeeded without it."""
        refused = self._refused
        while True:
            body = dict(request)
            if "max_tokens" in refused:
                body["max_completion_tokens"] = body["max_tokens"]
            body = {name: value for name, value in body.items() if name not in refused}
            try:
                completion = self._retrying(body)
            except Fault as fault:
                if not (name := self._cause_of(fault, body)):
                    raise
                refused |= {name}
            else:
                self._refused |= refused
                self._takes_schema |= "response_format" in body
                return completion

    def _cause_of(self, fault: Fault, body: Mapping[str, Any]) -> str | None:
        """The parameter to try without. Any `max_tokens` may go under its newer name."""
        if fault.status not in (400, 422, 500, 501) or fault.is_flagged or fault.is_unpaid:
            return None
        limit = ["max_completion_tokens"] if "max_tokens" in self._defaults else []
        optional = body.keys() & {*self._defaults, *limit, "max_tokens"}
        for name, words in _NAMED_BY.items():
            if name in optional and not fault.may_pass and any(w in fault.words for w in words):
                return name
        # Servers without structured output fail on a schema in all sorts of ways.
        is_untried = "response_format" in optional and not self._takes_schema
        return "response_format" if is_untried else None

    def _retrying(self, body: Mapping[str, Any]) -> tuple[Reply, Usage]:
        for attempt in range(self._retries):
            try:
                return self._post(body)
            except Fault as fault:
                if not fault.may_pass:
                    raise
                first = _FIRST_WAIT_FOR_QUOTA if fault.is_throttled else _FIRST_WAIT
                backoff = first * 2 ** min(attempt, 8) * random.uniform(1, 1.25)
                time.sleep(min(fault.retry_after or backoff, _LONGEST_WAIT))
        return self._post(body)

    def _post(self, body: Mapping[str, Any]) -> tuple[Reply, Usage]:
        # `chat.completions.create` would check the type of every earlier message, at every turn.
        try:
            text = self._client.post(
                "/chat/completions", body=body, cast_to=str, options=self._options
            )
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("Retry-After", "")
            raise Fault(error.status_code, error.body or error.message, retry_after) from None
        except openai.APITimeoutError:
            raise Fault(408, "no reply in time") from None
        except openai.APIError as error:
            raise Fault(None, str(error.__cause__ or error)) from None
        return read_completion(text)

    def _check_name(self, asked: str, named: str) -> None:
        """llama.cpp answers to any name, and the prediction file would record the wrong one."""
        if asked.casefold() not in named.casefold():
            answers = f"{self.url} answers as {self._quoted(named)}"
            if self._models() == [named]:
                raise CorefbenchError(
                    f"{answers}, its only model, not as {asked!r}. Give that as the option model."
                )
            warn(f"{answers}, so {asked!r} is taken to be its alias for that model.")

    def _check_same_model(self, reply: Reply) -> None:
        self._model = self._model or reply.model
        if self._model and reply.model and reply.model != self._model:
            raise CorefbenchError(
                f"{self.url} has answered as {self._quoted(self._model)} and as "
                f"{self._quoted(reply.model)}, and a score is of one model. Name one that does not "
                f"change{', and give it a cache of its own' if self.cache else ''}."
            )

    def _explained(self, fault: Fault, model: str) -> str:
        status, said = fault.status, self._quoted(str(fault))
        if status is None:
            return f"cannot reach {self.url}: {said}. Is the server up?"
        if status == 408:
            return f"{self.url} gave no reply in time, at any try. Raise the option timeout."
        cause, advice = "keeps failing" if fault.may_pass else "refuses the request", ""
        if fault.is_unpaid:
            cause, advice = "finds no credit on the account", "Check its billing."
        elif fault.is_throttled:
            cause, advice = "still throttles", "Lower the concurrency, or wait for a daily quota."
        elif status in (401, 403):
            cause, advice = "refuses the key" if self._key else "wants a key", "Set OPENAI_API_KEY."
        elif "context" in fault.words and not fault.may_pass:
            advice = "Give the server a larger context, or lower the option context."
        elif status == 404 or (status == 400 and model.casefold() in fault.words):
            if (models := self._models()) and model not in models:
                cause = f"has no model {model!r}"
                advice = f"It serves {self._quoted(', '.join(models))}."
            elif status == 404:
                advice = "Check the option model, and base_url, which usually ends in /v1."
        elif status == 200 and "<html" in fault.words:
            advice = "Check base_url, which usually ends in /v1."
        return f"{self.url} {cause} (HTTP {status}: {said}). {advice}".strip()

    def _models(self) -> list[str]:
        with suppress(openai.APIError, ValueError, LookupError, TypeError):
            body = self._client.get(
                "/models", cast_to=str, options={**self._options, "timeout": 10}
            )
            return [str(model["id"]) for model in msgspec.json.decode(body)["data"]]
        return []

    def _quoted(self, text: str) -> str:
        """Servers repeat a key that they refuse."""
        return excerpt(public_message(text.replace(self._key, HIDDEN) if self._key else text), 300)
