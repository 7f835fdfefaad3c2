"""`corefbench resolve`: link the mentions in a user's own conversations."""

import sys
from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.cli.shield import shielded
from corefbench.harness.resolved_output import WRITERS
from corefbench.harness.resolving import DEFAULT_SYSTEM
from corefbench.terminal import printable

_CHATS_HELP = (
    "CHATS is a file or folder of chat JSON, CSV, Parquet, transcripts, WebVTT or any corpus; "
    "- is stdin."
)


@click.command(cls=Command, epilog=f"{_CHATS_HELP} {options.SYSTEM_HELP}")
@click.argument("chats", type=options.NAME)
@click.option("--system", type=options.NAME, metavar="SYSTEM", help=f"default: {DEFAULT_SYSTEM}")
@options.system_settings
@click.option(
    "--format",
    type=click.Choice([*WRITERS]),
    default="json",
    help="a line of JSON a turn (the default), or a transcript with brackets or with names",
)
@options.output("FILE", "gzipped if it ends in .gz (default: stdout)")
@options.resume
@options.skip_replay
@options.overwrite
@options.concurrency
@options.on_invalid
@click.option("--split", help="of a built-in or prepared corpus (default: test)")
@options.reading
def command(chats: str, output: Path | None, **arguments: Any) -> None:
    system = options.take_system(arguments, DEFAULT_SYSTEM)
    with shielded():
        usage = corefbench.resolve(chats, output or "-", system=system, progress=True, **arguments)
    if usage:
        totals = ", ".join(f"{name} {count:,}" for name, count in usage.items())
        print(printable(f"Usage: {totals}"), file=sys.stderr)
