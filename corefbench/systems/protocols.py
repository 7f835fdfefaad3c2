"""The shapes that a coreference system can take."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, Self, TypeAlias, runtime_checkable

from corefbench.schema import Dialogue, PredictedMention, Scheme, Utterance

Answer: TypeAlias = Iterable[PredictedMention | Mapping[str, Any]]
"""The mentions of one turn. A plain dict with `start`, `end` and `entity` serves as well."""
LeaveOut: TypeAlias = Callable[[list[Dialogue]], list[Dialogue]]
"""Returns the dialogues without those that have the text of one under test."""
ENGLISH_ONLY = "This system knows only English. `llm` reads other languages."


@runtime_checkable
class Resolver(Protocol):
    """Sees one turn at a time, and says at once what each of its mentions refers to."""

    def reset(self) -> Awaitable[None] | None:
        """A new dialogue begins. This and `step` may be `async def`."""

    def step(self, turn: Utterance) -> Answer: ...


@runtime_checkable
class BatchResolver(Resolver, Protocol):
    """A resolver that can also advance several dialogues by one turn each."""

    def step_batch(self, turns: Mapping[int, Utterance]) -> Mapping[int, Answer]:
        """Answer for each lane. A lane holds one dialogue at a time; turn 0 starts a new one."""


@runtime_checkable
class LookaheadResolver(Resolver, Protocol):
    """A resolver that can wait, and so be run with a lookahead."""

    def step_with_lookahead(self, turn: Utterance, following: Sequence[Utterance]) -> Answer:
        """Answer for `turn` alone, in place of `step`. Near the end, fewer turns follow."""


@runtime_checkable
class OfflineResolver(Protocol):
    """Sees a whole dialogue before it answers. Its predictions are marked as offline."""

    def resolve_dialogue(self, turns: Sequence[Utterance]) -> Sequence[Answer]: ...


@runtime_checkable
class SharedResolver(Resolver, Protocol):
    """A resolver that keeps its weights apart from a dialogue, so that it can serve many."""

    def fork(self) -> Self:
        """Return a resolver with the same weights and no dialogue. It must be cheap."""


@runtime_checkable
class RestorableResolver(Resolver, Protocol):
    """A resolver that can be told what was decided, so that it goes on from saved answers."""

    def restore_turn(self, turn: Utterance, mentions: list[PredictedMention]) -> Answer:
        """Take `mentions` as the answer to `turn`. Return them with the ids that `step` uses."""


@runtime_checkable
class CorpusAware(Protocol):
    """A system that follows what a corpus marks."""

    def for_corpus(self, corpus: str, scheme: Scheme | None) -> Self:
        """Return the system to run on it. `scheme` is None for a user's file.

        A method that also has the keyword `spans` or `language` is given the corpus's.
        `given_plurals` tells whether given mentions include plurals; `leave_out` is a `LeaveOut`.
        """


def is_english_only(system: object) -> bool:
    """A system says so with the attribute `language = "en"`."""
    return getattr(system, "language", None) == "en"


def for_corpus(system: Any, corpus: str, scheme: Scheme | None, **declared: object) -> Any:
    """Return the system to run on a corpus, which is `system` itself unless it is `CorpusAware`."""
    if not isinstance(system, CorpusAware):
        return system
    wanted = declared.keys() & inspect.signature(system.for_corpus).parameters.keys()
    return system.for_corpus(corpus, scheme, **{name: declared[name] for name in wanted})
