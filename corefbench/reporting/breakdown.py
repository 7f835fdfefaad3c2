"""A system's link scores by kind of mention and by distance, and its score as dialogues grow."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from corefbench.metrics import Score, score
from corefbench.metrics.links import Link, Span, link_score
from corefbench.reporting.analysis import KINDS, Analysis, Transcript

_DISTANCES = {"same turn": 0, "1 turn": 1, "2 turns": 2, "3 to 5": 5, "6 to 10": 10}
_FARTHER = "11 or more"


class LinkRow(NamedTuple):
    gold: int
    predicted: int
    score: Score


def links_by_kind(analyses: Sequence[Analysis]) -> dict[str, LinkRow]:
    every = _link_rows(analyses, ["all"], lambda *_: "all")
    return _link_rows(analyses, KINDS, lambda t, anaphor, _: t.kind_of(anaphor)) | every


def links_by_distance(analyses: Sequence[Analysis]) -> dict[str, LinkRow]:
    """Recall goes by the distance of the gold's link, precision by that of the predicted one."""
    labels, limits = [*_DISTANCES, _FARTHER], [*_DISTANCES.values()]

    def label(transcript: Transcript, anaphor: Span, link: Link) -> str:
        turns = transcript.turn_of(anaphor) - transcript.turn_of(link.antecedent)
        return labels[bisect_left(limits, turns)]

    return _link_rows(analyses, labels, label)


def _link_rows(
    analyses: Sequence[Analysis],
    labels: Iterable[str],
    label: Callable[[Transcript, Span, Link], str],
) -> dict[str, LinkRow]:
    groups: dict[str, tuple[list[Link], list[Link]]] = {name: ([], []) for name in labels}
    for analysis in analyses:
        for side, links in enumerate(analysis.links):
            for anaphor, link in links.items():
                groups[label(analysis.transcript, anaphor, link)][side].append(link)
    return {
        name: LinkRow(len(gold), len(predicted), link_score(gold, predicted))
        for name, (gold, predicted) in groups.items()
    }


def error_counts(analyses: Iterable[Analysis]) -> Counter[str]:
    return Counter(v.error for a in analyses for v in a.verdicts.values() if v.error)


def growth(analyses: Sequence[Analysis]) -> dict[int, float]:
    """CoNLL F1 had every dialogue ended after so many turns. The last is the whole score."""
    longest = max(len(analysis.transcript.dialogue.turns) for analysis in analyses)
    cuts = sorted({round(longest ** (step / 20)) for step in range(21)})
    transcripts = [analysis.transcript for analysis in analyses]

    def clusters(sides: Iterable[Mapping[Span, int]], turns: int) -> Iterable[list[object]]:
        # Pooled counts are the same whether dialogues are scored apart or as one.
        found = defaultdict[object, list[object]](list)
        for index, (transcript, entities) in enumerate(zip(transcripts, sides, strict=True)):
            stop = transcript.turn_offsets[: turns + 1][-1]
            for (start, end), entity in entities.items():
                if start < stop:
                    found[index, entity].append(f"{index} {start} {end}")
        return found.values()

    curve = {}
    for turns in cuts:
        key = clusters((transcript.entities for transcript in transcripts), turns)
        response = clusters((analysis.entities for analysis in analyses), turns)
        scores = score(key, response, singletons=transcripts[0].singletons)
        if scores.counts["mentions"].recall.denominator.any():
            curve[turns] = scores.conll_f1
    return curve
