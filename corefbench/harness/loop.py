"""The turn loop: puts a task's questions to a system, and times the answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.predictions import Row
from corefbench.schema import Dialogue
from corefbench.systems.calls import call
from corefbench.systems.protocols import BatchResolver, Resolver
from corefbench.tasks.protocol import Question, Task

Finished = Iterator[tuple[Dialogue, list[Row]]]


@dataclass(frozen=True, kw_only=True)
class Loop:
    task: Task
    respondent: Any
    """The system, as the task has adapted it."""
    gold_mentions: bool = False
    batch_size: int = 1
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.batch_size > 1 and not isinstance(self.respondent, BatchResolver):
            raise CorefbenchError(
                f"the system has no `step_batch` for {argument('task', self.task.name)}, which "
                f"{argument('batch_size')} needs."
            )

    @property
    def is_online(self) -> bool:
        return isinstance(self.respondent, Resolver)

    def questions(self, dialogue: Dialogue) -> Iterator[Question]:
        return self.task.questions(dialogue, gold_mentions=self.gold_mentions)

    def predict(self, dialogues: Iterable[Dialogue]) -> Finished:
        """Yield each dialogue with its rows as soon as it is finished, in any order."""
        if self.batch_size > 1:
            return self._in_lanes(iter(dialogues))
        return ((dialogue, self.answer(dialogue)) for dialogue in dialogues)

    def answer(self, dialogue: Dialogue, limit: int | None = None) -> list[Row]:
        """Go through one dialogue. An online system can be stopped after `limit` questions."""
        if not self.is_online:
            return self._at_once(dialogue)
        rows: list[Row] = []
        for question in islice(self.questions(dialogue), limit):
            if not rows:
                call(self.respondent.reset, _place(question), self.timeout)
            row, ms = call(partial(self._step, question), _place(question), self.timeout)
            rows.append(replace(row, ms=ms))
        return rows

    def _step(self, question: Question) -> Row:
        # The answer may be a generator, whose work belongs to this turn's time.
        return question.to_row(self.respondent.step(question.shown))

    def _in_lanes(self, waiting: Iterator[Dialogue]) -> Finished:
        """A turn's latency is that of its whole batch, which is how long its answer took."""
        lanes: dict[int, tuple[Dialogue, list[Question], list[Row]]] = {}

        def step(asked: dict[int, Question]) -> dict[int, object]:
            return dict(self.respondent.step_batch({n: q.shown for n, q in asked.items()}))

        while True:
            for lane in range(self.batch_size):
                while lane not in lanes and (dialogue := next(waiting, None)):
                    if questions := [*self.questions(dialogue)]:
                        lanes[lane] = (dialogue, questions, [])
                    else:
                        yield dialogue, []
                if lane not in lanes:
                    break
            if not lanes:
                return
            asked = {lane: questions[len(rows)] for lane, (_, questions, rows) in lanes.items()}
            place = f"the batch with {_place(next(iter(asked.values())))}"
            answers, ms = call(partial(step, asked), place, self.timeout)
            for lane, question in asked.items():
                dialogue, questions, rows = lanes[lane]
                rows.append(replace(_checked(question, answers.get(lane)), ms=ms))
                if len(rows) == len(questions):
                    del lanes[lane]
                    yield dialogue, rows

    def _at_once(self, dialogue: Dialogue) -> list[Row]:
        questions = [*self.questions(dialogue)]

        def resolve() -> Sequence[object]:
            answers = list(self.respondent.resolve_dialogue([q.shown for q in questions]))
            if len(answers) != len(questions):
                raise CorefbenchError(f"{len(answers)} answers came for {len(questions)} turns.")
            return answers

        timeout = self.timeout and self.timeout * max(len(questions), 1)
        answers, _ = call(resolve, f"dialogue {dialogue.dialogue_id}", timeout)
        return [*map(_checked, questions, answers)]


def _place(question: Question) -> str:
    return f"dialogue {question.turn.dialogue_id} turn {question.turn.turn}"


def _checked(question: Question, answer: object) -> Row:
    return call(partial(question.to_row, answer), _place(question))[0]
