"""Opens stored runs on CoNLL-U that took each sentence for a turn, and do not say so."""

from collections.abc import Sequence

from msgspec.structs import replace

from corefbench.errors import argument, warn
from corefbench.formats import Document, PredictionFile, documents_of
from corefbench.formats.conversion import lazy_dialogue
from corefbench.formats.turn_grouping import regrouped
from corefbench.schema import Gold
from corefbench.tasks.headers import turns_fingerprint


def with_turns_of(files: Sequence[PredictionFile], gold: Gold) -> Gold:
    """Make a turn of each sentence if the predictions did, and the user has not chosen."""
    rows = [row for file in files for _, row in file.rows if isinstance(row, dict)]
    if not (rows and gold.path) or "turns" in gold.reading:
        return gold
    turns = documents_of((gold.whole or gold).dialogues)
    stated = {file.header.fingerprint for file in files if file.header} - {None}
    places = {(str(row["dialogue_id"]), n) for row in rows if isinstance(n := row.get("turn"), int)}
    if stated == {turns_fingerprint(turns)} if stated else _fit(places, turns):
        return gold
    split = _by_sentence(gold)
    sentences = documents_of((split.whole or split).dialogues)
    if stated:
        return split if stated == {turns_fingerprint(sentences)} else gold
    if not (any(turn == 0 for _, turn in places) and _fit(places, sentences)):
        return gold
    warn(
        f"{files[0].path} counts more turns than {gold.label} has, so it is scored with "
        f"{argument('turns', 'sentence')}."
    )
    return split


def _by_sentence(gold: Gold) -> Gold:
    if gold.is_key:
        keys = documents_of(gold.dialogues)
        dialogues = [lazy_dialogue(key.by_sentence(), gold.corpus) for key in keys]
    else:
        dialogues = [regrouped(dialogue, "sentence") for dialogue in gold.dialogues]
    reading, whole = gold.reading | {"turns": "sentence"}, gold.whole and _by_sentence(gold.whole)
    return replace(gold, dialogues=dialogues, reading=reading, whole=whole)


def _fit(places: set[tuple[str, int]], documents: Sequence[Document]) -> bool:
    counts = {document.name: len(document.turn_lengths) for document in documents}
    return all(turn < counts[name] for name, turn in places if name in counts)
