"""`corefbench prepare`: write corpora as Parquet with a dataset card."""

from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.terminal import printable


@click.command(cls=Command, epilog=f"Each CORPUS is {options.CORPUS_HELP}.")
@click.argument("corpora", nargs=-1, required=True, type=options.NAME, metavar="CORPUS...")
@options.output("DIR", "where to write (default: the cache)")
@options.source
@options.overwrite
def command(corpora: tuple[str, ...], **arguments: Any) -> None:
    print(printable(corefbench.prepare(corpora, **arguments)))
