"""OntoGUM's training documents, with the singletons that only GUM's own scheme marks.

Online, a first mention must be reported before anyone knows whether it will recur. Gold without
singletons teaches the detector to drop it.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from corefbench.errors import CorefbenchError
from corefbench.formats import dialogue_of, read_documents
from corefbench.schema import Dialogue, Mention, Turn

SPOKEN = ("conversation", "court", "interview", "podcast", "vlog")
NON_COMMERCIAL = ("essay", "fiction", "letter", "podcast", "reddit", "whow")
_NOMINAL = ("NOUN", "PROPN", "PRON", "NUM")


class _Word(NamedTuple):
    tag: str
    head: int
    """Its parent in the sentence, from 0. The root has -1."""
    relation: str


def training_documents(gum: Path) -> list[str]:
    """List the documents that GUM's `splits.md` has under `train`."""
    if not (gum / "splits.md").is_file():
        raise CorefbenchError(f"{gum} lacks GUM's splits.md, which names the training documents.")
    section = (gum / "splits.md").read_text(encoding="utf-8").partition("## train")[2]
    return re.findall(r"GUM_\w+", section.partition("##")[0])


def with_singletons(dialogue: Dialogue, gum: Path) -> Dialogue:
    """Add the noun phrases from the document of the same name in `gum`, a folder of CoNLL-U."""
    path = gum / f"{dialogue.dialogue_id}.conllu"
    (document,) = read_documents(path, skip_unsupported=True)
    if document.turn_lengths != [len(turn.tokens) for turn in dialogue.turns]:
        raise CorefbenchError(f"{path} has other tokens than OntoGUM's. Is it of the same version?")
    rich = dialogue_of(document, corpus=dialogue.corpus)
    turns = [_merged(*same) for same in zip(dialogue.turns, rich.turns, _trees(path), strict=True)]
    return replace(dialogue, turns=turns)


def _trees(path: Path) -> Iterator[list[_Word]]:
    for sentence in path.read_text(encoding="utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in sentence.splitlines()]
        yield [_Word(row[3], int(row[6]) - 1, row[7]) for row in rows if row[0].isdecimal()]


def _merged(turn: Turn, rich: Turn, tree: list[_Word]) -> Turn:
    def head(mention: Mention) -> int:
        inside = range(mention.start, mention.end)
        return next(at for at in inside if tree[at].head not in inside)

    def fits(one: Mention, other: Mention) -> bool:
        first, second = sorted([(one.start, one.end), (other.start, other.end)])
        crosses = first[0] < second[0] < first[1] < second[1]
        return not crosses and head(one) != head(other)

    added = [
        replace(mention, entities=[f"singleton {turn.turn} {mention.start} {mention.end}"])
        for mention in rich.mentions
        if _may_corefer(tree, head(mention)) and all(fits(mention, m) for m in turn.mentions)
    ]
    return replace(turn, mentions=sorted([*turn.mentions, *added], key=lambda m: (m.start, m.end)))


def _may_corefer(tree: list[_Word], head: int) -> bool:
    """OntoNotes links no predicate, apposition or common noun that modifies another."""
    word = tree[head]
    relations = {other.relation for other in tree if other.head == head}
    return (
        word.tag in _NOMINAL
        and word.relation != "appos"
        and (word.relation != "compound" or word.tag == "PROPN")
        and ("cop" not in relations or "case" in relations)
    )
