"""A pair model as a system for `--task pairs`, and as a resolver of given mentions."""

from collections import defaultdict, deque
from math import comb
from statistics import fmean
from typing import Self

import torch

from corefbench.baselines.pair.context import Passage
from corefbench.baselines.pair.features import Candidate, candidates
from corefbench.baselines.pair.inputs import Inputs, all_pairs
from corefbench.baselines.pair.model import PairModel
from corefbench.errors import CorefbenchError, argument
from corefbench.schema import Place, PredictedMention, Utterance
from corefbench.systems.spec import Reloadable

MAX_PAIRS = 100_000
"""Those of 447 mentions, which take about a gigabyte."""


class PairResolver(Reloadable):
    def __init__(self, model: PairModel, subset: str, threshold: float) -> None:
        self.model = model
        self.subset = subset
        self.threshold = threshold
        self.reset()

    def fork(self) -> Self:
        """Return a resolver with the same weights and no dialogue."""
        return type(self)(self.model, self.subset, self.threshold)

    def reset(self) -> None:
        self._mentions: list[Candidate] = []
        self._entities: list[int] = []
        self._earlier: Inputs | None = None
        self._turns: deque[Utterance] = deque(maxlen=self.model.settings.context_turns)
        self._context: list[torch.Tensor] = []

    def link(self, turn: Utterance) -> list[tuple[Place, Place]]:
        return [
            (self._mentions[earlier].place, self._mentions[later].place)
            for (earlier, later), probability in self.probabilities(turn).items()
            if probability >= self.threshold
        ]

    def step(self, turn: Utterance) -> list[PredictedMention]:
        """Each mention joins the entity whose mentions it fits best on average, if well enough."""
        first = len(self._mentions)
        probabilities = self.probabilities(turn)
        answer = []
        for later, mention in enumerate(self._mentions[first:], first):
            by_entity = defaultdict(list)
            for earlier, entity in enumerate(self._entities):
                if _may_corefer(mention) and _may_corefer(self._mentions[earlier]):
                    by_entity[entity].append(probabilities[earlier, later])
            fit, entity = max(((fmean(p), e) for e, p in by_entity.items()), default=(0.0, later))
            self._entities.append(entity if fit >= self.threshold else later)
            answer.append(PredictedMention(*mention.place[1:], self._entities[-1]))
        return answer

    @torch.no_grad()
    def probabilities(self, turn: Utterance) -> dict[tuple[int, int], float]:
        """Take in the next turn, and judge the pairs that end in it, by their mentions' numbers."""
        if turn.mentions is None:
            raise CorefbenchError(
                "a pair model links given mentions and finds none itself. "
                f"Run it with {argument('task', 'pairs')}, "
                f"or with {argument('gold_mentions', True)}."
            )
        first = len(self._mentions)
        count = first + len(turn.mentions)
        at_once = comb(count, 2) - (0 if self.model.variant.whole_dialogues else comb(first, 2))
        if at_once > MAX_PAIRS:
            raise CorefbenchError(
                f"{count:,} mentions give this model {at_once:,} pairs to judge at once, and it "
                f"takes {MAX_PAIRS:,}. Split the dialogue, or use the stream model."
            )
        self._mentions += candidates(turn)
        self._turns.append(turn)
        if self.model.context is not None and turn.mentions:
            passage = Passage([*self._turns], self._mentions[first:])
            self._context += self.model.context.read([passage])
        pairs = list(all_pairs(0, len(self._mentions), new_from=first))
        if not pairs:
            return {}
        inputs = self.model.inputs(self._mentions, pairs, self._context)
        if self.model.variant.whole_dialogues:
            inputs = self._earlier = inputs.after(self._earlier)
        logits = self.model.network(inputs)[-len(pairs) :]
        return dict(zip(pairs, logits.sigmoid().tolist(), strict=True))


def _may_corefer(candidate: Candidate) -> bool:
    """In coreference gold, unlike that of pairs, "the" in "the song" is alone. "My" is not."""
    return candidate.to_head == 0 or "personal_pronoun" in candidate.mention.reference_types
