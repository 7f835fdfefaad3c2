"""Makes a whole-document model online."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Self

from corefbench.errors import CorefbenchError, excerpt
from corefbench.schema import PredictedMention, Scheme, Span, Spans, Utterance
from corefbench.systems.answers import checked_answer
from corefbench.systems.protocols import CorpusAware, LeaveOut, Resolver, for_corpus
from corefbench.systems.sharing import Lease, own_resolver
from corefbench.systems.spec import Reloadable

DocumentModel = Callable[[Sequence[Utterance]], Iterable[Iterable[Sequence[int]]]]
"""From turns to clusters of `(start, end)` spans, in tokens counted over all those turns."""


class PrefixResolver(Reloadable):
    """Runs `model` on each growing prefix of the dialogue, and keeps only the newest turn's spans.

    What was said of earlier turns is frozen. A new span joins the entity of the nearest earlier
    span of its cluster that was reported at its own turn, or else starts an entity. So a model that
    reports no singletons loses each first mention that only a later turn refers back to, unless
    `candidates`, another resolver, finds it: its spans are reported too, each as a new entity.

    With a `window`, the model sees only the latest whole turns that fit in so many tokens, and
    always the newest.
    """

    def __init__(
        self, model: DocumentModel, *, window: int | None = None, candidates: Resolver | None = None
    ) -> None:
        if window is not None and (not isinstance(window, int) or window < 1):
            raise CorefbenchError(f"window must be 1 or more tokens, not {excerpt(window)}.")
        if candidates is not None and not isinstance(candidates, Resolver):
            raise CorefbenchError(
                f"candidates must be an online resolver, with `reset` and `step`, not "
                f"{excerpt(candidates)}. `load_system` gives one for a name."
            )
        self.model = model
        self.window = window
        self._use(candidates)

    def _use(self, candidates: Resolver | None) -> Self:
        self.candidates = None if candidates is None else own_resolver(candidates)
        self.usage: Mapping[str, int] = getattr(self.candidates, "usage", dict[str, int]())
        self.reset()
        return self

    def fork(self) -> Self:
        return copy(self)._use(self.candidates)

    def for_corpus(
        self,
        corpus: str,
        scheme: Scheme | None,
        *,
        spans: Spans | None = None,
        language: str | None = None,
        leave_out: LeaveOut | None = None,
    ) -> Self:
        if not isinstance(self.candidates, CorpusAware):
            return self
        declared = {"spans": spans, "language": language, "leave_out": leave_out}
        candidates = for_corpus(self.candidates, corpus, scheme, **declared)
        return copy(self)._use(candidates)

    def reset(self) -> None:
        self._turns: list[Utterance] = []
        self._first = self._size = 0  # The window, in tokens of the dialogue.
        self._entity_of: dict[Span, int] = {}
        self._unlinked: set[Span] = set()
        if self.candidates is not None:
            self._lease = Lease(self.candidates)
            self.candidates.reset()

    def step(self, turn: Utterance) -> list[PredictedMention]:
        return self.step_with_lookahead(turn, ())

    def step_with_lookahead(
        self, turn: Utterance, following: Sequence[Utterance]
    ) -> list[PredictedMention]:
        """The model sees `following` too, on top of any `window`."""
        offset = self._size
        self._size += len(turn.tokens)
        self._turns.append(turn)
        while self.window and self._size - self._first > self.window and len(self._turns) > 1:
            self._first += len(self._turns.pop(0).tokens)

        found: list[Span] = []
        for cluster in checked_clusters(self.model, [*self._turns, *following]):
            entity = candidate = None
            for start, end in cluster:
                span = (start + self._first, end + self._first)
                if span in self._unlinked:
                    # A chain that the model began outranks a candidate that it noticed late.
                    candidate = self._entity_of[span]
                elif span in self._entity_of:
                    entity = self._entity_of[span]
                elif offset <= span[0] < span[1] <= self._size:
                    if entity is None:
                        entity = len(self._entity_of) if candidate is None else candidate
                    self._entity_of[span] = entity
                    found.append(span)
        for mention in self._candidates_in(turn):
            if (span := (mention.start + offset, mention.end + offset)) not in self._entity_of:
                self._entity_of[span] = len(self._entity_of)
                self._unlinked.add(span)
                found.append(span)
        return [
            PredictedMention(start - offset, end - offset, self._entity_of[start, end])
            for start, end in sorted(found)
        ]

    def _candidates_in(self, turn: Utterance) -> list[PredictedMention]:
        if self.candidates is None:
            return []
        mentions = checked_answer(self.candidates.step(turn), len(turn.tokens))
        self._lease.check()
        return mentions


def checked_clusters(model: DocumentModel, turns: Sequence[Utterance]) -> Iterator[list[Span]]:
    """Run the model, and yield each cluster's spans in order."""
    size = sum(len(turn.tokens) for turn in turns)
    for cluster in model(list(turns)):
        spans = sorted((int(start), int(end)) for start, end in cluster)
        for start, end in spans:
            if not 0 <= start < end <= size:
                raise CorefbenchError(
                    f"the model gave [{start}, {end}), which is no span of the {size} tokens "
                    "that it was shown. Ends are exclusive."
                )
        yield spans
