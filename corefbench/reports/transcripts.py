"""The dialogues as the page's script draws them. Keys are camelCase, and defaults are left out."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from textwrap import shorten
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from corefbench.comparison.analysis import Analysis, Verdict
from corefbench.comparison.breakdown import distance_label
from corefbench.conversation.discourse import Discourse
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.schema import Place, PredictedMention, Span, Turn, Utterance, join_tokens
from corefbench.systems.answers import chance
from corefbench.tasks.coref.aligned_dialogue import AlignedDialogue, Key, Side
from corefbench.tasks.coref.links import Link

_MERE_ID = re.compile(r"\S*\d\S*")


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A mention in one column: the gold's or a system's."""

    place: int
    """The same in each column for what scoring takes as one mention. It rises with the text."""
    parts: list[Place]
    entities: list[str]
    """Their labels. Empty for a mention that the system did not predict."""
    error: str | None = None
    groups: list[str] = []
    """The rows of the link tables that its error falls under."""
    left_out: str | None = None
    right_entity: bool = False
    """Whether it has an error, and yet the gold's label."""
    antecedent: int | None = None
    """The position, in the same column, of the nearest earlier mention of its entity."""
    name: str | None = None
    """Only without labels: what `resolve` calls its entity, if anything."""
    confidence: float | None = None


class DialogueView(Struct, frozen=True, kw_only=True):
    id: str
    speakers: list[str]
    pieces: list[list[str]]
    """Each turn's text, cut so that token `i` is piece `2 * i + 1`."""
    names: dict[str, str]
    """What to call the entity behind each label of the gold."""
    columns: list[list[Mark]]
    """The gold, and then each system."""
    scores: list[float | None]
    """Each system's headline, or None if the gold has nothing to score."""


def dialogue_view(
    analyses: Sequence[Analysis], scores: Sequence[float] | None, *, is_key: bool = False
) -> DialogueView:
    """Each argument has an element for each system. Without `scores`, nothing is an error."""
    first = analyses[0]
    aligned, gold = first.aligned, first.aligned.gold
    numbers = {entity: str(n) for n, entity in enumerate(_in_order(gold), 1)}
    truth = _labels(gold, numbers)
    keys = sorted({*truth, *(key for analysis in analyses for key in analysis.verdicts)})
    places = {key: place for place, key in enumerate(keys)}

    def column(
        analysis: Analysis,
        verdicts: Mapping[Key, Verdict],
        labels: Mapping[Key, list[str]],
        links: Mapping[Key, Link],
        own_words: Mapping[Key, Key],
    ) -> list[Mark]:
        positions = {key: position for position, key in enumerate(sorted(verdicts))}
        return [
            Mark(
                place=places[key],
                parts=_parts(analysis.aligned, own_words.get(key, key)),
                entities=labels.get(key, []),
                error=verdicts[key].error if scores else None,
                groups=_groups(analysis, key) if scores and verdicts[key].error else [],
                left_out=verdicts[key].left_out,
                right_entity=verdicts[key].error in ("wrong link", "wrongly new")
                and labels[key] == truth[key],
                antecedent=positions[links[key].antecedent] if key in links else None,
            )
            for key in positions
        ]

    left_out = first.left_out(gold)
    verdicts = {key: Verdict(None, left_out.get(key)) for key in truth}
    columns = [column(first, verdicts, truth, first.links.gold, {})]
    for own in analyses:
        predicted = own.aligned.predicted
        names = {entity: numbers[match] for entity, match in own.matches.items()}
        unmatched = [entity for entity in _in_order(predicted) if entity not in names]
        names |= {e: f"x{n}" if scores else str(n) for n, e in enumerate(unmatched, 1)}
        labels = _labels(predicted, names)
        columns += [
            column(own, own.verdicts, labels, own.links.predicted, own.aligned.as_predicted)
        ]
    speakers, pieces = _sentences(aligned) if is_key else _turns(aligned.dialogue.turns)
    return DialogueView(
        id=aligned.document.name,
        speakers=[", ".join(names) for names in speakers],
        pieces=pieces,
        names=_names(aligned, numbers),
        columns=columns,
        scores=[round(s, 6) for s in scores] if scores and gold.scored else [None] * len(analyses),
    )


