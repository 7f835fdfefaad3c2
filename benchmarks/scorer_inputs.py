"""Makes keys and noisy responses, as 12-column CoNLL-2012, for the scorer benchmark."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from corefbench.formats import Document
from corefbench.formats.conll import conll2012
from corefbench.formats.document import mention_table, pack_words

_TURN_LENGTH = 14


def invented(name: str, mentions: int, entities: int, rng: random.Random) -> Document:
    """A document with Friends' density: a mention in every 8 tokens, a few entities frequent."""
    turns = mentions * 8 // _TURN_LENGTH + 1
    starts = sorted(rng.sample(range(0, turns * _TURN_LENGTH, 2), mentions))
    rows = [(s, s + 1 + (rng.random() < 0.1), int(entities * rng.random() ** 2)) for s in starts]
    return Document(
        name=name,
        turn_lengths=[_TURN_LENGTH] * turns,
        words=pack_words(f"w{rng.randrange(999)}" for _ in range(turns * _TURN_LENGTH)),
        mentions=mention_table(rows),
    )


def noisy(key: Document, rng: random.Random, *, stray: float, local: bool = False) -> Document:
    """Drop a tenth of the mentions, add some, and give the share `stray` to a wrong entity.

    The wrong entity is any other, which joins most entities into one component, or if `local`,
    one of the same group of four.
    """
    rows = key.mentions.tolist()
    entities = max((entity for _, _, entity in rows), default=0) + 1
    covered = {token for start, end, _ in rows for token in range(start, end)}
    response = []
    for start, end, entity in rows:
        if rng.random() < stray:
            entity = entity // 4 * 4 + rng.randrange(4) if local else rng.randrange(entities + 1)
        if rng.random() >= 0.1:
            response.append((start, end, entity))
    for token in rng.sample(range(key.token_count), len(rows) // 10):
        if token not in covered:
            response.append((token, token + 1, entities + rng.randrange(entities)))
    return replace(key, mentions=mention_table(sorted(response)))


def write_copies(path: Path, documents: Sequence[Document], copies: int) -> None:
    """Write the documents several times over, each copy under other names."""
    text = "".join(conll2012.write(documents))
    parts: Iterable[str] = (
        text.replace("#begin document (", f"#begin document (c{copy}/") for copy in range(copies)
    )
    with path.open("w", encoding="utf-8") as file:
        file.writelines(parts)
