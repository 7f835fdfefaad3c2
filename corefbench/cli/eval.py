"""`corefbench eval`: score a prediction file."""

from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.comparison.score_table import print_evaluation
from corefbench.terminal import print_json


@click.command(cls=Command, epilog="Several files are the shards of one run. - is stdin.")
@click.argument("files", nargs=-1, required=True, type=options.FILE, metavar="FILE...")
@options.key
@options.corpus()
@options.rules
@options.task
@options.predictions
@options.flag("--interval", help="add the headline's 95% bootstrap interval")
@options.by
@options.as_json
def command(
    files: tuple[Path, ...], interval: bool, by: Any, as_json: bool, **arguments: Any
) -> None:
    gold = options.take_gold(arguments)
    evaluation = corefbench.evaluate(files, gold, **arguments)
    # Plain `eval` does not wait for the bootstrap's imports.
    summary = corefbench.Summary(evaluation, interval, by) if interval or by else None
    if as_json:
        print_json((summary or evaluation).to_dict())
    elif summary:
        summary.print()
    else:
        print_evaluation(evaluation)
