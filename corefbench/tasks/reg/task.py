"""MuDoCo's `reg` task: should the next mention of this person be a pronoun?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar, Protocol, runtime_checkable

import msgspec
import numpy as np

from corefbench.errors import CorefbenchError, counted, excerpt
from corefbench.formats import PredictionFile, document_of, documents_of
from corefbench.formats.conversion import spans_of
from corefbench.formats.predictions import Row
from corefbench.metrics.scores import Counts, Scores
from corefbench.schema import Dialogue, Gold, Place
from corefbench.systems.command import CommandResolver
from corefbench.systems.coroutines import await_if_needed
from corefbench.systems.faults import InvalidAnswer
from corefbench.tasks.coverage import Coverage
from corefbench.tasks.evaluation import AlignedRows, Evaluation, Signature
from corefbench.tasks.headers import checked_header, gold_fingerprint, require_typed_mentions
from corefbench.tasks.protocol import Question, unfit
from corefbench.tasks.reg.items import RegContext, context_before, reg_items
from corefbench.tasks.unknown_places import UnknownPlaces


@runtime_checkable
class RegSystem(Protocol):
    def use_pronoun(self, context: RegContext) -> bool:
        """Say whether the mention of `context.entity` that comes next is a pronoun."""


class RegPrediction(Row, frozen=True, kw_only=True, omit_defaults=True):
    start: int
    end: int
    pronoun: bool


@dataclass(frozen=True)
class RegTask:
    name: ClassVar[str] = "reg"
    title: ClassVar[str] = "referring expressions"
    headline: ClassVar[str] = "f1"
    row_type: ClassVar[type[Row]] = RegPrediction
    gives_mentions: ClassVar[bool] = True
    subset = None

    def adapt_system(self, system: object) -> Any:
        if not isinstance(system, RegSystem | CommandResolver):
            raise unfit(system, self, "`use_pronoun(context)`")
        return SimpleNamespace(reset=lambda: None, step=partial(checked_choice, system))

    def questions(self, dialogue: Dialogue, *, gold_mentions: bool) -> Iterator[Question]:
        for place, entity, _ in reg_items(dialogue):
            context = context_before(dialogue.turns, place.turn, place.start, entity)
            yield Question(dialogue.turns[place.turn], context, partial(_row, dialogue, place))

    def canonical(self, rows: Sequence[RegPrediction]) -> Sequence[RegPrediction]:
        return rows

    def evaluate(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        *,
        allow_missing: bool = False,
        gold_mentions: bool | None = None,
    ) -> Evaluation:
        require_typed_mentions(files, gold, self.name)
        documents = documents_of(gold.dialogues)
        keys = [{item.place: item.pronoun for item in reg_items(d)} for d in gold.dialogues]
        header = checked_header(
            files, gold, documents, task=self.name, subset=self.subset, gold_mentions=True
        )
        if not any(keys):
            raise CorefbenchError(
                f"{gold.label} has no items for the task reg, which needs later mentions with the "
                "entity type `person`."
            )
        coverage = Coverage(files, documents, f"the reg items of {gold.label}")
        answers = _read(files, coverage, keys)
        missing_turns = _finish(coverage, keys, answers, allow_missing)

        called = [[place for place, pronoun in given.items() if pronoun] for given in answers]
        counts = Counts.of(
            [sum(key[place] for place in places) for key, places in zip(keys, called, strict=True)],
            gold=[sum(key.values()) for key in keys],
            predicted=[len(places) for places in called],
        )
        fingerprint = gold_fingerprint(documents, map(_annotation, gold.dialogues))
        return Evaluation(
            signature=Signature.of(gold, task=self.name, gold=fingerprint, gold_mentions=True),
            scores=Scores({"pronoun": counts}),
            dialogue_ids=[document.name for document in documents],
            header=header,
            missing_turns=missing_turns,
            gold=gold,
            aligned=AlignedRows(coverage.accepted),
        )


def checked_choice(system: Any, context: RegContext) -> bool:
    """Ask a Python system or a running program. A probability must not pass for a yes."""
    if isinstance(system, CommandResolver):
        answer = system.ask(context, "pronoun", turn=context.turns[-1].turn, form="true or false")
    else:
        answer = await_if_needed(system.use_pronoun(context))
    if not isinstance(answer, bool | np.bool_):
        raise InvalidAnswer(f"the answer must be true or false, not {excerpt(answer)}.")
    return bool(answer)


def _row(dialogue: Dialogue, place: Place, pronoun: bool) -> RegPrediction:
    return RegPrediction(dialogue_id=dialogue.dialogue_id, pronoun=pronoun, **place._asdict())


def _read(
    files: Sequence[PredictionFile], coverage: Coverage, keys: Sequence[Mapping[Place, bool]]
) -> list[dict[Place, bool]]:
    """Return each dialogue's answers, and leave all faults with `coverage`."""
    answers: list[dict[Place, bool]] = [{} for _ in keys]
    first_lines: dict[tuple[int, Place], str] = {}
    unknown = UnknownPlaces()
    for file in files:
        for index, row, line in coverage.rows(file, RegPrediction, one_per_turn=False):
            place, span = Place(row.turn, row.start, row.end), f"[{row.start}, {row.end})"
            if place not in keys[index]:
                coverage.problems.add(f"{line}: {span} is not an item")
                unknown.add(place, keys[index])
            elif place in answers[index]:
                coverage.problems.add(
                    f"{line}: {span} is repeated (first on {first_lines[index, place]})"
                )
            else:
                answers[index][place], first_lines[index, place] = row.pronoun, line
    unknown.explain(coverage.problems)
    return answers


def _finish(
    coverage: Coverage,
    keys: Sequence[Mapping[Place, bool]],
    answers: Sequence[Mapping[Place, bool]],
    allow_missing: bool,
) -> int:
    """Raise an error with all problems, if there are any. Return how many turns lack an answer."""
    missing = [
        (document.name, place)
        for document, key, given in zip(coverage.gold, keys, answers, strict=True)
        for place in key
        if place not in given
    ]
    count = counted(len(missing), "item is", "items are")
    messages = [
        f"{count} missing, the first {name} turn {first.turn} [{first.start}, {first.end})."
        for name, first in missing[:1]
    ]
    coverage.conclude(messages, '"no pronoun"', allow_missing=allow_missing)
    return len({(name, place.turn) for name, place in missing})


def _annotation(dialogue: Dialogue) -> bytes:
    """Every mention counts, since those that are no items are shown to the system."""
    mentions = [mention for turn in dialogue.turns for mention in turn.singular_mentions]
    labels = [(mention.entity_types, mention.reference_types) for mention in mentions]
    return msgspec.json.encode([document_of(spans_of(dialogue)).mentions.tolist(), labels])
