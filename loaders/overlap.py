"""Finding the dialogues that two sets share, by their text, whatever their ids and tokens."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from corefbench.schema import Dialogue

_IGNORED = re.compile(r"-[lr][rsc]b-|[\W_]")  # With the Penn Treebank's spelling of brackets.
_CHUNK = 16
"""In letters. Two transcripts of one scene share a third of such chunks or more."""
_FEWEST_CHUNKS = 6
"""Other dialogues of one corpus share up to three by chance."""
_BOILERPLATE = 4
"""A chunk of more held-out texts than this, such as a help desk's greeting, is no evidence."""


class Shared(NamedTuple):
    dialogue: Dialogue
    held_out: Dialogue


def shared_dialogues(data: Iterable[Dialogue], held_out: Iterable[Dialogue]) -> Iterator[Shared]:
    """Pair each dialogue of `data` with each held-out one whose text it has, in linear time.

    Only letters and digits count, so case, punctuation, speakers and the cuts between turns may
    differ. Texts must be equal, or share a quarter of the shorter and 96 letters at least. That
    finds a scene in its episode, an excerpt, and a transcript that was corrected.
    """
    by_text: defaultdict[str, list[Dialogue]] = defaultdict(list)
    for dialogue in held_out:
        by_text[_letters(dialogue)].append(dialogue)
    by_text.pop("", None)
    texts_with: defaultdict[str, list[str]] = defaultdict(list)
    for text in by_text:
        for chunk in _chunks(text, step=_CHUNK):
            texts_with[chunk].append(text)
    evidence = {chunk for chunk, texts in texts_with.items() if len(texts) <= _BOILERPLATE}
    for dialogue in data:
        own = _letters(dialogue)
        counts = Counter(t for chunk in _chunks(own, step=1) & evidence for t in texts_with[chunk])
        similar = {
            text
            for text, count in counts.items()
            if count >= max(_FEWEST_CHUNKS, min(len(text), len(own)) / _CHUNK / 4)
        }
        for text in sorted(similar | {own}):
            yield from (Shared(dialogue, other) for other in by_text.get(text, ()))


def without_shared(data: list[Dialogue], held_out: Iterable[Dialogue]) -> list[Dialogue]:
    """Return `data` without the dialogues that have the text of a held-out one."""
    shared = {id(pair.dialogue) for pair in shared_dialogues(data, held_out)}
    return [dialogue for dialogue in data if id(dialogue) not in shared]


def _letters(dialogue: Dialogue) -> str:
    text = " ".join(token for turn in dialogue.turns for token in turn.tokens)
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())


def _chunks(text: str, *, step: int) -> set[str]:
    return {text[start : start + _CHUNK] for start in range(0, len(text) - _CHUNK + 1, step)}
