"""Checks that stored answers are those of the system that is to use them."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

from msgspec.structs import replace

from corefbench.errors import argument
from corefbench.formats.predictions import Row
from corefbench.harness.executor import Executor
from corefbench.harness.journal import AnswersVary, Journal, OtherRun
from corefbench.harness.loop import Answered
from corefbench.schema import Dialogue

_SAMPLE_TURNS = 50


def check_by_replay(
    executor: Executor, journal: Journal, stored: Iterable[Answered], *, is_complete: bool
) -> None:
    """Ask again for all of `stored`, and refuse at the first difference.

    One dialogue is enough where nothing is seen to have changed, and either all can be seen or
    the alternative is to do an unfinished run twice.
    """
    if executor.plan.skip_replay:
        return
    is_known = journal.is_same_code and executor.spec.is_known
    if is_known or (journal.is_same_code and not is_complete):
        dialogue, rows = max(stored, key=lambda answered: len(answered[1]))
        if executor.is_online and not executor.plan.lookahead:
            dialogue = replace(dialogue, turns=[*islice(dialogue.turns, _SAMPLE_TURNS)])
        stored = [(dialogue, rows)]
    waiting: dict[str, Answered] = {}
    dialogues: Iterable[Dialogue] = (waiting.setdefault(a[0].dialogue_id, a)[0] for a in stored)
    dialogues = [*dialogues] if isinstance(stored, list) else dialogues
    with closing(executor.answer(dialogues, "Checking the stored answers")) as answers:
        for dialogue, rows in answers:
            saved = waiting.pop(dialogue.dialogue_id)[1]
            if row := _first_difference(*map(executor.plan.task.canonical, (rows, saved))):
                error = (AnswersVary if is_known else OtherRun)(
                    f"cannot resume {journal.path}: the system now answers {row.dialogue_id} turn "
                    f"{row.turn} differently."
                )
                error.add_note(
                    "If it is the same system and its answers vary, pass "
                    f"{argument('skip_replay', True)}, which the file will record."
                )
                raise error


def _first_difference(rows: Sequence[Row], saved: Sequence[Row]) -> Row | None:
    for new, old in zip(rows, saved, strict=False):
        compared = {*new.__struct_fields__} - {"ms", "usage"}
        if any(getattr(new, name) != getattr(old, name) for name in compared):
            return new
    return None
