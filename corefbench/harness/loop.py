"""The turn loop: puts a task's questions to a system, and times the answers."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeAlias, get_args, get_origin

from msgspec.structs import fields, replace

from corefbench.errors import CorefbenchError, argument
from corefbench.formats.predictions import Row
from corefbench.harness.scheduler import schedule
from corefbench.schema import Dialogue, Utterance
from corefbench.systems.calls import InvalidAnswer, SystemFault, await_if_needed, call
from corefbench.systems.command import CommandResolver
from corefbench.systems.protocols import BatchResolver, Resolver
from corefbench.systems.usage import INVALID_ANSWERS, Meter, total_usage
from corefbench.systems.workers import Worker, check_concurrency
from corefbench.tasks.protocol import Question, Task

Finished = Generator[tuple[Dialogue, list[Row]], None, None]
OnInvalid: TypeAlias = Literal["stop", "empty"]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How the questions are put, whatever the system."""

    task: Task
    gold_mentions: bool = False
    batch_size: int = 1
    concurrency: int = 1
    timeout: float | None = None
    on_invalid: OnInvalid = "stop"

    def __post_init__(self) -> None:
        check_concurrency(self.concurrency)
        if self.concurrency > 1 and self.batch_size > 1:
            raise CorefbenchError(
                f"{argument('concurrency')} and {argument('batch_size')} cannot go together."
            )
        if self.on_invalid not in get_args(OnInvalid):
            raise CorefbenchError(
                f"{argument('on_invalid')} is 'stop' or 'empty', not {self.on_invalid!r}."
            )
        answers_are_lists = any(get_origin(f.type) is list for f in fields(self.task.row_type))
        if self.on_invalid == "empty" and not answers_are_lists:
            raise CorefbenchError(
                f"{argument('task', self.task.name)} has no empty answer, so it cannot go with "
                f"{argument('on_invalid', 'empty')}."
            )

    def questions(self, dialogue: Dialogue) -> Iterator[Question]:
        return self.task.questions(dialogue, gold_mentions=self.gold_mentions)

    def gives_plurals(self, dialogues: Iterable[Dialogue]) -> bool:
        """Whether they are among the given mentions, as under a rule that scores them."""
        return self.gold_mentions and any(
            len(question.shown.mentions or []) > len(question.turn.singular_mentions)
            for dialogue in dialogues
            for question in self.questions(dialogue)
            if isinstance(question.shown, Utterance)
        )

    def row_counts(self, dialogues: Iterable[Dialogue]) -> dict[str, int]:
        return {d.dialogue_id: sum(1 for _ in self.questions(d)) for d in dialogues}


def predict(loops: Sequence["Loop"], dialogues: Iterable[Dialogue]) -> Finished:
    """Yield each dialogue with its rows as soon as it is finished, in any order."""
    if loops[0].plan.batch_size > 1:
        return loops[0].in_lanes(iter(dialogues))
    return schedule(lambda loop, dialogue: (dialogue, loop.answer(dialogue)), dialogues, loops)


