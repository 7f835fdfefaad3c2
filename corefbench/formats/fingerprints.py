"""Short hashes that tell whether two pieces of data are the same.

Users store these in prediction files, signatures and model folders: a change in what they cover
breaks those files.
"""

import hashlib
from collections.abc import Iterable
from functools import partial

import msgspec

from corefbench.formats.conversion import spans_of
from corefbench.schema import Dialogue, Utterance


def fingerprint(parts: Iterable[bytes]) -> str:
    """Hash a collection, whatever its order."""
    digests = sorted(hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12]


def data_fingerprint(dialogues: Iterable[Dialogue]) -> str:
    """Cover the turns and their labelled spans: the data that a model was trained on."""
    return fingerprint(msgspec.json.encode(spans_of(dialogue)) for dialogue in dialogues)


def input_fingerprint(
    dialogues: Iterable[Dialogue], *, gold_mentions: bool, plurals: bool = False
) -> str:
    """Cover all that a system is shown."""
    shown = partial(Utterance.of, gold_mentions=gold_mentions, plurals=plurals)
    return fingerprint(
        msgspec.json.encode([d.dialogue_id, [*map(shown, d.turns)]]) for d in dialogues
    )
