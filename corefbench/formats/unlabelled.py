"""Dialogues without any label in a user's gold where others have some."""

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument, counted, excerpt, warn
from corefbench.formats.conversion import has_labels
from corefbench.schema import Gold

_USUAL_SHARE = 0.05
"""A finished key may have a few without coreference, as Friends test does in CoNLL: 4 of 192."""
_REFUSED_SHARE = 0.1


def labelled_part(gold: Gold) -> Gold:
    """Leave them out if the gold was read with `skip_unlabelled`."""
    if not gold.reading.get("skip_unlabelled"):
        return gold
    if gold.reading.get("keep_unlabelled"):
        raise CorefbenchError(
            f"pass {argument('skip_unlabelled', True)} or {argument('keep_unlabelled', True)}, "
            "not both."
        )
    if len(kept := [*filter(has_labels, gold.dialogues)]) in (0, len(gold.dialogues)):
        return gold
    variant = "+".join(filter(None, [gold.variant, "labelled-only"]))
    return replace(gold, dialogues=kept, variant=variant, whole=gold)


def refuse_unlabelled(gold: Gold) -> None:
    """For scoring and training, where it matters whether they have no mentions or no labels yet."""
    if gold.path is None or gold.reading.get("keep_unlabelled"):
        return
    names = [dialogue.dialogue_id for dialogue in gold.dialogues if not has_labels(dialogue)]
    share = len(names) / max(len(gold.dialogues), 1)
    if share in (0, 1) or (gold.is_key and share < _USUAL_SHARE):
        return
    message = (
        f"{gold.label} has no label at all in {len(names):,} of its "
        f"{counted(len(gold.dialogues), 'dialogue')}, the first {excerpt(names[0])}. If they are "
        f"not labelled yet, pass {argument('skip_unlabelled', True)}. If they have no mentions, so "
        f"that whatever a system finds there is wrong, pass {argument('keep_unlabelled', True)}."
    )
    if share >= _REFUSED_SHARE:
        raise CorefbenchError(message)
    warn(message)
