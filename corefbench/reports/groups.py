"""Splits a score by the domain of each dialogue, or by its number of speakers."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Literal, TypeAlias

from corefbench.errors import CorefbenchError, argument
from corefbench.schema import Dialogue, Gold
from corefbench.tasks.evaluation import Evaluation

Grouping: TypeAlias = Literal["domain", "speakers"]
_UNKNOWN = "unknown"
_EVERYONE = "#ALL#"
"""Friends' name for a line that all say together."""


def score_by(evaluation: Evaluation, gold: Gold, by: Grouping) -> dict[str, Evaluation]:
    """Put each dialogue in one group, so that the groups' counts add up to the whole."""
    if by not in ("domain", "speakers"):
        raise CorefbenchError(f"scores are split by 'domain' or 'speakers', not {by!r}.")
    if gold.is_key:
        raise CorefbenchError(
            f"{argument('by')} needs turns, which a key lacks. Load it as a {argument('corpus')}."
        )
    dialogues = {dialogue.dialogue_id: dialogue for dialogue in gold.dialogues}
    if unknown := [name for name in evaluation.dialogue_ids if name not in dialogues]:
        raise CorefbenchError(f"{gold.label} is not the gold that was scored: no {unknown[0]}.")
    positions: dict[str | int, list[int]] = defaultdict(list)
    for position, name in enumerate(evaluation.dialogue_ids):
        group = _domain(dialogues[name]) if by == "domain" else _speakers(dialogues[name])
        positions[group].append(position)

    def part(label: str, chosen: list[int]) -> Evaluation:
        variant = " ".join(filter(None, [evaluation.signature.variant, f"{by}={label}"]))
        return replace(
            evaluation,
            signature=replace(evaluation.signature, variant=variant),
            scores=evaluation.scores.select(chosen),
            dialogue_ids=[evaluation.dialogue_ids[position] for position in chosen],
            aligned=None,
        )

    labelled = {str(group or _UNKNOWN): positions[group] for group in sorted(positions)}
    return {label: part(label, chosen) for label, chosen in labelled.items()}


def _domain(dialogue: Dialogue) -> str:
    """The domain of most turns and the earliest on a tie, as MuDoCo's paper has it."""
    counts = Counter(turn.domain or _UNKNOWN for turn in dialogue.turns)
    return max(counts, key=counts.__getitem__, default=_UNKNOWN)


def _speakers(dialogue: Dialogue) -> int:
    return len({name for turn in dialogue.turns for name in turn.speakers} - {_EVERYONE})