def with_names(
    marks: Sequence[Mark], analysis: Analysis, rows: Mapping[tuple[int, int], Row]
) -> list[Mark]:
    """Give a system's column its names and confidences. `rows` are by dialogue and turn."""
    aligned, turns = analysis.aligned, analysis.aligned.dialogue.turns
    confidences = {
        (offset + mention.start, offset + mention.end): chance(mention.confidence)
        for turn, offset in enumerate(aligned.turn_offsets)
        if (row := rows.get((aligned.index, turn)))
        for mention in cast(TurnPrediction, row).mentions
    }
    spans = [(key[0], key[1]) for key in analysis.verdicts]
    discourse, names = Discourse(), dict[Span, str | None]()
    bounds = pairwise(accumulate((len(turn.tokens) for turn in turns), initial=0))
    for turn, (first, last) in zip(turns, bounds, strict=True):
        starting = range(bisect_left(spans, (first,)), bisect_left(spans, (last,)))
        own = {spans[i]: marks[i].entities for i in starting if spans[i][0] < spans[i][1] <= last}
        answer = [
            PredictedMention(a - first, b - first, None, entities, confidences.get((a, b)))
            for (a, b), entities in own.items()
        ]
        discourse.add(Utterance.of(turn), answer)
        names |= {span: discourse.name_of(*entities) for span, entities in own.items()}
    return [
        replace(mark, name=names.get(span), confidence=confidences.get(span))
        for span, mark in zip(spans, marks, strict=True)
    ]


def _groups(analysis: Analysis, key: Key) -> list[str]:
    distances = [distance_label(analysis, key, own[key]) for own in analysis.links if key in own]
    is_plural = key in analysis.aligned.gold.plurals or key in analysis.aligned.predicted.plurals
    return [analysis.kind_of(key), *distances, *["plurals"] * is_plural]


def _turns(turns: Sequence[Turn]) -> tuple[Sequence[list[str]], list[list[str]]]:
    return [turn.speakers for turn in turns], [_pieces(t.text, t.token_offsets) for t in turns]


def _sentences(aligned: AlignedDialogue) -> tuple[Sequence[list[str]], list[list[str]]]:
    """A key is shown as it is scored. Its turns, if it has any, may be cut otherwise."""
    pieces = [_pieces(*join_tokens(aligned.tokens[a:b])) for a, b in pairwise(aligned.turn_offsets)]
    return aligned.document.speakers or [[] for _ in pieces], pieces


def _pieces(text: str, token_offsets: Iterable[Span]) -> list[str]:
    cuts = [0, *chain.from_iterable(token_offsets), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _parts(aligned: AlignedDialogue, key: Key) -> list[Place]:
    """A mention may be discontinuous, and in a key it may run past its turn."""
    offsets = aligned.turn_offsets
    return [
        Place(turn, max(start - offsets[turn], 0), min(end, offsets[turn + 1]) - offsets[turn])
        for start, end in aligned.parts(key)
        for turn in range(aligned.turn_of((start, end)), aligned.turn_of((end, end)) + 1)
        if offsets[turn] < offsets[turn + 1] or start == end
    ]


def _in_order(side: Side) -> list[int]:
    """Entities that only plurals refer to come last."""
    return [*dict.fromkeys(chain(side.entities.values(), *side.plurals.values()))]


def _labels(side: Side, names: Mapping[int, str]) -> dict[Key, list[str]]:
    return {key: [names[entity]] for key, entity in side.entities.items()} | {
        key: sorted((names[entity] for entity in entities), key=lambda name: (len(name), name))
        for key, entities in side.plurals.items()
    }


def _names(aligned: AlignedDialogue, numbers: Mapping[int, str]) -> dict[str, str]:
    """The corpus's own name, or the first mention where that is an id such as `e12`."""
    first = {entity: key for key, entity in reversed(aligned.gold.entities.items())}
    own = aligned.document.entity_names

    def name(entity: int, label: str) -> str:
        if own and not _MERE_ID.fullmatch(own[entity]):
            return f"{own[entity]} ({label})"
        words = " ".join(aligned.tokens[slice(*first.get(entity, (0, 0))[:2])])
        return f"entity {label} (“{shorten(words, 40)}”)" if words else f"entity {label}"

    return {label: name(entity, label) for entity, label in numbers.items()}
