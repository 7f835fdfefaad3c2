"""A conversation as JSON, and the saved entities that a restored one keeps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, Self

import msgspec
from msgspec import Struct

from corefbench.credentials import public_options
from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.json_rows import JSON_ERRORS
from corefbench.schema import PredictedMention
from corefbench.systems.spec import class_fingerprint, spec_of

FORMAT_VERSION = 1

Entity = str | int
Mentions = Sequence[PredictedMention]


def saved_spec(system: object) -> dict[str, str]:
    """What must be the same for a saved state to be used. Of the options, only a hash is here."""
    spec = spec_of(system)
    settings = public_options(spec.options).items()
    options = [ascii(f"{name}={value}").encode() for name, value in settings if name != "device"]
    fields = {
        "kind": type(system).__qualname__,
        "name": spec.reference and PurePath(spec.name).name,
        "model": spec.model,
        "options": options and fingerprint(options),
        "code": class_fingerprint(system),
    }
    return {key: str(value) for key, value in fields.items() if value}


def refuse_other_system(now: dict[str, str], saved: dict[str, str]) -> None:
    if not any(key in now and now[key] == saved.get(key) for key in ("name", "kind")):
        name, saved_name = (each.get("name", each.get("kind")) for each in (now, saved))
        raise CorefbenchError(
            f"the conversation was saved with {saved_name}, and this system is {name}. Use that "
            "system, or say the turns again to a new conversation."
        )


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
    min_confidence: float | None = None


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
    """Gives the resolver's entities the ids that the application knows from before a restore."""

    def __init__(self, known: dict[str, Entity], saved: Iterable[Mentions] = ()) -> None:
        self.known = known
        """The application's entity for each of the resolver's."""
        used = (entity for mentions in saved for m in mentions for entity in m.referents)
        self._taken = {*map(str, known.values()), *map(str, used)}

    @classmethod
    def between(cls, answers: Sequence[Mentions], saved: Sequence[Mentions]) -> Self:
        """Each entity in `answers` stands for the saved one with which it shares most mentions."""
        votes: dict[str, Counter[Entity]] = {}
        for answer, earlier in zip(answers, saved, strict=True):
            by_span = {(m.start, m.end): m for m in answer}
            # Where the spans have changed, "the bike" and "bike" are still one mention.
            unsaved = by_span.keys() - {(m.start, m.end) for m in earlier}
            by_end = {end: by_span[start, end] for start, end in sorted(unsaved)}
            for old in earlier:
                new = by_span.get((old.start, old.end)) or by_end.get(old.end)
                if new and len(new.referents) == len(old.referents):
                    for own, entity in zip(new.referents, old.referents, strict=True):
                        votes.setdefault(str(own), Counter())[entity] += 1
        return cls({own: counts.most_common(1)[0][0] for own, counts in votes.items()}, saved)

    def __call__(self, mention: PredictedMention) -> PredictedMention:
        if not self._taken:
            return mention
        entities = [self._entity(entity) for entity in mention.referents]
        start, end, confidence = mention.start, mention.end, mention.confidence
        return PredictedMention(start, end, entities=entities, confidence=confidence)

    def _entity(self, entity: Entity) -> Entity:
        if str(entity) not in self.known:
            free = entity
            while str(free) in self._taken:
                free = free + 1 if isinstance(free, int) else free + "'"
            self.known[str(entity)] = free
            self._taken.add(str(free))
        return self.known[str(entity)]
