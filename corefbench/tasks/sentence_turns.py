"""Scores predictions that were made a sentence at a time, on a file whose turns are longer.

Every run on CoNLL-U was made so before `# turn_id` was read, and its header does not say it.
"""

from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from corefbench.errors import argument, warn
from corefbench.formats import Document, PredictionFile
from corefbench.formats.document import DocumentDialogues, documents_of
from corefbench.formats.turn_grouping import regrouped
from corefbench.schema import Dialogue, Gold
from corefbench.tasks.headers import turns_fingerprint


def with_turns_of(files: Sequence[PredictionFile], gold: Gold) -> Gold:
    """Make a turn of each sentence if the predictions did, and the user has not chosen."""
    rows = [row for file in files for _, row in file.rows]
    if not (rows and gold.path) or "turns" in gold.reading or not _has_long_turns(gold):
        return gold
    split = _by_sentence(gold)
    sentences = documents_of((split.whole or split).dialogues)
    if stated := {file.header.fingerprint for file in files if file.header} - {None}:
        return split if stated == {turns_fingerprint(sentences)} else gold
    places = {(str(row["dialogue_id"]), n) for row in rows if isinstance(n := row.get("turn"), int)}
    counts_from_zero = any(turn == 0 for _, turn in places)
    turns = documents_of((gold.whole or gold).dialogues)
    if not counts_from_zero or _fit(places, turns) or not _fit(places, sentences):
        return gold
    warn(
        f"{files[0].path} counts more turns than {gold.label} has, so it is scored with "
        f"{argument('turns', 'sentence')}."
    )
    return split


def _has_long_turns(gold: Gold) -> bool:
    if isinstance(dialogues := (gold.whole or gold).dialogues, DocumentDialogues):
        return any({*d.sentence_starts} - {*d.turn_offsets} for d in dialogues.documents)
    return any(len(turn.sentence_starts) > 1 for d in dialogues for turn in d.turns)


def _by_sentence(gold: Gold) -> Gold:
    dialogues: Sequence[Dialogue] = gold.dialogues
    if isinstance(dialogues, DocumentDialogues):
        dialogues = DocumentDialogues([d.by_sentence() for d in dialogues.documents], gold.corpus)
    else:
        dialogues = [regrouped(dialogue, "sentence") for dialogue in dialogues]
    return replace(
        gold,
        dialogues=cast(list[Dialogue], dialogues),
        reading=gold.reading | {"turns": "sentence"},
        whole=gold.whole and _by_sentence(gold.whole),
    )


def _fit(places: set[tuple[str, int]], documents: Sequence[Document]) -> bool:
    counts = {document.name: len(document.turn_lengths) for document in documents}
    return all(turn < counts[name] for name, turn in places if name in counts)
