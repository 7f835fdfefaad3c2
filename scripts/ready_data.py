"""Write the ready model's training files from GUM.

    python -m scripts.ready_data --gum DIR --ontogum DIR -o DIR

Only documents of GUM's train split are read. Its non-commercial genres get files of their own.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
from msgspec.structs import replace

from corefbench.errors import CorefbenchError
from corefbench.formats import dialogue_of, export, read_dialogues, read_documents
from corefbench.loaders import load_gold
from corefbench.schema import Dialogue, Mention, Turn

SPOKEN = ("conversation", "court", "interview", "podcast", "vlog")
NON_COMMERCIAL = ("essay", "fiction", "letter", "podcast", "reddit", "whow")
_NOMINAL = ("NOUN", "PROPN", "PRON", "NUM")
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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
    """Add the noun phrases from the document of the same name in `gum`, a folder of CoNLL-U.

    Only GUM's own scheme marks singletons. Online, a first mention must be reported before anyone
    knows whether it will recur, and gold without singletons teaches the detector to drop it.
    """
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


def gum_sources(spoken: list[Dialogue], gum: Path, ontogum: Path) -> dict[str, list[Dialogue]]:
    """Sort GUM's training documents by medium and licence. `spoken` is the corpus `gum`."""
    loaded = {dialogue.dialogue_id: dialogue for dialogue in spoken}
    sources: defaultdict[str, list[Dialogue]] = defaultdict(list)
    for name in training_documents(gum):
        genre = name.split("_")[1]
        if genre == "reddit":  # GUM does not distribute these texts.
            continue
        (dialogue,) = (
            [loaded[name]] if genre in SPOKEN else read_dialogues(ontogum / f"{name}.conllu")
        )
        source = "gum-spoken" if genre in SPOKEN else "gum-written"
        sources[source + "-nc" * (genre in NON_COMMERCIAL)].append(with_singletons(dialogue, gum))
    return sources


@click.command(help=__doc__)
@click.option("--gum", type=_FOLDER, required=True, help="GUM's CoNLL-U files and splits.md.")
@click.option("--ontogum", type=_FOLDER, required=True, help="OntoGUM's CoNLL-U files.")
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True)
def main(gum: Path, ontogum: Path, output: Path) -> None:
    sources = gum_sources(load_gold("gum", "train").dialogues, gum, ontogum)
    output.mkdir(parents=True, exist_ok=True)
    for name, dialogues in sources.items():
        export(dialogues, output / f"{name}.jsonl", overwrite=True)
        tokens = sum(len(turn.tokens) for dialogue in dialogues for turn in dialogue.turns)
        click.echo(f"{name}.jsonl: {len(dialogues):,} dialogues, {tokens:,} tokens")


if __name__ == "__main__":
    try:
        main()
    except CorefbenchError as error:
        raise SystemExit(f"Error: {error}") from None
