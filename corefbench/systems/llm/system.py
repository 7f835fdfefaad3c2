"""Makes the `llm` system from its options. It can be imported without the extra."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from corefbench.errors import CorefbenchError
from corefbench.formats.source import MIB, read_text
from corefbench.systems.llm.instructions import Instructions, Marking, load_examples
from corefbench.systems.options import Count, converted, typed_options
from corefbench.systems.protocols import SharedResolver

_SET_HERE = ("model", "messages", "stream", "n")
_Tokens = Annotated[int, Meta(ge=1)]


@typed_options
def llm(
    *,
    model: str = "",
    base_url: str = "",
    api_key: str = "",
    scheme: Marking | None = None,
    plurals: bool | None = None,
    prompt: str = "",
    examples: Count = 0,
    examples_from: str = "",
    context: Annotated[int, Meta(ge=1024)] = 8192,
    max_tokens: _Tokens | None = None,
    temperature: Annotated[float, Meta(ge=0, le=1e6)] | None = None,
    structured: Literal["auto", "true", "false"] = "auto",
    parameters: str = "{}",
    cache: str = "",
    retries: Count = 5,
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = 240,
) -> SharedResolver:
    """A language model behind any server of the OpenAI chat-completions protocol."""
    from corefbench.systems.llm.resolver import REPLY_LIMITS, LLMResolver
    from corefbench.systems.llm.server import Server

    if not (base_url := (base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()):
        raise CorefbenchError(
            "llm has no default host. Give the option base_url=http://HOST:PORT/v1, or set "
            "OPENAI_BASE_URL."
        )
    if not model.strip():
        raise CorefbenchError("llm needs the option model=NAME, as the server names it.")
    chosen = {"model": model.strip(), "temperature": temperature, "max_tokens": max_tokens}
    body: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    body |= _parameters(parameters)
    if body.get("max_completion_tokens"):
        body["max_tokens"] = None
    for name in REPLY_LIMITS:
        if body.get(name) is not None:
            body[name] = converted(name, body[name], _Tokens)
            if body[name] > context * 3 / 4:
                raise CorefbenchError(
                    f"{name}={body[name]} leaves the dialogue too little of context={context}, "
                    "which holds both the request and the reply."
                )
    server = Server(
        base_url,
        (api_key or os.environ.get("OPENAI_API_KEY", "")).strip(),
        structured=None if structured == "auto" else structured == "true",
        defaults=chosen.keys() - body.keys(),
        retries=retries,
        timeout=timeout,
        cache=Path(cache).expanduser() if cache else None,
    )
    if examples_from and not examples:
        raise CorefbenchError("the option examples_from needs examples=N as well.")
    instructions = Instructions(
        prompt=_prompt(Path(prompt).expanduser()) if prompt else None,
        scheme=scheme,
        plurals=plurals,
        example_count=examples,
        candidates=load_examples(examples_from) if examples_from else None,
    )
    return LLMResolver(server, instructions, {"temperature": 0.0, **body}, context)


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
