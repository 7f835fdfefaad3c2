"""Resolving raw text as it comes, for applications."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, cast

from msgspec import UNSET
from msgspec.structs import replace

from corefbench.conversation import saving
from corefbench.conversation.discourse import MIN_CONFIDENCE, Discourse, ResolvedTurn, TextMention
from corefbench.conversation.saving import Mentions, Renaming, SavedConversation, SavedTurn
from corefbench.conversation.step import Stepper
from corefbench.errors import CorefbenchError, argument, warn
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import PredictedMention, Utterance
from corefbench.systems.answers import checked_answer
from corefbench.systems.loading import load_system
from corefbench.systems.protocols import ENGLISH_ONLY, Resolver, RestorableResolver, is_english_only
from corefbench.systems.sharing import has_own, own_resolver


class Conversation:
    """One live dialogue. `corefbench.load_conversation` makes one from a name or a model folder.

    Any number can share a resolver that has `fork()`, as the built-in ones do. `timeout` is in
    seconds for each turn, as for `run`. A link below `min_confidence` is not rewritten.

    >>> conversation = Conversation(load_system("rules"))
    >>> [(m.text, m.entity, m.name) for m in conversation.say("Ann", "Bo lost his keys.")]
    [('Bo', 4, 'Bo'), ('his', 4, 'Bo')]
    >>> conversation.turns[-1].rewritten
    "Bo lost Bo's keys."
    """

    def __init__(
        self,
        resolver: object,
        *,
        domain: str = "",
        timeout: float | None = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        if not isinstance(resolver, Resolver):
            raise CorefbenchError(
                f"{type(resolver).__name__} is not an online resolver, with `reset` and `step`."
            )
        self._system = resolver
        self.resolver = own_resolver(resolver)
        self._stepper = Stepper(self.resolver, self.resolver, timeout)
        self.domain, self._min_confidence = domain, min_confidence
        self.reset()

    def reset(self) -> None:
        """Forget all turns and begin a new dialogue."""
        self._stepper.reset("at the start")
        self._discourse = Discourse(self._min_confidence)
        self._renaming = Renaming({})

    def say(self, speaker: str | Sequence[str] | None, text: str) -> list[TextMention]:
        """Resolve the next turn. Mentions of one entity, in any turn, have the same `entity`."""
        if self._stepper.lease.has_lapsed and not self.turns:
            self.reset()
        self._stepper.lease.check()
        speakers = [speaker] if isinstance(speaker, str) else speaker or []
        utterance = self._utterance([name for name in speakers if name], text)
        answer = [*map(self._renaming, self._step(utterance))]
        english_only = is_english_only(self._system)
        resolved = self._discourse.add(utterance, answer, english_only=english_only)
        if english_only and not self._discourse.is_english:
            warn(f"a turn is not in English, and so has no links. {ENGLISH_ONLY}")
        return [*resolved.mentions]

    @property
    def turns(self) -> Sequence[ResolvedTurn]:
        """All that was said, each turn with its `mentions` and its `rewritten` text."""
        return self._discourse.turns

    def name_of(self, entity: str | int) -> str | None:
        """The best description so far: a speaker's or a proper name, else a noun phrase."""
        return self._discourse.name_of(entity)

    def entity_of(self, speaker: str) -> str | int | None:
        """The entity that a speaker calls "I", or else that of their name. None before either."""
        return self._discourse.entity_of(speaker)

    def save(self) -> str:
        """Return JSON from which `restore` continues, in any process. It holds what was said."""
        resolver: Any = self.resolver
        has_state = _has_state(resolver) and not self._stepper.lease.has_lapsed
        turns = [
            SavedTurn(
                turn.speakers,
                turn.text,
                [m.in_characters() for m in turn.mentions],
            )
            for turn in self.turns
        ]
        return saving.encode(
            SavedConversation(
                corefbench_conversation=saving.FORMAT_VERSION,
                system=self._saved_spec,
                domain=self.domain,
                turns=turns,
                state=resolver.get_state() if has_state else UNSET,
                renamed=self._renaming.known if has_state else {},
                min_confidence=self._min_confidence,
            )
        )

    @classmethod
    def restore(cls, resolver: object, saved: str | bytes) -> Self:
        """Continue what `save` returned. Its answers stay, whatever the system would say today.

        The resolver is given its saved state, or else each turn with its answer (`restore_turn`).
        One that takes neither is asked about each turn again, to learn its ids for the entities.

        >>> first = load_conversation("rules")
        >>> _ = first.say("Ann", "I met Mia.")
        >>> Conversation.restore(load_system("rules"), first.save()).say("Bo", "Call her")[0].name
        'Mia'
        """
        record = saving.decode(saved)
        least = MIN_CONFIDENCE if record.min_confidence is None else record.min_confidence
        self = cls(resolver, domain=record.domain, min_confidence=least)
        own: Any = self.resolver
        saving.refuse_other_system(self._saved_spec, record.system)
        has_state = _has_state(own) and record.state is not UNSET
        is_set = has_state and self._saved_spec == record.system
        answers, decided = [], []
        for turn in record.turns:
            utterance = self._utterance(turn.speakers, turn.text)
            decided.append(in_tokens(utterance, turn.mentions))
            if not is_set:
                answers.append(self._step(utterance, decided[-1]))
            self._discourse.add(utterance, decided[-1])
        if is_set:
            own.set_state(record.state)
            self._renaming = Renaming(record.renamed, decided if record.renamed else ())
        else:
            self._renaming = Renaming.between(answers, decided)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A resolver may pickle without its dialogue."""
        return type(self).restore, (self._system, self.save())

    @cached_property
    def _saved_spec(self) -> dict[str, str]:
        return saving.saved_spec(self._system)

    def _utterance(self, speakers: Sequence[str], text: str) -> Utterance:
        return make_utterance(text, speakers, turn=len(self.turns), domain=self.domain)

    def _step(self, turn: Utterance, saved: Mentions | None = None) -> list[PredictedMention]:
        shown = self._utterance(turn.speakers, turn.text)  # A copy, which the resolver may spoil.
        ask = partial(self.resolver.step, shown)
        if saved is not None and has_own(self.resolver, "restore_turn"):
            ask = partial(cast(RestorableResolver, self.resolver).restore_turn, shown, [*saved])
        read = partial(checked_answer, turn_length=len(turn.tokens))
        answer = self._stepper.step(ask, read, f"turn {turn.turn}")
        return sorted(answer, key=lambda mention: (mention.start, mention.end))


def _has_state(resolver: object) -> bool:
    return has_own(resolver, "get_state") and hasattr(resolver, "set_state")


def in_tokens(turn: Utterance, mentions: Sequence[PredictedMention]) -> list[PredictedMention]:
    try:
        spans = [turn.token_span(m.start, m.end) for m in mentions]
    except ValueError as error:
        raise CorefbenchError(f"the saved turn {turn.turn} is damaged: {error}.") from error
    return [
        replace(m, start=start, end=end) for m, (start, end) in zip(mentions, spans, strict=True)
    ]


def load_conversation(
    system: str | Path,
    *,
    domain: str = "",
    options: Mapping[str, str] | None = None,
    saved: str | bytes | None = None,
    min_confidence: float | None = None,
) -> Conversation:
    """Begin a live dialogue with any system that `load_system` finds, or continue a `saved` one."""
    if saved is None:
        least = MIN_CONFIDENCE if min_confidence is None else min_confidence
        return Conversation(load_system(system, options), domain=domain, min_confidence=least)
    if domain or min_confidence is not None:
        name = argument("domain" if domain else "min_confidence")
        raise CorefbenchError(f"a saved conversation has its own {name}.")
    return Conversation.restore(load_system(system, options), saved)
