"""Puts a task's questions to one system, and makes a row of each answer with its time and usage."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias, get_args, get_origin

from msgspec.structs import fields, replace

from corefbench.conversation.step import DEFAULT_TIMEOUT, Stepper
from corefbench.errors import CorefbenchError, argument, counted
from corefbench.formats.predictions import Row
from corefbench.schema import Dialogue, Utterance
from corefbench.systems.command import CommandResolver
from corefbench.systems.coroutines import await_if_needed
from corefbench.systems.faults import InvalidAnswer, SystemFault, faults_at
from corefbench.systems.protocols import BatchResolver, LookaheadResolver, Resolver
from corefbench.systems.usage import INVALID_ANSWERS, NEARLY_ALL, Meter, total_usage
from corefbench.tasks.protocol import Question, Task

MAX_CONCURRENCY = 1024

Answered: TypeAlias = tuple[Dialogue, Sequence[Row]]
OnInvalid: TypeAlias = Literal["stop", "empty"]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How the questions are put, whatever the system."""

    task: Task
    gold_mentions: bool = False
    lookahead: int = 0
    batch_size: int = 1
    concurrency: int = 1
    workers: int = 1
    cluster: str | None = None
    timeout: float | None = DEFAULT_TIMEOUT
    on_invalid: OnInvalid = "stop"
    skip_replay: bool = False

    def __post_init__(self) -> None:
        for name, count in [("concurrency", self.concurrency), ("workers", self.workers)]:
            if not 1 <= count <= MAX_CONCURRENCY:
                raise CorefbenchError(
                    f"{argument(name)} must be from 1 to {MAX_CONCURRENCY:,}, not {count}."
                )
        ways = ("concurrency", "batch_size", "workers", "cluster")
        if len(asked := [name for name in ways if getattr(self, name) not in (1, None)]) > 1:
            raise CorefbenchError(f"{' and '.join(map(argument, asked))} cannot go together.")
        if not isinstance(self.lookahead, int) or self.lookahead < 0:
            raise CorefbenchError(f"{argument('lookahead')} counts turns, from 0.")
        if self.lookahead and self.batch_size > 1:
            raise CorefbenchError(
                f"{argument('lookahead')} and {argument('batch_size')} cannot go together."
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

    def refuse_unanswered(self, usage: Mapping[str, int], turns: int) -> None:
        """A system that counts its own invalid answers may end a short run with little else."""
        invalid = usage.get(INVALID_ANSWERS, 0)
        if self.on_invalid == "stop" and invalid >= max(NEARLY_ALL * turns, 1):
            raise SystemFault(f"{invalid} of {counted(turns, 'turn')} got no answer. {_advice()}")

    def row_counts(self, dialogues: Iterable[Dialogue]) -> dict[str, int]:
        """A dialogue without a question is left out, since it leaves no trace in a file."""
        counts = {d.dialogue_id: sum(1 for _ in self.questions(d)) for d in dialogues}
        return {name: count for name, count in counts.items() if count}


class Loop(Stepper):
    def __init__(self, system: object, plan: Plan) -> None:
        super().__init__(system, plan.task.adapt_system(system), plan.timeout)
        self.plan = plan
        self.is_online = isinstance(self.resolver, Resolver)
        self._meter = Meter(system)
        self._zeros = self._meter.declared | ({INVALID_ANSWERS: 0} if self._goes_on else {})
        if plan.batch_size > 1 and not isinstance(self.resolver, BatchResolver):
            raise CorefbenchError(
                f"the system has no `step_batch` for {argument('task', plan.task.name)}, which "
                f"{argument('batch_size')} needs."
            )
        if plan.lookahead and not isinstance(self.resolver, LookaheadResolver):
            raise CorefbenchError(
                f"the system cannot wait for later turns, as {argument('lookahead')} needs: it has "
                "no `step_with_lookahead`. span-bl, span-sr and a `PrefixResolver` can."
            )

    @property
    def _goes_on(self) -> bool:
        return self.plan.on_invalid == "empty"

    def answer(self, dialogue: Dialogue) -> Answered:
        if not self.is_online:
            return dialogue, self._at_once(dialogue)
        rows: list[Row] = []
        every = [*self.plan.questions(dialogue)] if self.plan.lookahead else []
        for done, question in enumerate(self.plan.questions(dialogue), 1):
            if not rows:
                self.reset(_place(question))
                self._meter.allow_fall()
            ask = partial(self.resolver.step, question.shown)
            if ahead := self.plan.lookahead:
                following = [deepcopy(later.shown) for later in every[done : done + ahead]]
                ask = partial(self.resolver.step_with_lookahead, question.shown, following)
            step = partial(self.step, ask, question.to_row, _place(question))
            rows.append(self._row(question, step, is_first=not rows))
        if isinstance(self.system, CommandResolver):
            self.call(self.system.confirm, f"dialogue {dialogue.dialogue_id}")
        return dialogue, rows

    def in_lanes(self, waiting: Iterator[Dialogue]) -> Iterator[Answered]:
        """A turn's latency is that of its whole batch, whose usage goes to its first turn."""
        lanes: dict[int, tuple[Dialogue, list[Question], list[Row]]] = {}

        def step(asked: dict[int, Question]) -> dict[int, object]:
            shown = {lane: question.shown for lane, question in asked.items()}
            return dict(await_if_needed(self.resolver.step_batch(shown)))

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
            answers = self.call(partial(step, asked), place)
            for lane, question in asked.items():
                dialogue, questions, rows = lanes[lane]
                read = partial(_read, question, answers.get(lane))
                rows.append(self._row(question, read, is_first=not rows))
                if len(rows) == len(questions):
                    del lanes[lane]
                    yield dialogue, rows

    def _at_once(self, dialogue: Dialogue) -> list[Row]:
        """The dialogue's usage goes to its first turn."""
        questions = [*self.plan.questions(dialogue)]

        def resolve() -> list[Any]:
            shown = [question.shown for question in questions]
            answers = [*await_if_needed(self.resolver.resolve_dialogue(shown))]
            if len(answers) != len(questions):
                raise CorefbenchError(f"{len(answers)} answers came for {len(questions)} turns.")
            return answers

        answers = self.call(resolve, f"dialogue {dialogue.dialogue_id}", max(len(questions), 1))
        return [
            self._row(question, partial(_read, question, answer), is_first=question is questions[0])
            for question, answer in zip(questions, answers, strict=True)
        ]

    def _row(self, question: Question, ask: Callable[[], Row], *, is_first: bool) -> Row:
        usage = [self._zeros] if is_first else []
        try:
            row = ask()
        except InvalidAnswer as error:
            if not self._goes_on:
                raise SystemFault(f"{error}\n  {_advice()}") from None
            row = question.to_row([])
            usage.append({INVALID_ANSWERS: 1})
        ms = self.ms if self.is_online else None
        return replace(row, ms=ms, usage=total_usage([*usage, self._meter.take()]) or None)


def _advice() -> str:
    return f"To count such answers and go on, pass {argument('on_invalid', 'empty')}."


def _read(question: Question, answer: object) -> Row:
    with faults_at(_place(question)):
        return question.to_row(answer)


def _place(question: Question) -> str:
    return f"dialogue {question.turn.dialogue_id} turn {question.turn.turn}"
