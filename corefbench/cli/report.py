"""`corefbench report`: write an HTML page of a system's errors."""

import sys
from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.errors import CorefbenchError
from corefbench.terminal import printable


@click.command(cls=Command, epilog="Each FILE holds the predictions of one system: one or two.")
@click.argument("files", nargs=-1, required=True, type=options.FILE, metavar="FILE...")
@options.output("PAGE.html", "the page to write; - is stdout", required=True)
@click.option(
    "--name",
    "names",
    multiple=True,
    metavar="NAME",
    help="what to call the system; once for each FILE",
)
@options.key
@options.corpus()
@options.rules
@options.predictions
@options.overwrite
def command(
    files: tuple[Path, ...], output: Path, names: tuple[str, ...], **arguments: Any
) -> None:
    if names and not len(names) == len(set(names)) == len(files):
        raise CorefbenchError("give --name once for each file, and another name each time.")
    gold = options.take_gold(arguments)
    corefbench.report(
        dict(zip(names, files, strict=True)) if names else files, gold, output, **arguments
    )
    print(printable(f"Wrote {output}"), file=sys.stderr)
