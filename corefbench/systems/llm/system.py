"""Makes the `llm` system from its options. It can be imported without the extra."""

import os
from pathlib import Path
from typing import Any, cast, get_args

import msgspec

from corefbench.errors import CorefbenchError
from corefbench.formats.source import MIB, read_text
from corefbench.systems.llm.instructions import Instructions, Marking, load_examples
from corefbench.systems.option_values import (
    choice,
    from_extra,
    number,
    seconds,
    switch,
    whole_number,
)
from corefbench.systems.protocols import SharedResolver

_SET_HERE = ("model", "messages", "stream", "n")


def llm(
    *,
    model: str = "",
    base_url: str = "",
    api_key: str = "",
    scheme: str = "",
    plurals: str = "",
    prompt: str = "",
    examples: str = "0",
    examples_from: str = "",
    context: str = "8192",
    max_tokens: str = "",
    temperature: str = "0",
    structured: str = "auto",
    parameters: str = "{}",
    cache: str = "",
    retries: str = "5",
    timeout: str = "120",
) -> SharedResolver:
    """A language model behind any server of the OpenAI chat-completions protocol."""
    for module in ("openai", "rapidfuzz"):
        from_extra(module, "llm")
    from corefbench.systems.llm.cache import ReplyCache
    from corefbench.systems.llm.resolver import REPLY_LIMITS, LLMResolver
    from corefbench.systems.llm.server import Server

    if not (base_url := (base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()):
        raise CorefbenchError(
            "llm has no default host. Give the option base_url=http://HOST:PORT/v1, or set "
            "OPENAI_BASE_URL."
        )
    if not model.strip():
        raise CorefbenchError("llm needs the option model=NAME, as the server names it.")
    body: dict[str, Any] = {
        "model": model.strip(),
        "temperature": number("temperature", temperature),
        **_parameters(parameters),
    }
    if max_tokens:
        body["max_tokens"] = max_tokens
    size = whole_number("context", context, least=1024)
    for name in REPLY_LIMITS:
        if body.get(name) is not None:
            body[name] = whole_number(name, body[name], least=1)
            if body[name] > size * 3 / 4:
                raise CorefbenchError(
                    f"{name}={body[name]} leaves the dialogue too little of context={size}, "
                    "which holds both the request and the reply."
                )
    use_schema = None if str(structured).lower() == "auto" else switch("structured", structured)
    server = Server(
        base_url,
        (api_key or os.environ.get("OPENAI_API_KEY", "")).strip(),
        structured=use_schema,
        retries=whole_number("retries", retries, least=0),
        timeout=seconds("timeout", timeout),
    )
    count = whole_number("examples", examples, least=0)
    if examples_from and not count:
        raise CorefbenchError("the option examples_from needs examples=N as well.")
    instructions = Instructions(
        prompt=_prompt(Path(prompt).expanduser()) if prompt else None,
        scheme=cast(Marking, choice("scheme", scheme, *get_args(Marking))) if scheme else None,
        plurals=None if plurals == "" else switch("plurals", plurals),
        example_count=count,
        examples=load_examples(examples_from, count) if examples_from else (),
    )
    replies = ReplyCache(Path(cache).expanduser(), [server.url, use_schema]) if cache else None
    return LLMResolver(
        server, instructions, body, prompt=instructions.prompt, context=size, cache=replies
    )


def _parameters(text: str) -> dict[str, Any]:
    try:
        parameters = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise CorefbenchError(
            f'the option parameters must be a JSON object, such as {{"seed": 1}}: {error}.'
        ) from None
    if taken := [name for name in _SET_HERE if name in parameters]:
        raise CorefbenchError(f"the option parameters cannot set {taken[0]!r}.")
    return parameters


def _prompt(path: Path) -> str:
    if not (text := read_text(path, max_bytes=MIB).strip()):
        raise CorefbenchError(f"the prompt {path} is empty.")
    return text
