"""A system's link scores by kind of mention and by distance, and its score as dialogues grow."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from weakref import WeakKeyDictionary

import numpy as np

from corefbench.comparison.analysis import KINDS, Analysis, analyse
from corefbench.metrics import Counts, Scores
from corefbench.tasks.coref.aligned_dialogue import Key
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.links import Link
from corefbench.tasks.evaluation import Evaluation

_DISTANCES = {"same turn": 0, "1 turn": 1, "2 turns": 2, "3 to 5": 5, "6 to 10": 10}
_FARTHER = "11 or more"
_WITHOUT_I_YOU: WeakKeyDictionary[Evaluation, Scores] = WeakKeyDictionary()
"""A leaderboard shows one run in several tables."""


def links_by_kind(analyses: Sequence[Analysis]) -> dict[str, Scores]:
    every = _link_scores(analyses, ["all"], lambda *_: "all")
    kinds = _link_scores(analyses, KINDS, lambda a, anaphor, _: a.kind_of(anaphor)) | every
    return kinds | ({} if analyses[0].rules.plurals == "drop" else {"plurals": _plurals(analyses)})


def links_without_i_you(runs: Sequence[Evaluation]) -> float | None:
    """The mean F1 of the links of all mentions but first- and second-person pronouns.

    Those follow from who speaks, and in a dialogue outnumber the rest. None where they cannot be
    told apart: on a key, on a corpus in another language than English, or in another task.
    """
    scores = []
    for run in runs:
        is_english = run.gold and not run.gold.is_key and run.gold.language in (None, "en")
        if not (is_english and isinstance(run.aligned, Alignment)):
            return None
        if run not in _WITHOUT_I_YOU:
            kinds = _link_scores(analyse(run.aligned), KINDS, lambda a, key, _: a.kind_of(key))
            table = sum(kinds[kind].counts["links"].table for kind in KINDS[2:])
            _WITHOUT_I_YOU[run] = Scores({"links": Counts.from_table(np.asarray(table))})
        scores.append(_WITHOUT_I_YOU[run])
    has_gold = scores[0].counts["links"].recall.denominator.any()
    return fmean(score.headline for score in scores) if has_gold else None


def links_by_distance(analyses: Sequence[Analysis]) -> dict[str, Scores]:
    """Recall goes by the distance of the gold's link, precision by that of the predicted one."""
    return _link_scores(analyses, [*_DISTANCES, _FARTHER], distance_label)


def distance_label(analysis: Analysis, anaphor: Key, link: Link) -> str:
    turns = analysis.aligned.turn_of(anaphor) - analysis.aligned.turn_of(link.antecedent)
    return next((label for label, limit in _DISTANCES.items() if turns <= limit), _FARTHER)


def _link_scores(
    analyses: Sequence[Analysis],
    labels: Iterable[str],
    label: Callable[[Analysis, Key, Link], str],
) -> dict[str, Scores]:
    """Count for each dialogue, as the metrics do, so that the bootstrap applies."""
    tables = {name: np.zeros((4, len(analyses))) for name in labels}
    for dialogue, analysis in enumerate(analyses):
        for row, links in (0, analysis.links.gold), (2, analysis.links.predicted):
            for anaphor, link in links.items():
                table = tables[label(analysis, anaphor, link)]
                table[row, dialogue] += link.right
                table[row + 1, dialogue] += 1
    return {name: Scores({"links": Counts.from_table(table)}) for name, table in tables.items()}


def _plurals(analyses: Sequence[Analysis]) -> Scores:
    """A plural has no one antecedent. It is right if all its entities are."""
    counts = []
    for analysis in analyses:
        sides = analysis.aligned.gold, analysis.aligned.predicted
        gold, predicted = (side.scored & side.plurals.keys() for side in sides)
        right = sum(analysis.verdicts[key].error is None for key in gold)
        counts.append([right, len(gold), right, len(predicted)])
    return Scores({"links": Counts.from_table(np.array(counts, dtype=np.float64).T)})


def error_counts(analyses: Iterable[Analysis]) -> Counter[str]:
    return Counter(v.error for a in analyses for v in a.verdicts.values() if v.error)


def growth(alignment: Alignment) -> dict[int, float]:
    """The headline had every dialogue ended after so many turns. The last is the whole score."""
    longest = max(len(document.turn_lengths) for document in alignment.documents)
    cuts = sorted({round(longest ** (step / 20)) for step in range(21)})
    curve = {turns: alignment.until(turns).scores() for turns in cuts}
    return {
        turns: scores.headline
        for turns, scores in curve.items()
        if scores.counts["mentions"].recall.denominator.any()
    }
