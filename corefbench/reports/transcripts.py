"""The dialogues as the page's script draws them. Keys are camelCase, and defaults are left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, pairwise

from msgspec import Struct

from corefbench.reports.analysis import KINDS, Analysis, Verdict
from corefbench.schema import Place, Span, Turn
from corefbench.tasks.coref.alignment import AlignedDialogue
from corefbench.tasks.coref.links import Link

_HUES = (210, 40, 140, 290, 180, 75, 330, 250, 15, 105)
_MERE_ID = re.compile(r"\S*\d\S*")


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A mention in one column: the gold's or a system's."""

    place: int
    """The same in each column for what scoring takes as one mention. It rises with the text."""
    parts: list[Place]
    kind: int
    """A position in KINDS."""
    entities: list[str]
    """Their labels. Empty for a mention that the system did not predict."""
    error: str | None = None
    left_out: str | None = None
    right_entity: bool = False
    """Whether it has an error, and yet the gold's label."""
    antecedent: int | None = None
    """The position, in the same column, of the nearest earlier mention of its entity."""


class DialogueView(Struct, frozen=True, kw_only=True):
    id: str
    speakers: list[str]
    pieces: list[list[str]]
    """Each turn's text, cut so that token `i` is piece `2 * i + 1`."""
    names: dict[str, str]
    """What to call the entity behind each label of the gold."""
    hues: dict[str, int]
    """For each label, and for a plural's labels joined by `+`."""
    columns: list[list[Mark]]
    """The gold, and then each system."""
    scores: list[float | None]
    """Each system's headline, or None if the gold has nothing to score."""


def dialogue_view(analyses: Sequence[Analysis], scores: Sequence[float]) -> DialogueView:
    """Both arguments have an element for each system, all on the same dialogue."""
    aligned = analyses[0].aligned
    turns = aligned.dialogue.turns
    singular = (m.entities[0] for turn in turns for m in turn.singular_mentions)
    everyone = [*singular, *(name for names in aligned.plurals.values() for name in names)]
    numbers = {name: str(number) for number, name in enumerate(dict.fromkeys(everyone), 1)}

    key = aligned.gold.scored
    truth = {
        span: sorted(map(numbers.__getitem__, n), key=int) for span, n in aligned.plurals.items()
    }
    verdicts = dict.fromkeys(aligned.plurals, Verdict(None, "plural"))
    for span, entity in aligned.gold.entities.items():
        truth[span] = [str(entity + 1)]
        verdicts[span] = Verdict(None, None if span in key else "singleton")
    spans = sorted({*verdicts, *(span for a in analyses for span in a.verdicts)})
    places = {span: place for place, span in enumerate(spans)}

    def column(
        analysis: Analysis,
        verdicts: Mapping[Span, Verdict],
        labels: Mapping[Span, list[str]],
        links: Mapping[Span, Link],
    ) -> list[Mark]:
        positions = {span: position for position, span in enumerate(sorted(verdicts))}
        return [
            Mark(
                place=places[span],
                parts=_parts(analysis.aligned, span),
                kind=KINDS.index(analysis.kind_of(span)),
                entities=labels.get(span, []),
                error=verdicts[span].error,
                left_out=verdicts[span].left_out,
                right_entity=verdicts[span].error in ("wrong link", "wrongly new")
                and labels[span] == truth[span],
                antecedent=positions[links[span].antecedent] if span in links else None,
            )
            for span in positions
        ]

    columns = [
        column(analyses[0], verdicts, truth, analyses[0].links.gold),
        *(column(a, a.verdicts, _labels(a), a.links.predicted) for a in analyses),
    ]
    return DialogueView(
        id=aligned.dialogue.dialogue_id,
        speakers=[", ".join(turn.speakers) for turn in turns],
        pieces=[_pieces(turn) for turn in turns],
        names=_names(aligned, numbers, truth),
        hues=_hues(columns),
        columns=columns,
        scores=[round(score, 6) if key else None for score in scores],
    )


def _pieces(turn: Turn) -> list[str]:
    cuts = [0, *(offset for offsets in turn.token_offsets for offset in offsets), len(turn.text)]
    return [turn.text[start:end] for start, end in pairwise(cuts)]


def _parts(aligned: AlignedDialogue, span: Span) -> list[Place]:
    """In a key, a mention may run past its turn."""
    (start, end), offsets = span, aligned.turn_offsets
    turns = range(aligned.turn_of(span), aligned.turn_of((end - 1, end)) + 1)
    return [
        Place(turn, max(start - offsets[turn], 0), min(end, offsets[turn + 1]) - offsets[turn])
        for turn in turns
        if offsets[turn] < offsets[turn + 1]
    ]


def _names(
    aligned: AlignedDialogue, numbers: Mapping[str, str], truth: Mapping[Span, list[str]]
) -> dict[str, str]:
    """The corpus's own name, or the first mention where that is an id such as `e12`."""
    first = {labels[0]: s for s, labels in sorted(truth.items(), reverse=True) if len(labels) == 1}
    return {
        label: f"entity {label} (“{' '.join(aligned.tokens[slice(*first[label])])}”)"
        if _MERE_ID.fullmatch(name) and label in first
        else f"{name} ({label})"
        for name, label in numbers.items()
    }


def _labels(analysis: Analysis) -> dict[Span, list[str]]:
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
    return {span: [labels[entity]] for span, entity in predicted.items()}


def _hues(columns: Iterable[Sequence[Mark]]) -> dict[str, int]:
    """Deal out the hues in turn, but never the same to entities whose mentions overlap."""
    neighbours: dict[str, set[str]] = {}
    for marks in columns:
        on_token = defaultdict(set)
        for mark in filter(lambda mark: mark.entities, marks):
            label = "+".join(mark.entities)
            neighbours.setdefault(label, set())
            for turn, start, end in mark.parts:
                for token in range(start, max(end, start + 1)):
                    on_token[turn, token].add(label)
        for labels in on_token.values():
            for label in labels:
                neighbours[label] |= labels
    hues: dict[str, int] = {}
    for first, (label, others) in enumerate(neighbours.items()):
        taken = {hues.get(other) for other in others}
        # Each further round through the hues is shifted a little.
        choices = (_HUES[(first + n) % len(_HUES)] + n // len(_HUES) * 17 for n in count())
        hues[label] = next(hue for hue in choices if hue not in taken)
    return hues
