"""MuDoCo's `reg` task: should the next mention of this person be a pronoun?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

import msgspec
import numpy as np

from corefbench.errors import CorefbenchError, counted, excerpt, warn
from corefbench.formats import Document, PredictionFile
from corefbench.formats.predictions import Row
from corefbench.harness.calls import call
from corefbench.harness.command import CommandResolver
from corefbench.harness.coref import place_of
from corefbench.harness.task import Conditions
from corefbench.metrics.scores import Counts, Scores
from corefbench.schema import Dialogue, Gold
from corefbench.scoring.claims import gold_fingerprint
from corefbench.scoring.coverage import Coverage
from corefbench.scoring.evaluation import Evaluation, Signature
from corefbench.tasks.checks import Strays, check_system, checked_header
from corefbench.tasks.reg_items import RegContext, context_before, reg_items
from corefbench.tasks.subsets import Place

__all__ = ["RegContext", "RegSystem", "RegTask"]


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
    name = "reg"
    subset = None
    row_type = RegPrediction
    gives_mentions = True

    def row_count(self, dialogue: Dialogue) -> int:
        return len(list(reg_items(dialogue)))

    def is_online(self, system: object, conditions: Conditions) -> bool:
        fits = isinstance(system, RegSystem | CommandResolver)
        check_system(self, system, conditions, None if fits else "`use_pronoun(context)`")
        return True

    def predict(
        self, system: object, dialogues: Sequence[Dialogue], conditions: Conditions
    ) -> Iterator[tuple[Dialogue, list[RegPrediction]]]:
        return ((dialogue, list(_rows(system, dialogue, conditions))) for dialogue in dialogues)

    def evaluate(
        self, files: Sequence[PredictionFile], gold: Gold, *, allow_missing: bool = False
    ) -> Evaluation:
        documents = [Document.of(dialogue) for dialogue in gold.dialogues]
        keys = [{item.place: item.pronoun for item in reg_items(d)} for d in gold.dialogues]
        header = checked_header(self, files, gold, documents)
        if not any(keys):
            raise CorefbenchError(
                f"{gold.label} has no items for --task reg, which needs later mentions with the "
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
        fingerprint = gold_fingerprint(documents, map(_annotation, gold.dialogues, documents))
        return Evaluation(
            signature=Signature.of(gold, task=self.name, gold=fingerprint, gold_mentions=True),
            scores=Scores({"pronoun": counts}),
            dialogue_ids=[document.name for document in documents],
            header=header,
            missing_turns=missing_turns,
        )


def checked_choice(system: Any, context: RegContext) -> bool:
    """Ask a Python system or a running program. A probability must not pass for a yes."""
    if isinstance(system, CommandResolver):
        answer = system.ask(context, "pronoun", turn=context.turns[-1].turn, form="true or false")
    else:
        answer = system.use_pronoun(context)
    if not isinstance(answer, bool | np.bool_):
        raise CorefbenchError(f"the answer must be true or false, not {excerpt(answer)}.")
    return bool(answer)


def _rows(system: object, dialogue: Dialogue, conditions: Conditions) -> Iterator[RegPrediction]:
    # In text order, so that no context gives away an item that is still to be asked.
    for (turn, start, end), entity, _ in reg_items(dialogue):
        action = partial(
            checked_choice, system, context_before(dialogue.turns, turn, start, entity)
        )
        pronoun, ms = call(action, place_of(dialogue.turns[turn]), conditions.timeout)
        yield RegPrediction(
            dialogue_id=dialogue.dialogue_id,
            turn=turn,
            start=start,
            end=end,
            pronoun=pronoun,
            ms=ms,
        )


def _read(
    files: Sequence[PredictionFile], coverage: Coverage, keys: Sequence[Mapping[Place, bool]]
) -> list[dict[Place, bool]]:
    """Return each dialogue's answers, and leave all faults with `coverage`."""
    answers: list[dict[Place, bool]] = [{} for _ in keys]
    first_lines: dict[tuple[int, Place], str] = {}
    strays = Strays()
    for file in files:
        for index, row, line in coverage.rows(file, RegPrediction, one_per_turn=False):
            place, span = Place(row.turn, row.start, row.end), f"[{row.start}, {row.end})"
            if place not in keys[index]:
                coverage.problems.add(f"{line}: {span} is not an item")
                strays.add(place, keys[index])
            elif place in answers[index]:
                coverage.problems.add(
                    f"{line}: {span} is repeated (first on {first_lines[index, place]})"
                )
            else:
                answers[index][place], first_lines[index, place] = row.pronoun, line
    strays.explain(coverage.problems)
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
    if not missing:
        coverage.raise_problems()
        return 0
    name, first = missing[0]
    message = (
        f"{counted(len(missing), 'item is', 'items are')} missing, the first {name} "
        f"turn {first.turn} [{first.start}, {first.end})."
    )
    if not allow_missing:
        advice = 'Pass --allow-missing to score them as "no pronoun".'
        coverage.problems.add(f"{message} {advice}", always_shown=True)
    coverage.raise_problems()
    warn(f'{coverage.name}: {message} Scored as "no pronoun".')
    return len({(name, place.turn) for name, place in missing})


def _annotation(dialogue: Dialogue, document: Document) -> bytes:
    """Every mention counts, since those that are no items are shown to the system."""
    mentions = [mention for turn in dialogue.turns for mention in turn.singular_mentions]
    labels = [(mention.entity_types, mention.reference_types) for mention in mentions]
    return msgspec.json.encode([document.mentions.tolist(), labels])
