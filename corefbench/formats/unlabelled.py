"""Dialogues without any label in a user's gold where others have some."""

from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from corefbench.errors import argument, counted, excerpt, warn
from corefbench.formats.document import DocumentDialogues
from corefbench.schema import Dialogue, Gold

_USUAL_SHARE = 0.05
"""A finished key may have a few without coreference, as Friends test does in CoNLL: 4 of 192."""


def labelled_part(gold: Gold) -> Gold:
    """Leave them out if the gold was read with `skip_unlabelled`, and warn of them if not."""
    dialogues: Sequence[Dialogue] = gold.dialogues
    if isinstance(dialogues, DocumentDialogues):
        has_labels = {
            d.name: bool(len(d.mentions) or d.plurals or d.irregular_count or d.skipped)
            for d in dialogues.documents
        }
        kept: Sequence[Dialogue] = DocumentDialogues(
            [d for d in dialogues.documents if has_labels[d.name]], gold.corpus
        )
    else:
        has_labels = {
            d.dialogue_id: bool(d.skipped) or any(turn.mentions for turn in d.turns)
            for d in dialogues
        }
        kept = [d for d in dialogues if has_labels[d.dialogue_id]]
    if len(kept) in (0, len(dialogues)):
        return gold
    if gold.reading.get("skip_unlabelled"):
        variant = "+".join(filter(None, [gold.variant, "labelled-only"]))
        return replace(gold, dialogues=cast(list[Dialogue], kept), variant=variant, whole=gold)
    if gold.is_key and len(kept) > (1 - _USUAL_SHARE) * len(dialogues):
        return gold
    first = next(name for name, is_labelled in has_labels.items() if not is_labelled)
    warn(
        f"{gold.label} has no label at all in {len(dialogues) - len(kept):,} of its "
        f"{counted(len(dialogues), 'dialogue')}, the first {excerpt(first)}. Whatever a system "
        f"finds there counts as wrong. If they are not labelled yet, pass "
        f"{argument('skip_unlabelled', True)}."
    )
    return gold
