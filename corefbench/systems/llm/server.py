"""Asks a chat-completions server, through the `openai` client and its retries."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec
import openai
from msgspec import Struct

from corefbench.credentials import HIDDEN, public_message
from corefbench.errors import CorefbenchError, excerpt, warn
from corefbench.formats.output import refuse_unwritable, write_chunks

FILTERED = "content_filter"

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
_REFUSED_REQUEST = (400, 422, 500, 501)
"""What servers without structured output say to a schema."""


class Reply(Struct, frozen=True):
    text: str
    finish_reason: str | None = None


class _Message(Struct):
    content: Any = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None
    model: str | None = None


class Server:
    """Threads may share one. `structured` None tries a JSON schema, and does without if refused.

    The folder `cache` keeps a file for each reply, and processes may share it.
    """

    def __init__(
        self,
        base_url: str,
        key: str,
        *,
        structured: bool | None,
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
        self._key = key
        self._structured = structured
        self._has_named_model = False
        self._cache, self._origin = cache, [self.url, structured]
        if cache:
            refuse_unwritable(cache)
        path = address.path.rstrip("/").removesuffix("/chat/completions")
        self._client = openai.OpenAI(
            base_url=address._replace(path=path, query="").geturl(),
            default_query=dict(parse_qsl(address.query)),
            api_key=key or "none",  # The client wants one, which `_options` then leaves out.
            max_retries=retries,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
        )
        self._options: openai.RequestOptions = (
            {} if key else {"headers": {"Authorization": openai.Omit()}}
        )

    def reply(self, request: Mapping[str, Any], usage: Counter[str]) -> Reply:
        if self._cache is None:
            return self._ask(request, usage)
        key = hashlib.sha256(msgspec.json.encode([self._origin, request], order="sorted"))
        path = self._cache / f"{key.hexdigest()}.json"
        try:
            reply = msgspec.json.decode(path.read_bytes(), type=Reply)
            usage["cached_replies"] += 1
        except (OSError, ValueError, msgspec.DecodeError):  # A damaged file is a miss too.
            reply = self._ask(request, usage)
            write_chunks(path, [msgspec.json.encode(reply)])
        return reply

    def _ask(self, request: Mapping[str, Any], usage: Counter[str]) -> Reply:
        try:
            completion = self._completion(request)
        except openai.APIError as error:
            if error.code == FILTERED:
                usage["requests"] += 1
                return Reply("", FILTERED)
            # Not chained: the client's error may hold the key.
            raise CorefbenchError(self._explained(error, request["model"])) from None
        usage["requests"] += 1
        counts = completion.usage or _Usage()
        usage["prompt_tokens"] += counts.prompt_tokens or 0
        usage["completion_tokens"] += counts.completion_tokens or 0
        if counts.prompt_tokens is None:
            usage["requests_without_token_counts"] += 1
        self._check_model(request["model"], completion.model)
        choice = completion.choices[0] if completion.choices else _Choice()
        content = choice.message.content if choice.message else None
        if isinstance(content, list):
            content = "".join(str(p.get("text", "")) for p in content if isinstance(p, dict))
        text = content.encode(errors="replace").decode() if isinstance(content, str) else ""
        return Reply(text, choice.finish_reason)

    def _completion(self, request: Mapping[str, Any]) -> _Completion:
        structured = self._structured
        if structured is False:
            return self._post(request)
        try:
            completion = self._post({"response_format": _REPLY_FORMAT, **request})
        except openai.APIStatusError as error:
            if structured or error.status_code not in _REFUSED_REQUEST or error.code == FILTERED:
                raise
            completion = self._post(request)  # If this fails too, the schema was not the cause.
            self._structured = False
        else:
            self._structured = True
        return completion

    def _post(self, request: Mapping[str, Any]) -> _Completion:
        # `chat.completions.create` would check the type of every earlier message, at every turn.
        for _ in range(2):
            body = self._client.post(
                "/chat/completions", body=request, cast_to=str, options=self._options
            )
            # Unlike msgspec, json takes a reply that was cut in the middle of a character.
            with suppress(ValueError, msgspec.ValidationError, RecursionError):
                return msgspec.convert(json.loads(body), _Completion, strict=False)
        raise CorefbenchError(
            f"{self.url} answers with something other than a chat completion: "
            f"{self._quoted(body)}. Is base_url right? It usually ends in /v1."
        )

    def _check_model(self, asked: str, named: str | None) -> None:
        """llama.cpp answers to any name, and the prediction file would record the wrong one."""
        if named and not self._has_named_model:
            self._has_named_model = True
            if asked.casefold() not in named.casefold():
                warn(f"the server answers as {self._quoted(named)}, not as the model {asked!r}.")

    def _explained(self, error: openai.APIError, model: str) -> str:
        retried = f"after {self._client.max_retries + 1} tries" if self._client.max_retries else ""
        if isinstance(error, openai.APITimeoutError):
            return f"{self.url} gave no reply in time{retried and ', '}{retried} (option timeout)."
        if not isinstance(error, openai.APIStatusError):
            cause = self._quoted(str(error.__cause__ or error))
            return f"cannot reach {self.url}{retried and ' '}{retried}: {cause}. Is the server up?"
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        status, words = error.status_code, str(said).lower()
        answer = f"HTTP {status}: {self._quoted(str(said or error.message))}"
        if status in (401, 403):
            cause = "refuses the key" if self._key else "wants a key"
            return f"{self.url} {cause} ({answer}). Set OPENAI_API_KEY."
        if status == 429:
            return (
                f"{self.url} still throttles ({answer}). Lower the concurrency, or raise retries."
            )
        if "context" in words:
            return (
                f"{self.url} finds the request too long ({answer}). Give the server a larger "
                "context, or lower the option context."
            )
        if status == 404 or (status < 500 and model.lower() in words):
            if (models := self._models()) and model not in models:
                served = self._quoted(", ".join(models))
                return f"{self.url} has no model {model!r} ({answer}). It serves {served}."
            if status == 404:
                return (
                    f"{self.url} does not serve the model {model!r} ({answer}). Check the name, "
                    "and base_url, which usually ends in /v1."
                )
        return (
            f"{self.url} {'keeps failing' if status >= 500 else 'refuses the request'} ({answer})."
        )

    def _models(self) -> list[str]:
        with suppress(openai.APIError, ValueError, LookupError, TypeError):
            body = self._client.get(
                "/models", cast_to=str, options={**self._options, "max_retries": 0, "timeout": 10}
            )
            return [str(model["id"]) for model in msgspec.json.decode(body)["data"]]
        return []

    def _quoted(self, text: str) -> str:
        """Servers repeat a key that they refuse."""
        return excerpt(public_message(text.replace(self._key, HIDDEN) if self._key else text), 300)
