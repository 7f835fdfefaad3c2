"""Dialogues from sources that have text but no tokens."""

import math
from collections.abc import Iterable, Sequence

from corefbench.errors import CorefbenchError
from corefbench.formats.format import Contents, ReadOptions, Source
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import Dialogue, Turn


def text_turn(
    corpus: str, dialogue_id: str, number: int, speakers: Sequence[str], text: str, domain: str = ""
) -> Turn:
    utterance = make_utterance(text, speakers, turn=number)
    return Turn(
        corpus=corpus,
        dialogue_id=dialogue_id,
        turn=number,
        source_id=str(number),
        domain=domain,
        speakers=utterance.speakers,
        text=text,
        tokens=utterance.tokens,
        token_offsets=utterance.token_offsets,
        sentence_starts=utterance.sentence_starts,
        mentions=[],
    )


def text_dialogue(corpus: str, dialogue_id: str, said: Iterable[tuple[str, str]]) -> Dialogue:
    """Each of `said` is a turn's speaker and its text."""
    turns = [
        text_turn(corpus, dialogue_id, number, split_names(speaker), text)
        for number, (speaker, text) in enumerate(said)
    ]
    return Dialogue(corpus, dialogue_id, turns)


def unlabelled(source: Source, reading: ReadOptions, dialogues: Iterable[Dialogue]) -> Contents:
    """As predictions, a format that cannot hold a mention would score 0."""
    if reading.role == "predictions":
        raise CorefbenchError(f"{source.path} holds conversations without labels, not predictions.")
    return Contents(dialogues=dialogues)


def cell_text(value: object) -> str:
    """An id or a name. A column with gaps comes out of pandas as floats."""
    if isinstance(value, dict):  # An author, as Discord and others export one.
        keys = ("name", "display_name", "username", "role", "id")
        whole = str(value) if any(value.values()) else ""
        return cell_text(next((value[key] for key in keys if value.get(key)), whole))
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def split_names(speaker: str) -> list[str]:
    """`Ann & Bo` speak together."""
    return [name.strip() for name in speaker.split(" & ") if name.strip()]
