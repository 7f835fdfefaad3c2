"""Makes a whole-document model online."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from corefbench.errors import CorefbenchError
from corefbench.schema import PredictedMention, Utterance

DocumentModel = Callable[[Sequence[Utterance]], Iterable[Iterable[Sequence[int]]]]
"""From turns to clusters of `(start, end)` spans, in tokens counted over all those turns."""


class PrefixResolver:
    """Runs `model` on each growing prefix of the dialogue, and keeps only the newest turn's spans.

    What was said of earlier turns is frozen. A new span joins the entity of the nearest earlier
    span of its cluster that was reported at its own turn, or else starts an entity. So a model that
    reports no singletons loses each first mention that only a later turn refers back to.
    """

    def __init__(self, model: DocumentModel) -> None:
        self.model = model
        self.reset()

    def fork(self) -> Self:
        return type(self)(self.model)

    def reset(self) -> None:
        self._turns: list[Utterance] = []
        self._entity_of: dict[tuple[int, int], int] = {}

    def step(self, turn: Utterance) -> list[PredictedMention]:
        offset = sum(len(earlier.tokens) for earlier in self._turns)
        size = offset + len(turn.tokens)
        self._turns.append(turn)
        mentions = []
        for cluster in self.model(list(self._turns)):
            entity = None
            for start, end in sorted((int(start), int(end)) for start, end in cluster):
                if not 0 <= start < end <= size:
                    raise CorefbenchError(
                        f"the model gave [{start}, {end}), which is no span of the {size} tokens "
                        "so far. Ends are exclusive."
                    )
                if (start, end) in self._entity_of:
                    entity = self._entity_of[start, end]
                elif start >= offset:
                    entity = len(self._entity_of) if entity is None else entity
                    self._entity_of[start, end] = entity
                    mentions.append(PredictedMention(start - offset, end - offset, entity))
        return sorted(mentions, key=lambda mention: (mention.start, mention.end))
