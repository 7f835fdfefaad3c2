"""Splits a result: by what each dialogue is like, or by the mentions that are linked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

from corefbench.comparison import breakdown
from corefbench.comparison.analysis import analyse
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.metrics import Scores
from corefbench.schema import Dialogue, Gold
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.evaluation import Evaluation

Grouping: TypeAlias = Literal["domain", "speakers", "dialogue", "mention"]
LINK_TABLES = {"kind": breakdown.links_by_kind, "distance": breakdown.links_by_distance}
"""What `mention` stands for."""
_UNKNOWN = "unknown"
_EVERYONE = "#ALL#"
"""Friends' name for a line that all say together."""


def split(
    evaluation: Evaluation, by: Grouping | Iterable[Grouping]
) -> dict[str, dict[str, Evaluation]]:
    """Give the groups of each table that `by` asks for."""
    tables: dict[str, dict[str, Evaluation]] = {}
    for name in dict.fromkeys([by] if isinstance(by, str) else by):
        if name not in get_args(Grouping):
            choices = ", ".join(get_args(Grouping))
            raise CorefbenchError(f"{argument('by')} takes {choices}, not {excerpt(name)}.")
        if name == "mention":
            tables |= _link_tables(evaluation)
        elif evaluation.gold is None:
            raise CorefbenchError(f"{argument('by', name)} needs a result of `evaluate`.")
        else:
            tables[name] = score_by(evaluation, evaluation.gold, name)
    return tables


def score_by(evaluation: Evaluation, gold: Gold, by: Grouping) -> dict[str, Evaluation]:
    """Put each dialogue in one group, so that the groups' counts add up to the whole."""
    if by == "dialogue":
        return {
            n: _dialogues(evaluation, by, n, [i]) for i, n in enumerate(evaluation.dialogue_ids)
        }
    if by not in ("domain", "speakers"):
        raise CorefbenchError(
            f"dialogues are grouped by 'domain', 'speakers' or 'dialogue', not {by!r}."
        )
    if gold.is_key:
        raise CorefbenchError(
            f"{argument('by', by)} needs turns, which a key lacks. "
            f"Load it as a {argument('corpus')}."
        )
    dialogues = {dialogue.dialogue_id: dialogue for dialogue in gold.dialogues}
    if unknown := [name for name in evaluation.dialogue_ids if name not in dialogues]:
        raise CorefbenchError(f"{gold.label} is not the gold that was scored: no {unknown[0]}.")
    positions: dict[str | int, list[int]] = defaultdict(list)
    for position, name in enumerate(evaluation.dialogue_ids):
        group = _domain(dialogues[name]) if by == "domain" else _speakers(dialogues[name])
        positions[group].append(position)
    labelled = {str(group or _UNKNOWN): positions[group] for group in sorted(positions)}
    return {label: _dialogues(evaluation, by, label, chosen) for label, chosen in labelled.items()}


def has_gold(scores: Scores) -> bool:
    """Without any, a score of 0 would say nothing of the system."""
    return any(scores.counts[name].recall.denominator.any() for name in scores.headline_counts)


def size_of(scores: Scores) -> dict[str, int]:
    """What a group's figures rest on: its gold links, or its dialogues."""
    if "links" in scores.counts:
        return {"links": int(scores.counts["links"].recall.denominator.sum())}
    return {"dialogues": scores.dialogues}


def as_json(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Put each table under the key of the grouping that asked for it."""
    links = {name: table for name, table in tables.items() if name in LINK_TABLES}
    others = {f"by_{name}": table for name, table in tables.items() if name not in links}
    return others | ({"by_mention": links} if links else {})


def _link_tables(evaluation: Evaluation) -> dict[str, dict[str, Evaluation]]:
    if not isinstance(evaluation.aligned, Alignment):
        raise CorefbenchError(
            f"{argument('by', 'mention')} needs a whole result of {argument('task', 'coref')}."
        )
    analyses = analyse(evaluation.aligned)
    return {
        name: {
            label: _part(evaluation, name, label, scores, evaluation.dialogue_ids)
            for label, scores in table(analyses).items()
        }
        for name, table in LINK_TABLES.items()
    }


def _dialogues(whole: Evaluation, by: str, label: str, positions: list[int]) -> Evaluation:
    names = [whole.dialogue_ids[position] for position in positions]
    return _part(whole, by, label, whole.scores.select(positions), names)


def _part(whole: Evaluation, by: str, label: str, scores: Scores, names: list[str]) -> Evaluation:
    variant = " ".join(filter(None, [whole.signature.variant, f"{by}={label}"]))
    signature = replace(whole.signature, variant=variant)
    return replace(whole, signature=signature, scores=scores, dialogue_ids=names, aligned=None)


def _domain(dialogue: Dialogue) -> str:
    """The domain of most turns and the earliest on a tie, as MuDoCo's paper has it."""
    counts = Counter(turn.domain or _UNKNOWN for turn in dialogue.turns)
    return max(counts, key=counts.__getitem__, default=_UNKNOWN)


def _speakers(dialogue: Dialogue) -> int:
    return len({name for turn in dialogue.turns for name in turn.speakers} - {_EVERYONE})
