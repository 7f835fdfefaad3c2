"""`corefbench leaderboard build`: validate all submissions and write the static site."""

import sys
from pathlib import Path
from typing import Any

import click

from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.errors import counted
from corefbench.leaderboard import build_leaderboard
from corefbench.terminal import printable

command = click.Group()


@command.command(
    cls=Command, epilog="SUBMISSIONS is their folder: leaderboard/submissions by default."
)
@click.argument("submissions", type=options.FILE, default="leaderboard/submissions")
@options.output("DIR", "the folder of the site", required=True)
@click.option("--manual", metavar="URL", help="the address of the built manual, to link to")
@click.option(
    "--repository",
    metavar="URL",
    envvar="COREFBENCH_REPOSITORY",
    show_envvar=True,
    help="the address that the code is cloned from",
)
@options.data_dirs
@options.overwrite
def build(submissions: Path, output: Path, **arguments: Any) -> None:
    """write HTML, JSON and Markdown"""
    count = counted(
        len(build_leaderboard(submissions, output, **arguments).submissions), "submission"
    )
    print(printable(f"Wrote {output / 'index.html'} from {count}"), file=sys.stderr)
