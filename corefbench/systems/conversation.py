"""Resolving raw text as it comes, for applications."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from corefbench.errors import CorefbenchError
from corefbench.language.tokenizer import make_utterance
from corefbench.systems.answers import checked_answer
from corefbench.systems.loading import load_system
from corefbench.systems.protocols import Resolver
from corefbench.systems.sharing import Lease, own_resolver


class TextMention(Struct, frozen=True):
    """The characters `[start, end)` of a turn's text, and the entity that they refer to."""

    start: int
    end: int
    text: str
    entity: str | int


class Conversation:
    """One live dialogue. `corefbench.load_conversation` makes one from a name or a model folder.

    Any number can share a resolver that has `fork()`, as the built-in ones do.

    >>> conversation = Conversation(load_system("rules"))
    >>> [(m.text, m.entity) for m in conversation.say("Ann", "Bo lost his keys.")]
    [('Bo', 4), ('his', 4)]
    """

    def __init__(self, resolver: object, *, domain: str = "") -> None:
        if not isinstance(resolver, Resolver):
            raise CorefbenchError(
                f"{type(resolver).__name__} is not an online resolver, with `reset` and `step`."
            )
        self.resolver = own_resolver(resolver)
        self.domain = domain
        self.reset()

    def reset(self) -> None:
        """Forget all turns and begin a new dialogue."""
        self._lease = Lease(self.resolver)
        self.resolver.reset()
        self._turn = 0

    def say(self, speaker: str | Sequence[str] | None, text: str) -> list[TextMention]:
        """Resolve the next turn. Mentions of one entity, in any turn, have the same `entity`."""
        if self._lease.has_lapsed:
            if self._turn:
                raise CorefbenchError(
                    f"this {type(self.resolver).__name__} has since begun another dialogue, and "
                    "holds only one. Give each conversation its own, or give it a method `fork()` "
                    "that returns a resolver with the same weights and no dialogue."
                )
            self.reset()
        speakers = [speaker] if isinstance(speaker, str) else speaker or []
        named = [name for name in speakers if name]
        utterance = make_utterance(text, named, turn=self._turn, domain=self.domain)
        offsets = list(utterance.token_offsets)
        answer = checked_answer(self.resolver.step(utterance), len(offsets))
        self._turn += 1
        spans = [(offsets[m.start][0], offsets[m.end - 1][1], m.entity) for m in answer]
        spans.sort(key=lambda span: span[:2])
        return [TextMention(start, end, text[start:end], entity) for start, end, entity in spans]


def load_conversation(
    system: str | Path, *, domain: str = "", options: Mapping[str, str] | None = None
) -> Conversation:
    """Begin a live dialogue with any system that `load_system` finds."""
    return Conversation(load_system(system, options), domain=domain)
