"""The coreference task: drives a resolver through dialogues, one turn at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import cast

from corefbench.errors import CorefbenchError
from corefbench.formats import PredictionFile
from corefbench.formats.predictions import TurnPrediction
from corefbench.harness.answers import checked_answer
from corefbench.harness.calls import call
from corefbench.harness.task import Conditions
from corefbench.metrics import Singletons
from corefbench.protocols import Answer, BatchResolver, OfflineResolver, Resolver
from corefbench.schema import Dialogue, Gold, PredictedMention, Turn, Utterance
from corefbench.scoring import Evaluation, evaluate_coref

_Finished = Iterator[tuple[Dialogue, list[TurnPrediction]]]


@dataclass(frozen=True)
class CorefTask:
    singletons: Singletons | None = None

    name = "coref"
    subset = None
    row_type = TurnPrediction
    gives_mentions = False

    def row_count(self, dialogue: Dialogue) -> int:
        return len(dialogue.turns)

    def is_online(self, system: object, conditions: Conditions) -> bool:
        kind = type(system).__name__
        if isinstance(system, type):
            raise CorefbenchError(f"pass an instance, {system.__name__}(), not the class.")
        if not isinstance(system, Resolver | OfflineResolver):
            raise CorefbenchError(
                f"{kind} is not a coreference resolver: it needs `reset()` and `step(turn)`. "
                "A system for another task needs --task."
            )
        if conditions.batch_size > 1 and not isinstance(system, BatchResolver):
            raise CorefbenchError(f"{kind} has no `step_batch`, which --batch-size needs.")
        return isinstance(system, Resolver)

    def predict(
        self, system: object, dialogues: Sequence[Dialogue], conditions: Conditions
    ) -> _Finished:
        if conditions.batch_size > 1:
            return _in_lanes(cast(BatchResolver, system), dialogues, conditions)
        if isinstance(system, Resolver):
            return ((d, _turn_by_turn(system, d, conditions)) for d in dialogues)
        return ((d, _at_once(cast(OfflineResolver, system), d, conditions)) for d in dialogues)

    def evaluate(
        self, files: Sequence[PredictionFile], gold: Gold, *, allow_missing: bool = False
    ) -> Evaluation:
        return evaluate_coref(files, gold, singletons=self.singletons, allow_missing=allow_missing)


def place_of(turn: Turn) -> str:
    return f"dialogue {turn.dialogue_id} turn {turn.turn}"


def _row(turn: Turn, mentions: list[PredictedMention], ms: float | None) -> TurnPrediction:
    return TurnPrediction(dialogue_id=turn.dialogue_id, turn=turn.turn, mentions=mentions, ms=ms)


def _checked_row(turn: Turn, answer: Answer | None, ms: float | None) -> TurnPrediction:
    mentions, _ = call(partial(checked_answer, answer, len(turn.tokens)), place_of(turn))
    return _row(turn, mentions, ms)


def _turn_by_turn(
    resolver: Resolver, dialogue: Dialogue, conditions: Conditions
) -> list[TurnPrediction]:
    def step(utterance: Utterance, length: int) -> list[PredictedMention]:
        # The answer may be a generator, whose work belongs to this turn's time.
        return checked_answer(resolver.step(utterance), length)

    rows = []
    for turn in dialogue.turns:
        if turn.turn == 0:
            call(resolver.reset, place_of(turn), conditions.timeout)
        utterance = Utterance.of(turn, gold_mentions=conditions.gold_mentions)
        action = partial(step, utterance, len(turn.tokens))
        rows.append(_row(turn, *call(action, place_of(turn), conditions.timeout)))
    return rows


def _in_lanes(
    resolver: BatchResolver, dialogues: Sequence[Dialogue], conditions: Conditions
) -> _Finished:
    """A turn's latency is that of its whole batch, which is how long its answer took to come."""
    yield from ((dialogue, []) for dialogue in dialogues if not dialogue.turns)
    waiting = (dialogue for dialogue in dialogues if dialogue.turns)
    lanes: dict[int, tuple[Dialogue, list[TurnPrediction]]] = {
        lane: (dialogue, []) for lane, dialogue in enumerate(islice(waiting, conditions.batch_size))
    }

    def step(utterances: dict[int, Utterance]) -> dict[int, Answer]:
        return dict(resolver.step_batch(utterances))

    while lanes:
        turns = {lane: dialogue.turns[len(rows)] for lane, (dialogue, rows) in lanes.items()}
        utterances = {
            lane: Utterance.of(turn, gold_mentions=conditions.gold_mentions)
            for lane, turn in turns.items()
        }
        place = f"the batch with {place_of(next(iter(turns.values())))}"
        answers, ms = call(partial(step, utterances), place, conditions.timeout)
        for lane, turn in turns.items():
            dialogue, rows = lanes[lane]
            rows.append(_checked_row(turn, answers.get(lane), ms))
            if len(rows) == len(dialogue.turns):
                yield lanes.pop(lane)
                if following := next(waiting, None):
                    lanes[lane] = (following, [])


def _at_once(
    resolver: OfflineResolver, dialogue: Dialogue, conditions: Conditions
) -> list[TurnPrediction]:
    turns = dialogue.turns

    def resolve() -> list[Answer]:
        utterances = [Utterance.of(turn, gold_mentions=conditions.gold_mentions) for turn in turns]
        answers = list(resolver.resolve_dialogue(utterances))
        if len(answers) != len(turns):
            raise CorefbenchError(f"{len(answers)} answers came for {len(turns)} turns.")
        return answers

    timeout = conditions.timeout and conditions.timeout * max(len(turns), 1)
    answers, _ = call(resolve, f"dialogue {dialogue.dialogue_id}", timeout)
    return [_checked_row(turn, answer, None) for turn, answer in zip(turns, answers, strict=True)]
