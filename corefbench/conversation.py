"""Resolving raw text as it comes, for applications."""

from collections.abc import Sequence

from msgspec import Struct

from corefbench.errors import CorefbenchError
from corefbench.harness.answers import checked_answer
from corefbench.protocols import Resolver
from corefbench.tokenizer import make_utterance


class TextMention(Struct, frozen=True):
    """The characters `[start, end)` of a turn's text, and the entity that they refer to."""

    start: int
    end: int
    text: str
    entity: str | int


class Conversation:
    """One live dialogue. `corefbench.load_conversation` makes one from a name or a model folder.

    >>> conversation = Conversation(resolver)
    >>> conversation.say("Ann", "Bo lost his keys.")
    [TextMention(start=0, end=2, text='Bo', entity=0), TextMention(start=8, end=11, ...)]
    """

    def __init__(self, resolver: object, *, domain: str = "") -> None:
        if not isinstance(resolver, Resolver):
            raise CorefbenchError(
                f"{type(resolver).__name__} is not an online resolver, with `reset` and `step`."
            )
        self.resolver = resolver
        self.domain = domain
        self.reset()

    def reset(self) -> None:
        """Forget all turns and begin a new dialogue."""
        self.resolver.reset()
        self._turn = 0

    def say(self, speaker: str | Sequence[str] | None, text: str) -> list[TextMention]:
        """Resolve the next turn. Mentions of one entity, in any turn, have the same `entity`."""
        speakers = [speaker] if isinstance(speaker, str) else speaker or []
        named = [name for name in speakers if name]
        utterance = make_utterance(text, named, turn=self._turn, domain=self.domain)
        offsets = list(utterance.token_offsets)
        answer = checked_answer(self.resolver.step(utterance), len(offsets))
        self._turn += 1
        spans = [(offsets[m.start][0], offsets[m.end - 1][1], m.entity) for m in answer]
        spans.sort(key=lambda span: span[:2])
        return [TextMention(start, end, text[start:end], entity) for start, end, entity in spans]
