"""Write the training files of the ready model.

    python -m corefbench.baselines.stream.training_data --gum DIR --ontogum DIR --litbank DIR -o DIR

Only documents of GUM's train split are read. Its non-commercial genres get files of their own.
"""

from collections import defaultdict
from pathlib import Path

import click

from corefbench.baselines.stream.assistant import assistant_dialogues
from corefbench.baselines.stream.gum_singletons import (
    NON_COMMERCIAL,
    SPOKEN,
    training_documents,
    with_singletons,
)
from corefbench.errors import CorefbenchError
from corefbench.formats import export, read_dialogues
from corefbench.loaders import load_gold
from corefbench.schema import Dialogue

_ASSISTANT_DIALOGUES = 6000
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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
@click.option("--litbank", type=_FOLDER, required=True, help="LitBank's CoNLL files.")
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True)
def main(gum: Path, ontogum: Path, litbank: Path, output: Path) -> None:
    sources = gum_sources(load_gold("gum", "train").dialogues, gum, ontogum)
    sources["litbank"] = [
        d for path in sorted(litbank.glob("*.conll")) for d in read_dialogues(path)
    ]
    for name, people_only in [("assistant", False), ("assistant-people", True)]:
        sources[name] = list(assistant_dialogues(_ASSISTANT_DIALOGUES, people_only=people_only))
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
