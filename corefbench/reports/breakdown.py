"""A system's link scores by kind of mention and by distance, and its score as dialogues grow."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from corefbench.metrics import Score
from corefbench.reports.analysis import KINDS, Analysis
from corefbench.schema import Span
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.links import Link, link_score

_DISTANCES = {"same turn": 0, "1 turn": 1, "2 turns": 2, "3 to 5": 5, "6 to 10": 10}
_FARTHER = "11 or more"


class LinkRow(NamedTuple):
    gold: int
    predicted: int
    score: Score


def links_by_kind(analyses: Sequence[Analysis]) -> dict[str, LinkRow]:
    every = _link_rows(analyses, ["all"], lambda *_: "all")
    return _link_rows(analyses, KINDS, lambda a, anaphor, _: a.kind_of(anaphor)) | every


def links_by_distance(analyses: Sequence[Analysis]) -> dict[str, LinkRow]:
    """Recall goes by the distance of the gold's link, precision by that of the predicted one."""
    labels, limits = [*_DISTANCES, _FARTHER], [*_DISTANCES.values()]

    def label(analysis: Analysis, anaphor: Span, link: Link) -> str:
        turns = analysis.aligned.turn_of(anaphor) - analysis.aligned.turn_of(link.antecedent)
        return labels[bisect_left(limits, turns)]

    return _link_rows(analyses, labels, label)


def _link_rows(
    analyses: Sequence[Analysis],
    labels: Iterable[str],
    label: Callable[[Analysis, Span, Link], str],
) -> dict[str, LinkRow]:
    groups: dict[str, tuple[list[Link], list[Link]]] = {name: ([], []) for name in labels}
    for analysis in analyses:
        for side, links in enumerate(analysis.links):
            for anaphor, link in links.items():
                groups[label(analysis, anaphor, link)][side].append(link)
    return {
        name: LinkRow(len(gold), len(predicted), link_score(gold, predicted))
        for name, (gold, predicted) in groups.items()
    }


def error_counts(analyses: Iterable[Analysis]) -> Counter[str]:
    return Counter(v.error for a in analyses for v in a.verdicts.values() if v.error)


def growth(alignment: Alignment) -> dict[int, float]:
    """CoNLL F1 had every dialogue ended after so many turns. The last is the whole score."""
    longest = max(len(document.turn_lengths) for document in alignment.documents)
    cuts = sorted({round(longest ** (step / 20)) for step in range(21)})
    curve = {turns: alignment.until(turns).scores() for turns in cuts}
    return {
        turns: scores.conll_f1
        for turns, scores in curve.items()
        if scores.counts["mentions"].recall.denominator.any()
    }
