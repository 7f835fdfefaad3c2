"""`corefbench stats`: count what a corpus holds."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import astuple

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.comparison.tables import Table
from corefbench.loaders import CorpusCounts
from corefbench.terminal import print_json


@click.command(cls=Command, epilog=f"CORPUS is {options.CORPUS_HELP}.")
@click.argument("corpus", type=options.NAME)
@click.option("--split", help="train, validation or test (default: all that can be had)")
@options.source
@options.as_json
def command(corpus: str, as_json: bool, **arguments: Any) -> None:
    counts = corefbench.corpus_stats(corpus, **arguments)
    if as_json:
        print_json(counts)
        return
    names = [name.replace("_", " ") for name in CorpusCounts.__struct_fields__]
    columns = [[f"{number:,}" for number in astuple(split)] for split in counts.values()]
    Table.from_rows([Path(corpus).name, *counts], zip(names, *columns, strict=True)).print()
