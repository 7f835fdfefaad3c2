"""The dialogues as the page's script draws them. Keys are camelCase, and defaults are left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from corefbench.metrics import Scores
from corefbench.reports.analysis import KINDS, Analysis, Verdict
from corefbench.schema import Span, Turn
from corefbench.tasks.coref.links import Link


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A mention in one column: the gold's or a system's."""

    turn: int
    start: int
    end: int
    kind: int
    """A position in KINDS."""
    label: str = ""
    """Of its entity. Empty for a mention that the system did not predict."""
    error: str | None = None
    left_out: str | None = None
    antecedent: int | None = None
    """The position, in the same column, of the nearest earlier mention of its entity."""


class DialogueView(Struct, frozen=True, kw_only=True):
    id: str
    speakers: list[str]
    pieces: list[list[str]]
    """Each turn's text, cut so that token `i` is piece `2 * i + 1`."""
    names: dict[str, str]
    """The corpus's own name for each label of the gold."""
    columns: list[list[Mark]]
    """The gold, and then each system."""
    scores: list[float | None]
    """Each system's CoNLL F1, or None if the gold has nothing to score."""


def dialogue_view(analyses: Sequence[Analysis], scores: Sequence[Scores]) -> DialogueView:
    """Both arguments have an element for each system, all on the same dialogue."""
    aligned = analyses[0].aligned
    turns = aligned.dialogue.turns
    singular = (m.entities[0] for turn in turns for m in turn.singular_mentions)
    everyone = [*singular, *(name for names in aligned.plurals.values() for name in names)]
    numbers = {name: str(number) for number, name in enumerate(dict.fromkeys(everyone), 1)}

    key = aligned.gold.scored
    labels = {span: "+".join(map(numbers.__getitem__, n)) for span, n in aligned.plurals.items()}
    verdicts = dict.fromkeys(aligned.plurals, Verdict(None, "plural"))
    for span, entity in aligned.gold.entities.items():
        labels[span] = str(entity + 1)
        verdicts[span] = Verdict(None, None if span in key else "singleton")
    gold = _marks(analyses[0], verdicts, labels, analyses[0].links.gold)
    systems = [_marks(a, a.verdicts, _labels(a), a.links.predicted) for a in analyses]
    return DialogueView(
        id=aligned.dialogue.dialogue_id,
        speakers=[", ".join(turn.speakers) for turn in turns],
        pieces=[_pieces(turn) for turn in turns],
        names={number: name for name, number in numbers.items()},
        columns=[gold, *systems],
        scores=[round(system.conll_f1, 6) if key else None for system in scores],
    )


def _pieces(turn: Turn) -> list[str]:
    cuts = [0, *(offset for offsets in turn.token_offsets for offset in offsets), len(turn.text)]
    return [turn.text[start:end] for start, end in pairwise(cuts)]


def _labels(analysis: Analysis) -> dict[Span, str]:
    """A predicted entity takes the number of the gold one that it shares most with, if it is free.

    This only guides the eye: no score or error depends on it.
    """
    gold, predicted = analysis.aligned.gold.entities, analysis.aligned.predicted.entities
    shared = Counter((entity, gold[span]) for span, entity in predicted.items() if span in gold)
    labels: dict[int, str] = {}
    taken = set()
    for (entity, match), _ in shared.most_common():
        if entity not in labels and match not in taken:
            labels[entity] = str(match + 1)
            taken.add(match)
    unmatched = [entity for entity in dict.fromkeys(predicted.values()) if entity not in labels]
    labels |= {entity: f"x{number}" for number, entity in enumerate(unmatched, 1)}
    return {span: labels[entity] for span, entity in predicted.items()}


def _marks(
    analysis: Analysis,
    verdicts: Mapping[Span, Verdict],
    labels: Mapping[Span, str],
    links: Mapping[Span, Link],
) -> list[Mark]:
    positions = {span: position for position, span in enumerate(sorted(verdicts))}
    marks = []
    for span in positions:
        turn = analysis.aligned.turn_of(span)
        first, stop = analysis.aligned.turn_offsets[turn : turn + 2]
        marks.append(
            Mark(
                turn=turn,
                start=span[0] - first,
                # In a CoNLL file with other sentence breaks, a span may run past its turn.
                end=min(span[1], stop) - first,
                kind=KINDS.index(analysis.kind_of(span)),
                label=labels.get(span, ""),
                error=verdicts[span].error,
                left_out=verdicts[span].left_out,
                antecedent=positions[links[span].antecedent] if span in links else None,
            )
        )
    return marks
