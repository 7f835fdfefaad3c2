"""Dialogues without any label in a user's gold where others have some."""

from msgspec.structs import replace

from corefbench.errors import argument, counted, excerpt, warn
from corefbench.formats.conversion import has_labels
from corefbench.schema import Gold

_USUAL_SHARE = 0.05
"""A finished key may have a few without coreference, as Friends test does in CoNLL: 4 of 192."""


def labelled_part(gold: Gold) -> Gold:
    """Leave them out if the gold was read with `skip_unlabelled`, and warn of them if not."""
    dialogues = gold.dialogues
    kept = [*filter(has_labels, dialogues)]
    if len(kept) in (0, len(dialogues)):
        return gold
    if gold.reading.get("skip_unlabelled"):
        variant = "+".join(filter(None, [gold.variant, "labelled-only"]))
        return replace(gold, dialogues=kept, variant=variant, whole=gold)
    if gold.is_key and len(kept) > (1 - _USUAL_SHARE) * len(dialogues):
        return gold
    first = next(dialogue.dialogue_id for dialogue in dialogues if not has_labels(dialogue))
    warn(
        f"{gold.label} has no label at all in {len(dialogues) - len(kept):,} of its "
        f"{counted(len(dialogues), 'dialogue')}, the first {excerpt(first)}. Whatever a system "
        f"finds there counts as wrong. If they are not labelled yet, pass "
        f"{argument('skip_unlabelled', True)}."
    )
    return gold
