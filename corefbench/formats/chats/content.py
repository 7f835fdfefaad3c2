"""The spoken words in a message's content: no reasoning, tool call, tool output or picture."""

import re
from itertools import pairwise
from typing import Any

from corefbench.errors import excerpt

UNSPOKEN = re.compile(
    "tool|function|result|output$|think|thought|reason|summary|context|image|file|document"
)
"""In the type of a part."""
TEXT_KEYS = ("text", "value", "content", "refusal", "parts", "transcript", "transcription")
_PLAIN_TYPES = (None, "text", "input_text", "output_text", "refusal")
_JOINED = re.compile(r"[\s(\[\u201c].|.[\s.,;:!?)\]\u201d]", re.DOTALL)
"""The signs on the two sides of a boundary that needs no line break."""
_NOT_QUOTED = r"""(?<![`"'(*])(?<!\w\ )"""
_TOOL_TAGS = "(?:tool|function)_?(?:call|use|response|result|output)s?"
_BLOCK = r"""(?isx)(?P<code>```.*?```) | {free}<(?P<tag>{tags})>(?:(?!<(?P=tag)>).)*?</(?P=tag)>\s*
    | (?<![^\n])<(?:{tags})>.*"""
"""Code stays. The last is a block that was cut off."""
_TOOL_BLOCK = _BLOCK.format(free=_NOT_QUOTED, tags=_TOOL_TAGS)
_THOUGHT_TAGS = r"(?:\w+:)?think(?:ing)?|thoughts?|reasoning|scratchpad"
_MODEL_BLOCK = rf"""{_BLOCK.format(free=_NOT_QUOTED, tags=f"{_THOUGHT_TAGS}|{_TOOL_TAGS}")}
    | \A\s*\[THINK\].*?\[/THINK\] | \A\s*<\|begin_of_thought\|>.*?<\|end_of_thought\|>
    | <\|(?:begin|end)_of_solution\|> | \A\s*<\|(?:start|channel)\|>.*final<\|message\|>
    | <\|(?:end|return)\|>\Z | <details\ type="(?:reasoning|tool_calls)".*?</details>
    | \A(?:(?!<think>).)*?{_NOT_QUOTED}</think>"""
"""The last is of chat templates that put the opening tag in the prompt."""


def spoken_text(content: object, *, is_user: bool) -> str | None:
    """None if nothing is spoken. A user does not reason in tags, but may pass on a tool's output.

    >>> spoken_text("<think>Who?</think> Call her.", is_user=False)
    'Call her.'
    """
    if (text := _text(content)) is None:
        return None
    spoken = re.sub(_TOOL_BLOCK if is_user else _MODEL_BLOCK, r"\g<code>", text)
    return text if spoken == text else spoken.strip() or None


def _text(content: object) -> str | None:
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, list):
        return _joined([(part, text) for part in content if (text := _text(part)) is not None])
    if not isinstance(content, dict):
        raise ValueError(f"{excerpt(content)} is neither text nor a list of parts")
    kind = _type(content) or ""
    if UNSPOKEN.search(kind) or content.get("thought") is True:
        return None
    if kind.endswith("text") and not content.keys() & {*TEXT_KEYS}:
        raise ValueError(f"the part {excerpt(content)} has no `text`")
    recordings = [v for k, v in content.items() if "audio" in k and isinstance(v, dict)]
    values = (value for key in TEXT_KEYS if (value := content.get(key)) is not None)
    return _text(next(values, recordings))


def _type(part: Any) -> str | None:
    kind = isinstance(part, dict) and (part.get("type") or part.get("content_type"))
    return str(kind).lower() if kind else None


def _joined(parts: list[tuple[Any, str]]) -> str | None:
    """Blocks of text get a line break between them. Runs of a sentence, as in bold, get none."""
    if not parts:
        return None
    pieces = [parts[0][1]]
    for (before, last), (part, text) in pairwise(parts):
        is_run = _is_styled(before) or _is_styled(part) or _JOINED.match(last[-1:] + text[:1])
        pieces.append(text if is_run else "\n" + text)
    return "".join(pieces)


def _is_styled(part: Any) -> bool:
    return (kind := _type(part)) not in _PLAIN_TYPES and "audio" not in str(kind)
