"""`corefbench overlap`: list the held-out dialogues whose text is in some training data."""

from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.comparison.tables import Table
from corefbench.terminal import print_json


@click.command(cls=Command, epilog=f"TRAINING_DATA is {options.CORPUS_HELP}.")
@click.argument("data", type=options.NAME, metavar="TRAINING_DATA")
@click.option(
    "--corpus",
    "corpora",
    multiple=True,
    type=options.NAME,
    help="check its validation and test splits; may be repeated (default: the suite `all`)",
)
@options.reading
@options.output("FILE", "write the training data without the dialogues that were found")
@options.overwrite
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    found = corefbench.overlap(**arguments)
    if as_json:
        print_json(found)
        return
    if rows := [
        (each.corpus, each.split or "", name, ", ".join(ids))
        for each in found
        for name, ids in each.shared.items()
    ]:
        Table.from_rows(
            ["Corpus", "Split", "Dialogue", "In the data as"], rows, text_columns=4
        ).print()
        print()
    totals = [
        (
            e.corpus,
            e.split or "",
            ", ".join(e.domains) or "all",
            f"{len(e.shared):,}",
            f"{e.dialogues:,}",
        )
        for e in found
    ]
    Table.from_rows(
        ["Corpus", "Split", "Domains", "In the data", "Of"], totals, text_columns=3
    ).print()
