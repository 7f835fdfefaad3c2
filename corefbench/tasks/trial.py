"""A trial: a run on the first dialogues of a split, which must never pass for all of it."""

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument, counted
from corefbench.formats import Header
from corefbench.schema import Gold


def first_dialogues(gold: Gold, count: int | None) -> Gold:
    """Cut `gold` short, and say so in its variant, which is part of a signature."""
    if count is not None and count < 1:
        raise CorefbenchError(f"{argument('max_dialogues')} must be at least 1, not {count}.")
    if count is None or count >= len(gold.dialogues):
        return gold
    variant = "+".join(filter(None, [gold.variant, f"first-{count}"]))
    return replace(gold, dialogues=gold.dialogues[:count], variant=variant)


def refuse_other_extent(name: str, header: Header, gold: Gold) -> None:
    """Explain why the file `name` is not of `gold`, if the cause is that one of them is a trial."""
    count = len(gold.dialogues)
    is_cut = gold.variant.endswith(f"first-{count}")
    if header.max_dialogues not in (None, count) or (is_cut and header.max_dialogues is None):
        made = argument("max_dialogues", header.max_dialogues)
        raise CorefbenchError(
            f"{name} was made {'with' if header.max_dialogues else 'without'} {made}, so it cannot "
            f"stand for {'the first' if is_cut else 'all'} {counted(count, 'dialogue')} of "
            f"{gold.label}."
        )
