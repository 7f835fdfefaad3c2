"""A conversation as JSON, and the checks that it goes on with the system that began it."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec import Struct

from corefbench.credentials import public_options
from corefbench.errors import CorefbenchError, warn
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.json_rows import JSON_ERRORS
from corefbench.schema import PredictedMention
from corefbench.systems.spec import class_fingerprint, spec_of

FORMAT_VERSION = 1


def saved_spec(system: object) -> dict[str, str]:
    """Options and a program's arguments may hold secrets, so only their hash is here."""
    spec = spec_of(system)
    settings = enumerate(spec.command) if spec.command else public_options(spec.options).items()
    options = [ascii(f"{name}={value}").encode() for name, value in settings if name != "device"]
    fields = {
        "kind": type(system).__qualname__,
        "name": "command" if spec.command else spec.reference and PurePath(spec.name).name,
        "model": spec.model,
        "options": options and fingerprint(options),
        "code": spec.code,
    }
    return {key: str(value) for key, value in fields.items() if value}


def is_same_system(system: object, now: dict[str, str], saved: dict[str, str]) -> bool:
    """Refuse another system. Warn, and return False, where it may be another."""
    name, saved_name = (each.get("name", each.get("kind")) for each in (now, saved))
    differing = {key for key in now | saved if now.get(key) != saved.get(key)}
    difference = ""
    if not ("name" in now and "name" in saved):
        difference = f"is {name}" if "kind" in differing else ""
    elif "model" in differing:
        difference = f"is another model, {name}"
    elif "name" in differing and "model" not in now:
        difference = f"is {name}"
    elif "options" in differing:
        difference = "has other options"
    began = f"the conversation was saved with {saved_name}"
    if difference:
        raise CorefbenchError(
            f"{began}, and this system {difference}. Use that system, or say the turns again to a "
            "new conversation."
        )
    # An older save has the hash of the class, also of a system that names files.
    is_same_code = "code" not in differing or saved.get("code", "") == class_fingerprint(system)
    if is_same_code and ("name" in now) == ("name" in saved):
        return True
    warn(f"{began}, whose code or settings were not the same. Its turns are replayed.")
    return False


class SavedTurn(Struct, frozen=True):
    speakers: list[str]
    text: str
    mentions: list[PredictedMention]
    """In characters."""


class SavedConversation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    corefbench_conversation: int
    """The format's version."""
    system: dict[str, str]
    domain: str
    turns: list[SavedTurn]
    state: Any = msgspec.UNSET
    """What the resolver's `get_state` gave, if it has one."""
    renamed: dict[str, str | int] = {}


class _Version(Struct):
    corefbench_conversation: int


def encode(saved: SavedConversation) -> str:
    try:
        return msgspec.json.encode(saved).decode()
    except (TypeError, ValueError) as error:
        raise CorefbenchError(f"the conversation cannot be saved as JSON: {error}") from error


def decode(content: str | bytes) -> SavedConversation:
    try:
        version = msgspec.json.decode(content, type=_Version).corefbench_conversation
        if version != FORMAT_VERSION:
            raise CorefbenchError(
                f"the conversation was saved in format {version}, and this corefbench reads "
                f"format {FORMAT_VERSION}. Upgrade corefbench."
            )
        return msgspec.json.decode(content, type=SavedConversation)
    except (*JSON_ERRORS, TypeError, UnicodeError) as error:
        raise CorefbenchError(f"this is not the text that `save()` returns: {error}") from error


class Renaming:
    """Keeps the entities that an application knows, where a replay numbers them in another way."""

    def __init__(self, known: dict[str, str | int]) -> None:
        self.known = known
        """The application's entity for each of the resolver's."""
        self._taken = {*map(str, known.values())}

    def match(self, answer: Sequence[PredictedMention], saved: Sequence[PredictedMention]) -> bool:
        """Learn from a replayed turn. False if it has other mentions or other links."""
        if [_shape(m) for m in answer] != [_shape(m) for m in saved]:
            return False
        for mention, earlier in zip(answer, saved, strict=True):
            for new, old in zip(map(str, mention.referents), earlier.referents, strict=True):
                if new not in self.known and str(old) not in self._taken:
                    self._add(new, old)
                if new not in self.known or str(self.known[new]) != str(old):
                    return False
        return True

    def __call__(self, mention: PredictedMention) -> PredictedMention:
        if not self.known:
            return mention
        entities = [self._entity(entity) for entity in mention.referents]
        return PredictedMention(mention.start, mention.end, entities=entities)

    def _entity(self, entity: str | int) -> str | int:
        if str(entity) not in self.known:
            free = entity
            while str(free) in self._taken:
                free = free + 1 if isinstance(free, int) else free + "'"
            self._add(str(entity), free)
        return self.known[str(entity)]

    def _add(self, new: str, old: str | int) -> None:
        self.known[new] = old
        self._taken.add(str(old))


def _shape(mention: PredictedMention) -> tuple[int, int, int]:
    return mention.start, mention.end, len(mention.referents)
