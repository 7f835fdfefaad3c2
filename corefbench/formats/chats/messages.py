"""A message, be it an object in a list or a table's row, and the dialogue that messages make."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.chats.content import spoken_text
from corefbench.formats.chats.ordering import spoken_order
from corefbench.formats.chats.raw_text import cell_text, text_dialogue
from corefbench.formats.document import UNNAMED
from corefbench.formats.parse_warnings import ParseWarnings
from corefbench.schema import Dialogue

USERS = ("user", "human")
ASSISTANTS = ("assistant", "ai", "gpt", "model", "bot", "gemini")
_TOOL = re.compile(r"(?:tool|function)(?:s|call|use|response|result|output|return|message)*")
_REASONING = ("thought", "thoughts", "think", "thinking", "reasoning")
_MACHINERY = ("developer", "ipython", "observation", "environment")
_STAMP = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T,]+\d\d?:\d\d")
_MESSAGE = "(?:message|msg|utterance|utt|line)"
_EVENT = "sen[dt]|created?|posted|published|received|inserted|start(?:ed)?|begin|originserver"
_ORDER_KEY = rf"""(?x)
    (?P<number> turn(?:id)? | utt(?:erance)?id | seq(?:uence)?(?:id)? | position
      | (?:turn|seq|sequence|{_MESSAGE})(?:index|idx|number|num|no|nr|order|seq) )
    | (?P<id> (?:{_MESSAGE}|row)?id | index | idx | (?:sort)?order | ordinal | step )
    | (?P<time> (?: (?:{_MESSAGE}|event|creation|{_EVENT})? (?:timestamp|datetime|date|time|ts)
      | (?:{_EVENT})(?:at|on)? ) (?:sent|created|utc|iso|ms|s|secs?|seconds|unix|unixtime)?
      | when )"""


class Message(NamedTuple):
    role: str
    name: str
    text: str | None
    """None if nothing is spoken."""
    number: str
    id: str
    times: dict[str, str]
    stamp: str
    """The first value that looks like a date with a time, whatever its key."""

    @property
    def is_system(self) -> bool:
        return self.role.lower() == "system"


@lru_cache(maxsize=1024)
def plain_key(key: str) -> str:
    """`Dialogue ID` is `dialogue_id`."""
    return re.sub(r"[\W_]", "", key.casefold())


@lru_cache(maxsize=1024)
def order_kind(key: str) -> str | None:
    """`number`, `id` or `time`, if this plain key says where a message stands."""
    return match.lastgroup if (match := re.fullmatch(_ORDER_KEY, key)) else None


def read_message(role: object, name: object, content: object, fields: Mapping[str, Any]) -> Message:
    """`fields` are all that it has, by their plain keys. Raises ValueError."""
    role, name = cell_text(role), normalize("NFC", cell_text(name))
    who = plain_key(role or name)
    is_spoken = _is_spoken(who, fields, has_role=bool(role))
    text = spoken_text(content, is_user=who in USERS) if is_spoken else None
    if not text and any(fields.get(key) for key in ("toolcalls", "functioncall")):
        text = None
    if text and "sendername" in fields:
        name, text = map(_from_messenger, (name, text))
    found: dict[str, dict[str, str]] = {"number": {}, "id": {}, "time": {}}
    for key, value in fields.items():
        if kind := order_kind(key):
            found[kind][key] = cell_text(value)
    number, serial = (next(iter(found[kind].values()), "") for kind in ("number", "id"))
    texts = (str(value) for value in fields.values() if isinstance(value, str | datetime))
    stamp = next(filter(_STAMP.match, texts), "")
    return Message(role, name, text, number, serial, found["time"], stamp)


def _is_spoken(who: str, fields: Mapping[str, Any], *, has_role: bool) -> bool:
    kind = plain_key(cell_text(fields.get("type")))
    if _TOOL.fullmatch(who) or _TOOL.fullmatch(kind) or fields.get("isthought") is True:
        return False
    if cell_text(fields.get("subtype")).startswith(("channel_", "group_")):  # A notice of Slack's.
        return False
    if who in ASSISTANTS:
        return kind not in _REASONING and fields.get("channel") != "analysis"
    return not (fields.get("toolcallid") or (has_role and who in (*_REASONING, *_MACHINERY)))


def _from_messenger(text: str) -> str:
    """Messenger and Instagram export each byte of UTF-8 as a character of its own."""
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def dialogues_of(
    path: Path, corpus: str, conversations: Iterable[tuple[str, list[Message]]]
) -> Iterator[Dialogue]:
    """Each conversation comes with its id, which may be empty. What is no turn is counted."""
    left_out = ParseWarnings(path)
    for position, (name, messages) in enumerate(conversations, 1):
        name = name or f"{UNNAMED}{position}"
        try:
            turns = turns_among(messages)
        except ValueError as error:
            raise CorefbenchError(
                f"{path}: the order of the dialogue {excerpt(name)} is not certain: {error}. "
                "Give each message a number of its own under `turn`, and each dialogue an id."
            ) from None
        silent = sum(message.text is None for message in messages)
        for kind, count in [
            ("message without speech left out, such as a tool's, reasoning or a picture", silent),
            ("system prompt or notice left out", len(messages) - silent - len(turns)),
            ("conversation without a turn left out", not turns),
        ]:
            left_out.add(kind, name, count)
        if turns:
            yield text_dialogue(corpus, name, ((m.name or m.role, m.text or "") for m in turns))
    left_out.report()


def turns_among(messages: list[Message]) -> list[Message]:
    """Task corpora call the assistant `system`. Then it answers, and no other role does."""
    spoken = [message for message in messages if message.text is not None]
    others = [message for message in spoken if not message.is_system]
    roles = {message.role.lower() for message in others}
    has_assistant = any(message.role.lower() in ASSISTANTS for message in messages)
    if len(others) < len(spoken) and len(roles) == 1 and not has_assistant:
        spoken = _in_order(spoken)
        if any(message.is_system for message in dropwhile(lambda m: m.is_system, spoken)):
            return spoken
    return _in_order(others)


def _in_order(messages: list[Message]) -> list[Message]:
    keys = dict.fromkeys(key for message in messages for key in message.times)
    times = {key: [message.times.get(key, "") for message in messages] for key in keys}
    ids, stamps = [m.id for m in messages], [m.stamp for m in messages]
    order = spoken_order([m.number for m in messages], times, ids, stamps)
    return [messages[index] for index in order]
