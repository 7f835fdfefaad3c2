"""`corefbench benchmark`: several systems on several corpora, in one table."""

from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command, key_values, refuse_together
from corefbench.cli.printing import format_option, print_result
from corefbench.cli.shield import shielded


@click.command(cls=Command, epilog=f"{options.SYSTEM_HELP} LABEL=SYSTEM names its row.")
@click.argument("systems", nargs=-1, metavar="[SYSTEM]...")
@click.option(
    "--command",
    "programs",
    multiple=True,
    help="an outside program to run too, as 'prog args'; may be repeated",
)
@click.option(
    "--option",
    "options",
    multiple=True,
    callback=key_values,
    metavar="[LABEL.]KEY=VALUE",
    help="a keyword for each SYSTEM that takes it, or for one; may be repeated",
)
@click.option(
    "--corpus",
    "corpora",
    multiple=True,
    type=options.NAME,
    help=f"{options.CORPUS_HELP}; may be repeated (default: friends, mudoco and gum)",
)
@click.option("--split", default="test", help="train, validation or test (the default)")
@options.data_dirs
@options.domains
@options.reading
@options.rules
@options.task
@options.flag("--gold-mentions", help="give the systems the gold spans")
@options.concurrency
@options.max_dialogues
@options.on_invalid
@options.timeout
@options.output(
    "DIR",
    "keep the predictions here; those that are still the system's are used again",
    required=True,
)
@options.flag("--overwrite", help="run everything again")
@options.skip_replay
@format_option
@options.as_json
def command(
    systems: tuple[str, ...],
    programs: tuple[str, ...],
    format: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    refuse_together(format=format, json=as_json)
    task = options.take_task(arguments)
    with shielded():
        result = corefbench.benchmark(
            [*systems, *map(corefbench.CommandResolver, programs)],
            task=task,
            progress=True,
            **arguments,
        )
    print_result(result, "json" if as_json else format)
