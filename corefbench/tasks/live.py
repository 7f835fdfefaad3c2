"""Asking a `reg` system "pronoun or name?" in a live dialogue."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import asdict

from corefbench.conversation.discourse import TextMention
from corefbench.errors import CorefbenchError, excerpt
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import Mention, Turn
from corefbench.tasks.reg.items import PERSON, context_before
from corefbench.tasks.reg.task import RegSystem, checked_choice


def pronoun_or_name(
    system: object, turns: Iterable[tuple[str, str, Sequence[TextMention]]], entity: str | int
) -> Literal["pronoun", "name"]:
    """Choose the form of the mention of `entity` that comes next.

    Each turn is a speaker, a text and its mentions of people. The last is the turn being written,
    up to that mention, so its text may be empty. An entity that is new gets its name.

    >>> asked = ("user", "Did Ann call?", [TextMention(4, 7, "Ann", "ann")])
    >>> class Always:  # In place of load_system("models/reg-plus").
    ...     def use_pronoun(self, context):
    ...         return True
    >>> turns = [asked, ("system", "Yes,", [])]
    >>> pronoun_or_name(Always(), turns, "ann"), pronoun_or_name(Always(), turns, "bo")
    ('pronoun', 'name')
    """
    if not isinstance(system, RegSystem):
        raise CorefbenchError(f"{type(system).__name__} is no system for the reg task.")
    history = [_turn(number, *turn) for number, turn in enumerate(turns)]
    if not any(m.entities == [str(entity)] for turn in history for m in turn.mentions):
        return "name"
    context = context_before(history, len(history) - 1, len(history[-1].tokens), str(entity))
    return "pronoun" if checked_choice(system, context) else "name"


def _turn(number: int, speaker: str, text: str, people: Sequence[TextMention]) -> Turn:
    utterance = make_utterance(text, [speaker], turn=number)
    mentions = []
    for person in sorted(people, key=lambda mention: (mention.start, mention.end)):
        found = text[person.start : person.end] if 0 <= person.start < person.end else ""
        if not found.strip() or found != person.text:
            raise CorefbenchError(
                f"turn {number}: the characters [{person.start}, {person.end}) are not the mention "
                f"{excerpt(person.text)}. Offsets count characters, and ends are exclusive."
            )
        start, end = utterance.token_span(person.start, person.end)
        mentions.append(Mention(start, end, person.text, [str(person.entity)], [PERSON]))
    fields = {**asdict(utterance), "mentions": mentions}
    return Turn(corpus="", dialogue_id="", source_id=str(number), **fields)
