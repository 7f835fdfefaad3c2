"""Resolving raw text as it comes, for applications."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from msgspec import UNSET

from corefbench.conversation import saving
from corefbench.conversation.discourse import Discourse, ResolvedTurn, TextMention
from corefbench.conversation.saving import (
    Renaming,
    SavedConversation,
    SavedTurn,
    SystemIdentity,
)
from corefbench.errors import CorefbenchError, argument
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import PredictedMention, Utterance
from corefbench.systems.answers import checked_answer
from corefbench.systems.calls import await_if_needed
from corefbench.systems.loading import load_system
from corefbench.systems.protocols import Resolver
from corefbench.systems.sharing import Lease, own_resolver

__all__ = ["Conversation", "TextMention", "load_conversation"]


class Conversation:
    """One live dialogue. `corefbench.load_conversation` makes one from a name or a model folder.

    Any number can share a resolver that has `fork()`, as the built-in ones do.

    >>> conversation = Conversation(load_system("rules"))
    >>> [(m.text, m.entity, m.name) for m in conversation.say("Ann", "Bo lost his keys.")]
    [('Bo', 4, 'Bo'), ('his', 4, 'Bo')]
    >>> conversation.turns[-1].rewritten
    "Bo lost Bo's keys."
    """

    def __init__(self, resolver: object, *, domain: str = "") -> None:
        if not isinstance(resolver, Resolver):
            raise CorefbenchError(
                f"{type(resolver).__name__} is not an online resolver, with `reset` and `step`."
            )
        self._system = resolver
        self.resolver = own_resolver(resolver)
        self.domain = domain
        self.reset()

    def reset(self) -> None:
        """Forget all turns and begin a new dialogue."""
        self._lease = Lease(self.resolver)
        await_if_needed(self.resolver.reset())
        self._discourse = Discourse()
        self._renaming = Renaming({})

    def say(self, speaker: str | Sequence[str] | None, text: str) -> list[TextMention]:
        """Resolve the next turn. Mentions of one entity, in any turn, have the same `entity`."""
        self._hold_resolver()
        speakers = [speaker] if isinstance(speaker, str) else speaker or []
        utterance = self._utterance([name for name in speakers if name], text)
        answer = [*map(self._renaming, self._step(utterance))]
        return [*self._discourse.add(utterance, answer).mentions]

    @property
    def turns(self) -> Sequence[ResolvedTurn]:
        """All that was said, each turn with its `mentions` and its `rewritten` text."""
        return self._discourse.turns

    def name_of(self, entity: str | int) -> str | None:
        """The best description so far: a speaker's or a proper name, else the first noun phrase."""
        return self._discourse.name_of(entity)

    def entity_of(self, speaker: str) -> str | int | None:
        """The entity that a speaker calls "I", or else that of their name. None before either."""
        return self._discourse.entity_of(speaker)

    def save(self) -> str:
        """Return JSON from which `restore` continues, in any process. It holds what was said."""
        resolver: Any = self.resolver
        has_state = _has_state(resolver) and not self._lease.has_lapsed
        turns = [
            SavedTurn(
                turn.speakers,
                turn.text,
                [PredictedMention(m.start, m.end, entities=m.referents) for m in turn.mentions],
            )
            for turn in self.turns
        ]
        return saving.encode(
            SavedConversation(
                corefbench_conversation=saving.FORMAT_VERSION,
                system=self._identity,
                domain=self.domain,
                turns=turns,
                state=resolver.get_state() if has_state else UNSET,
                renamed=self._renaming.known if has_state else {},
            )
        )

    @classmethod
    def restore(cls, resolver: object, saved: str | bytes) -> Self:
        """Continue what `save` returned. Another system, or other answers, raise an error.

        A resolver without `get_state` and `set_state` is given every turn again.

        >>> first = load_conversation("rules")
        >>> _ = first.say("Ann", "I met Mia.")
        >>> Conversation.restore(load_system("rules"), first.save()).say("Bo", "Call her")[0].name
        'Mia'
        """
        record = saving.decode(saved)
        self = cls(resolver, domain=record.domain)
        own: Any = self.resolver
        is_same = self._identity.confirms(record.system)
        replays = not (is_same and record.state is not UNSET and _has_state(own))
        if not replays:
            own.set_state(record.state)
            self._renaming = Renaming(record.renamed)
        for turn in record.turns:
            utterance = self._utterance(turn.speakers, turn.text)
            answer = _in_tokens(utterance, turn.mentions)
            if replays and not self._renaming.match(self._step(utterance), answer):
                raise CorefbenchError(
                    f"this system answers turn {utterance.turn} otherwise than the one that the "
                    "conversation was saved with. If its answers vary, give it `get_state()` and "
                    "`set_state(state)`. Or say the turns again to a new conversation."
                )
            self._discourse.add(utterance, answer)
        return self

    @cached_property
    def _identity(self) -> SystemIdentity:
        return SystemIdentity.of(self._system)

    def _utterance(self, speakers: Sequence[str], text: str) -> Utterance:
        return make_utterance(text, speakers, turn=len(self.turns), domain=self.domain)

    def _step(self, turn: Utterance) -> list[PredictedMention]:
        shown = self._utterance(turn.speakers, turn.text)  # A copy, which the resolver may spoil.
        answer = checked_answer(await_if_needed(self.resolver.step(shown)), len(turn.tokens))
        return sorted(answer, key=lambda mention: (mention.start, mention.end))

    def _hold_resolver(self) -> None:
        if not self._lease.has_lapsed:
            return
        if self.turns:
            raise CorefbenchError(
                f"this {type(self.resolver).__name__} has since begun another dialogue, and "
                "holds only one. Give each conversation its own, or give it a method `fork()` "
                "that returns a resolver with the same weights and no dialogue."
            )
        self.reset()


def _has_state(resolver: object) -> bool:
    """As with `fork`, inherited methods know nothing of the state that a subclass adds."""
    for kind in type(resolver).__mro__:
        if "get_state" in vars(kind):
            return hasattr(resolver, "set_state")
        if vars(kind).keys() & {"__init__", "reset", "step"}:
            break
    return False


def _in_tokens(turn: Utterance, mentions: Sequence[PredictedMention]) -> list[PredictedMention]:
    try:
        return [
            PredictedMention(*turn.token_span(m.start, m.end), entities=m.referents)
            for m in mentions
        ]
    except ValueError as error:
        raise CorefbenchError(f"the saved turn {turn.turn} is damaged: {error}.") from error


def load_conversation(
    system: str | Path,
    *,
    domain: str = "",
    options: Mapping[str, str] | None = None,
    saved: str | bytes | None = None,
) -> Conversation:
    """Begin a live dialogue with any system that `load_system` finds, or continue a `saved` one."""
    if saved is None:
        return Conversation(load_system(system, options), domain=domain)
    if domain:
        raise CorefbenchError(f"a saved conversation has its own {argument('domain')}.")
    return Conversation.restore(load_system(system, options), saved)
