"""`corefbench export`: write a corpus in another format."""

from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.formats.output import refuse_input
from corefbench.formats.registry import writable_formats


@click.command(cls=Command, epilog=f"CORPUS is {options.CORPUS_HELP}.")
@click.argument("corpus", type=options.NAME)
@click.option("--split", default="test", help="train, validation or test (the default)")
@options.source
@click.option(
    "--format", type=click.Choice([*writable_formats()]), default="turns", show_default=True
)
@options.flag("--no-labels", help="leave out all mentions")
@options.output("FILE", "gzipped if it ends in .gz; - is stdout", required=True)
@options.overwrite
def command(output: Path, format: str, no_labels: bool, overwrite: bool, **source: Any) -> None:
    gold = corefbench.load_gold(**source)
    refuse_input(output, gold.inputs)
    corefbench.export(
        gold.dialogues, output, format=format, labels=not no_labels, overwrite=overwrite
    )
