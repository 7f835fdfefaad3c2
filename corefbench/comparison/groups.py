"""Scores by group: by what each dialogue is like, or by the mentions that are linked."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias, get_args

from corefbench.comparison import bootstrap, breakdown
from corefbench.comparison.analysis import analyse
from corefbench.comparison.figures import Figures, interval_column, part_columns, score_column
from corefbench.comparison.tables import Column, Table
from corefbench.comparison.titles import group_title, metric_title
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.metrics import Scores
from corefbench.schema import Dialogue, Gold
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.evaluation import Evaluation

Grouping: TypeAlias = Literal["domain", "speakers", "dialogue", "mention"]
Groupings: TypeAlias = Grouping | Sequence[Grouping]
LINK_TABLES = {"kind": breakdown.links_by_kind, "distance": breakdown.links_by_distance}
"""What `mention` stands for."""
_UNKNOWN = "unknown"
_EVERYONE = "#ALL#"
"""Friends' name for a line that all say together."""


@dataclass(frozen=True, kw_only=True)
class Group:
    """Some of the dialogues, or some of the links."""

    size: dict[str, int]
    """The number of its `dialogues`, or of its gold `links`."""
    headline: str
    systems: dict[str, Figures | None]
    """None where the group has no gold: a score of 0 would say nothing of the system."""

    @classmethod
    def of(
        cls, systems: Mapping[str, Sequence[Evaluation]], *, samples: int | None, seed: int
    ) -> Self:
        """`systems` has each run's part of one group. Without `samples` there is no interval."""
        scores = next(iter(systems.values()))[0].scores
        figures: dict[str, Figures | None] = dict.fromkeys(systems)
        if any(scores.counts[name].recall.denominator.any() for name in scores.headline_counts):
            estimates = bootstrap.resample(systems, samples=samples, seed=seed) if samples else {}
            figures |= {n: Figures.of(runs, estimates.get(n)) for n, runs in systems.items()}
        size = {"dialogues": scores.dialogues}
        if links := scores.counts.get("links"):
            size = {"links": int(links.recall.denominator.sum())}
        return cls(size=size, headline=scores.headline_name, systems=figures)


def score_groups(
    systems: Mapping[str, Sequence[Evaluation]],
    by: Groupings,
    *,
    samples: int | None = None,
    seed: int = bootstrap.SEED,
) -> dict[str, dict[str, Group]]:
    """The groups of each table that `by` asks for. Without `samples` they have no intervals."""
    splits = {name: [split(run, by) for run in runs] for name, runs in systems.items()}

    def group(table: str, label: str) -> Group:
        parts = {name: [run[table][label] for run in runs] for name, runs in splits.items()}
        return Group.of(parts, samples=samples, seed=seed)

    tables = next(iter(splits.values()))[0]
    return {name: {label: group(name, label) for label in table} for name, table in tables.items()}


def group_table(name: str, groups: Mapping[str, Group], *, name_systems: bool = True) -> Table:
    """A row for each group and system. Dialogues are many, so their systems stand side by side."""
    first, title = next(iter(groups.values())), f"By {name}."
    if name == "dialogue" and name_systems:
        columns = [Column(f"{metric_title(first.headline)} of", [*groups], is_text=True)]
        columns += [score_column(s, [g.systems[s] for g in groups.values()]) for s in first.systems]
        return Table(columns, title)
    labels, systems = zip(*((label, s) for label in groups for s in first.systems), strict=True)
    figures = [own for group in groups.values() for own in group.systems.values()]
    columns = [Column(group_title(name), labels, is_text=True, style="name")]
    if name_systems:
        columns.append(Column("System", systems, is_text=True))
    for unit in first.size if name != "dialogue" else ():
        columns.append(Column(metric_title(unit), [f"{groups[g].size[unit]:,}" for g in labels]))
    columns += [*part_columns(figures), score_column(metric_title(first.headline), figures)]
    if any(own and own.interval for own in figures):
        columns.append(interval_column(figures))
    return Table(columns, title)


def split(evaluation: Evaluation, by: Groupings) -> dict[str, dict[str, Evaluation]]:
    """Cut one result into the parts of each table that `by` asks for."""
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
