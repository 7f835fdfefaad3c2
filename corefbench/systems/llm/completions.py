"""What servers send for a chat completion: a reply of the model, or a fault of their own."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct

FILTERED = "content_filter"

# Beside OpenAI's words for `finish_reason`, Gemini, Mistral, DeepSeek and vLLM have their own.
_CUT_OFF = re.compile(r"(?i)length|max_tokens")
_WITHHELD = re.compile(r"(?i)filter|safety|recitation|block|prohibited|spii|refusal|sensitive")
_FAILED = re.compile(r"(?i)error|abort|insufficient|cancel|timeout")
_FLAGGED = re.compile(
    r"content[_ ]?(filter|policy|exists risk)|invalid_prompt|flagged|censorship|blockreason"
    r"|(prohibited|inappropriate|sensitive)[_ ]content"
)
_UNPAID = re.compile(r"insufficient[_ ](quota|credit|balance)|credit balance|billing_|suspended")
_ANSWER = re.compile(r'"marked"|\|\d')
_START = 40


class Reply(Struct, frozen=True):
    """The cache keeps it, so a new field needs a default."""

    text: str
    finish_reason: str | None = None
    model: str | None = None

    @property
    def is_cut_off(self) -> bool:
        return bool(_CUT_OFF.search(self.finish_reason or ""))

    @property
    def is_withheld(self) -> bool:
        return bool(_WITHHELD.search(self.finish_reason or ""))

    @property
    def has_failed(self) -> bool:
        return bool(_FAILED.search(self.finish_reason or ""))

    def ran_out_thinking(self, limit: int) -> bool:
        """Whether it is cut off, and not by an answer that used up `limit` tokens itself."""
        return self.is_cut_off and not (
            len(self.text) >= limit and _ANSWER.search(self.text, 0, _START)
        )


class Fault(Exception):
    """`status` is None if nothing came back. `error` is what the server sent, in any shape."""

    def __init__(self, status: int | None, error: Any, retry_after: str = "") -> None:
        if isinstance(error, list) and error:  # Gemini's.
            error = error[0]
        fields = error if isinstance(error, dict) else {}
        if isinstance(fields.get("error"), dict):
            fields = fields["error"]
        super().__init__(fields.get("message") or error)
        self.status = status
        self.words = str(error).casefold()
        self.retry_after = float(retry_after) if re.fullmatch(r"\d+\.?\d*", retry_after) else None
        codes = {str(status), str(fields.get("code"))}
        self.is_unpaid = "402" in codes or bool(_UNPAID.search(self.words))
        self.is_throttled = "429" in codes and not self.is_unpaid
        self.is_flagged = status in (200, 400, 403, 422, 451) and bool(_FLAGGED.search(self.words))

    @property
    def may_pass(self) -> bool:
        is_refusal = 400 <= (self.status or 0) < 500 and self.status not in (408, 409, 429)
        return not (is_refusal or self.is_unpaid or self.is_flagged)


class _Message(Struct):
    content: Any = None
    reasoning_content: Any = None
    reasoning: Any = None
    thinking: Any = None
    refusal: Any = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    model: str | None = None
    error: Any = None


def read_completion(body: str) -> tuple[Reply, Usage]:
    """Read the body of an HTTP 200, under which gateways also report their faults."""
    try:
        # Unlike msgspec, json takes a reply that was cut in the middle of a character.
        completion = msgspec.convert(json.loads(body), _Completion, strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise Fault(200, body) from None
    choice = completion.choices[0] if completion.choices else _Choice()
    message = choice.message or _Message()
    finish_reason = FILTERED if message.refusal else choice.finish_reason
    reply = Reply(_text(message.content), finish_reason, completion.model)
    error = completion.error or choice.error
    thought = _text(message.reasoning_content or message.reasoning or message.thinking)
    if error or reply.has_failed or not (reply.text or thought or finish_reason):
        raise Fault(200, error or body)
    if thought and not (reply.text.strip() or reply.is_cut_off or reply.is_withheld):
        # Under a JSON schema, a server's parser may take the whole answer for reasoning.
        # Reasoning without an answer was cut off, whatever the server says.
        fields = (thought, finish_reason) if '"marked"' in thought else ("", "length")
        reply = Reply(*fields, reply.model)
    return reply, completion.usage or Usage()


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
