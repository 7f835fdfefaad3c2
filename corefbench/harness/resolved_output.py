"""The forms in which `resolve` writes a dialogue."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

import msgspec

from corefbench.conversation.discourse import Discourse
from corefbench.formats.chats.transcripts import Said, write_transcript
from corefbench.formats.markup import CharacterMention

_LABEL_WORDS = 4


class Resolved(NamedTuple):
    dialogue_id: str
    domain: str
    discourse: Discourse


def _json(dialogues: Iterable[Resolved]) -> Iterator[str]:
    for dialogue_id, _, discourse in dialogues:
        rows = [turn.to_row(dialogue_id) for turn in discourse.turns]
        yield msgspec.json.Encoder().encode_lines(rows).decode()


def _rewritten(dialogues: Iterable[Resolved]) -> Iterator[str]:
    return write_transcript(
        (name, domain, [Said(turn.speakers, turn.rewritten) for turn in discourse.turns])
        for name, domain, discourse in dialogues
    )


def _marked(dialogues: Iterable[Resolved]) -> Iterator[str]:
    return write_transcript((name, domain, [*_labelled(d)]) for name, domain, d in dialogues)


def _labelled(discourse: Discourse) -> Iterator[Said]:
    labels = _labels(discourse)
    order = {entity: position for position, entity in enumerate(labels)}
    for turn in discourse.turns:
        # As in scoring, a span that is given twice stays in the entity that appears first.
        mentions: dict[tuple[int, int], CharacterMention] = {}
        for m in sorted(turn.mentions, key=lambda m: order.get(str(m.entity), len(order))):
            entities = [labels[str(entity)] for entity in m.referents]
            mentions.setdefault((m.start, m.end), CharacterMention(m.start, m.end, entities))
        yield Said(turn.speakers, turn.text, [*mentions.values()])


def _labels(discourse: Discourse) -> dict[str, str]:
    """Call each entity by its name in the end, or `e1`, `e2`. Namesakes are numbered."""
    entities = (str(e) for turn in discourse.turns for m in turn.mentions for e in m.referents)
    labels, taken = {}, set()
    numbers: dict[str, Iterator[int]] = {}
    for entity in dict.fromkeys(entities):
        label = " ".join((discourse.name_of(entity) or "").split()[:_LABEL_WORDS])
        stem = label or "e"
        while not label or label.casefold() in taken:
            label = f"{stem}{next(numbers.setdefault(stem, count(2 if label else 1)))}"
        labels[entity] = label
        taken.add(label.casefold())
    return labels


WRITERS: dict[str, Callable[[Iterable[Resolved]], Iterator[str]]] = {
    "json": _json,
    "marked": _marked,
    "rewritten": _rewritten,
}
"""Each yields one text for each dialogue."""
