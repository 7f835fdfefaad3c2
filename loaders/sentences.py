"""Documents from sources that give each sentence its own spans."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from corefbench.formats.document import Document, deduplicate_mentions, mention_table, pack_words


class Sentence(Struct, frozen=True):
    tokens: list[str]
    speakers: list[str]
    spans: list[tuple[int, int, str]]
    """Start, exclusive end and entity."""


def to_documents(source: str, named: Mapping[str, Sequence[Sentence]]) -> list[Document]:
    """Make a sentence a turn. Repeated spans are dropped by the rule of the file formats."""
    entities: dict[str, int] = {}
    rows, owners, places = [], [], []
    for owner, (name, sentences) in enumerate(named.items()):
        offset = 0
        for turn, sentence in enumerate(sentences):
            for start, end, entity in sorted(sentence.spans, key=lambda span: (span[0], -span[1])):
                number = entities.setdefault(entity, len(entities))
                rows.append((offset + start, offset + end, number))
                owners.append(owner)
                places.append(f"{name} turn {turn}")
            offset += len(sentence.tokens)
    distinct = deduplicate_mentions(
        source, mention_table(rows), np.array(owners, np.int64), len(named), places.__getitem__
    )
    entity_names = list(entities)
    return [
        Document(
            name=name,
            turn_lengths=[len(sentence.tokens) for sentence in sentences],
            words=pack_words(token for sentence in sentences for token in sentence.tokens),
            mentions=mentions,
            entity_names=entity_names,
            speakers=[sentence.speakers for sentence in sentences],
        )
        for (name, sentences), mentions in zip(named.items(), distinct, strict=True)
    ]