class Loop:
    def __init__(self, plan: Plan, worker: Worker) -> None:
        self.plan = plan
        self.system, self.timeout = worker
        self.respondent = plan.task.adapt_system(self.system)
        self.meter = Meter(self.system)
        self.zeros = self.meter.declared | ({INVALID_ANSWERS: 0} if self._counts_invalid else {})
        if plan.batch_size > 1 and not isinstance(self.respondent, BatchResolver):
            raise CorefbenchError(
                f"the system has no `step_batch` for {argument('task', plan.task.name)}, which "
                f"{argument('batch_size')} needs."
            )

    @property
    def is_online(self) -> bool:
        return isinstance(self.respondent, Resolver)

    @property
    def _counts_invalid(self) -> bool:
        return self.plan.on_invalid == "empty"

    def answer(self, dialogue: Dialogue, limit: int | None = None) -> list[Row]:
        """Go through one dialogue. An online system can be stopped after `limit` questions."""
        if not self.is_online:
            return self._at_once(dialogue)
        rows: list[Row] = []
        for question in islice(self.plan.questions(dialogue), limit):
            opening = {} if rows else self._reset(question)
            row, ms = call(partial(self._step, question), _place(question), self.timeout)
            rows.append(_charged(replace(row, ms=ms), opening, self.meter.take()))
        if isinstance(self.system, CommandResolver):
            call(self.system.confirm, f"dialogue {dialogue.dialogue_id}")
        return rows

    def _reset(self, first: Question) -> dict[str, int]:
        call(lambda: await_if_needed(self.respondent.reset()), _place(first), self.timeout)
        return self.zeros | self.meter.take(may_fall=True)

    def _step(self, question: Question) -> Row:
        try:
            answer = await_if_needed(self.respondent.step(question.shown))
        except InvalidAnswer as error:
            return self._instead(question, error)
        # The answer may be a generator, whose work belongs to this turn's time.
        return self._row(question, answer)

    def _row(self, question: Question, answer: object) -> Row:
        try:
            return question.to_row(_own_faults(answer) if isinstance(answer, Iterator) else answer)
        except SystemFault:
            raise
        except CorefbenchError as error:
            return self._instead(question, error)

    def _instead(self, question: Question, error: CorefbenchError) -> Row:
        if not self._counts_invalid:
            advice = f"To count such answers and go on, pass {argument('on_invalid', 'empty')}."
            raise InvalidAnswer(f"{error}\n  {advice}") from None
        return replace(question.to_row([]), usage={INVALID_ANSWERS: 1})

    def _checked(self, question: Question, answer: object) -> Row:
        return call(partial(self._row, question, answer), _place(question))[0]

    def in_lanes(self, waiting: Iterator[Dialogue]) -> Finished:
        """A turn's latency is that of its whole batch, whose usage goes to its first turn."""
        lanes: dict[int, tuple[Dialogue, list[Question], list[Row]]] = {}

        def step(asked: dict[int, Question]) -> dict[int, object]:
            return dict(
                await_if_needed(self.respondent.step_batch({n: q.shown for n, q in asked.items()}))
            )

        while True:
            for lane in range(self.plan.batch_size):
                while lane not in lanes and (dialogue := next(waiting, None)):
                    if questions := [*self.plan.questions(dialogue)]:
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
                row = replace(self._checked(question, answers.get(lane)), ms=ms)
                rows.append(_charged(row, {} if rows else self.zeros, self.meter.take()))
                if len(rows) == len(questions):
                    del lanes[lane]
                    yield dialogue, rows

    def _at_once(self, dialogue: Dialogue) -> list[Row]:
        """The dialogue's usage goes to its first turn."""
        questions = [*self.plan.questions(dialogue)]

        def resolve() -> Sequence[object]:
            answers = [
                *await_if_needed(self.respondent.resolve_dialogue([q.shown for q in questions]))
            ]
            if len(answers) != len(questions):
                raise CorefbenchError(f"{len(answers)} answers came for {len(questions)} turns.")
            return answers

        timeout = self.timeout and self.timeout * max(len(questions), 1)
        answers, _ = call(resolve, f"dialogue {dialogue.dialogue_id}", timeout)
        rows = [*map(self._checked, questions, answers)]
        return [_charged(rows[0], self.zeros, self.meter.take()), *rows[1:]] if rows else []


def _place(question: Question) -> str:
    return f"dialogue {question.turn.dialogue_id} turn {question.turn.turn}"


def _charged(row: Row, *usage: Mapping[str, int]) -> Row:
    return replace(row, usage=total_usage([*usage, row.usage])) if any(usage) else row


def _own_faults(answer: Iterator[Any]) -> Iterator[Any]:
    """What a generator raises, such as that its server is down, is no invalid answer."""
    try:
        yield from answer
    except InvalidAnswer:
        raise
    except CorefbenchError as error:
        raise SystemFault(str(error)) from error
