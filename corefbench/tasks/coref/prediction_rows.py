"""Turns predicted mentions, from a file of any format, into the rows of our own."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from corefbench.errors import CorefbenchError, argument, counted
from corefbench.formats import Document
from corefbench.formats.document import Plural
from corefbench.formats.nodes import NO_HEAD
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.metrics.rules import Rules
from corefbench.schema import PredictedMention
from corefbench.tasks.coref.mentions import Mentions


def prediction_rows(
    predicted: Mentions, costs: Mapping[tuple[int, int], Row]
) -> list[TurnPrediction]:
    """Entities are numbered anew in each dialogue, so that no name gives away any text."""
    rows = []
    for index, (document, gold) in enumerate(zip(predicted.documents, predicted.gold, strict=True)):
        _refuse_loss(document, predicted.rules)
        groups = predicted.groups.get(index, {})
        numbers: dict[int, int] = defaultdict(count().__next__)
        table = predicted.table[slice(*predicted.bounds[index : index + 2])].tolist()
        spans = [(start, end, groups.get(entity, (entity,))) for start, end, entity in table]
        for turn, own in enumerate(by_turn(gold.name, gold.turn_offsets, spans)):
            mentions = [
                PredictedMention(start, end, entities=sorted(numbers[e] for e in entities))
                for start, end, entities in own
            ]
            cost = costs.get((index, turn))
            ms, usage = (cost.ms, cost.usage) if cost else (None, None)
            rows.append(
                TurnPrediction(
                    dialogue_id=gold.name, turn=turn, ms=ms, usage=usage, mentions=mentions
                )
            )
    return rows


def by_turn(name: str, offsets: Sequence[int], spans: Iterable[Plural]) -> list[list[Plural]]:
    """Sort a dialogue's mentions into its turns, and count their tokens within those."""
    turns: list[list[Plural]] = [[] for _ in offsets[1:]]
    for start, end, entities in sorted(spans):
        turn = bisect_right(offsets, start) - 1
        if end > offsets[turn + 1]:
            raise CorefbenchError(
                f"{name}: the mention at tokens [{start}, {end}) runs past the end of turn "
                f"{turn}, and our own format holds only mentions within one turn."
            )
        turns[turn].append((start - offsets[turn], end - offsets[turn], entities))
    return turns


def _refuse_loss(document: Document, rules: Rules) -> None:
    if document.irregular_count:
        raise CorefbenchError(
            f"{document.name} has {counted(document.irregular_count, 'predicted mention')} that "
            "our own format cannot hold, being discontinuous or without words. Pass "
            f"{argument('skip_unsupported', True)} to leave them out."
        )
    if rules.match == "head" and document.nodes:
        first, head = document.nodes.mentions[:, [0, 3]].T
        if ((head != NO_HEAD) & (head != first)).any():
            raise CorefbenchError(
                f"{document.name} has predicted heads, which {argument('match', 'head')} scores "
                "and our own format cannot hold."
            )
