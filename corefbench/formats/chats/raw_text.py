"""Dialogues from sources that have text but no tokens."""

import math
import re
from collections.abc import Iterable, Sequence

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.format import Contents, ReadOptions, Source
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import Dialogue, Turn

_MACHINERY = "system developer tool function ipython observation"
_CALLS = "function_call function_response tool_call tool_response tool_result"
SILENT_ROLES = frozenset([*_MACHINERY.split(), *_CALLS.split()])
"""A message in one of these roles is no turn."""
_UNSPOKEN_PART = re.compile("tool|function|result|think|reason|summary|image|file|document")


def text_turn(
    corpus: str, dialogue_id: str, number: int, speakers: Sequence[str], text: str, domain: str = ""
) -> Turn:
    utterance = make_utterance(text, speakers, turn=number)
    return Turn(
        corpus=corpus,
        dialogue_id=dialogue_id,
        turn=number,
        source_id=str(number),
        domain=domain,
        speakers=utterance.speakers,
        text=text,
        tokens=utterance.tokens,
        token_offsets=utterance.token_offsets,
        sentence_starts=utterance.sentence_starts,
        mentions=[],
    )


def text_dialogue(corpus: str, dialogue_id: str, said: Iterable[tuple[str, str]]) -> Dialogue:
    """Each of `said` is a turn's speaker and its text."""
    turns = [
        text_turn(corpus, dialogue_id, number, split_names(speaker), text)
        for number, (speaker, text) in enumerate(said)
    ]
    return Dialogue(corpus, dialogue_id, turns)


def unlabelled(source: Source, reading: ReadOptions, dialogues: Iterable[Dialogue]) -> Contents:
    """As predictions, a format that cannot hold a mention would score 0."""
    if reading.role == "predictions":
        raise CorefbenchError(f"{source.path} holds conversations without labels, not predictions.")
    return Contents(dialogues=dialogues)


def content_text(content: object) -> str | None:
    """Join the text parts of a message. None if it has none, as a tool call or a picture."""
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, list):
        texts = [text for part in content if (text := content_text(part)) is not None]
        return "\n".join(texts) if texts else None
    if not isinstance(content, dict):
        raise ValueError(f"{excerpt(content)} is neither text nor a list of parts")
    kind = cell_text(content.get("type")).lower()
    if _UNSPOKEN_PART.search(kind) or content.get("thought") is True:
        return None
    keys = [key for key in ("text", "value", "content", "refusal", "parts") if key in content]
    if kind.endswith("text") and not keys:
        raise ValueError(f"the part {excerpt(content)} has no `text`")
    return next((content_text(content[key]) for key in keys if content[key] is not None), None)


def cell_text(value: object) -> str:
    """An id or a name. A column with gaps comes out of pandas as floats."""
    if isinstance(value, dict):  # An author, as Discord and others export one.
        keys = ("name", "display_name", "username", "role", "id")
        return cell_text(next((value[key] for key in keys if value.get(key)), str(value)))
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def split_names(speaker: str) -> list[str]:
    """`Ann & Bo` speak together."""
    return [name.strip() for name in speaker.split(" & ") if name.strip()]
