"""`corefbench run`: run a system turn by turn, time it and score it."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

import corefbench
from corefbench.baselines.launch import launched_processes
from corefbench.cli import options
from corefbench.cli.parsing import Command, refuse_together
from corefbench.cli.shield import shielded
from corefbench.comparison.score_table import print_evaluation
from corefbench.errors import CorefbenchError
from corefbench.formats.output import write_chunks
from corefbench.formats.predictions import encode_rows
from corefbench.formats.source import STANDARD_STREAM
from corefbench.harness.runner import rescue_path
from corefbench.terminal import print_json, printable


@click.command(cls=Command, epilog=options.SYSTEM_HELP)
@options.system
@options.corpus(required=True)
@options.rules
@options.task
@options.flag("--gold-mentions", help="give the system the gold spans")
@click.option(
    "--batch-size",
    type=options.COUNT,
    default=1,
    metavar="N",
    help="advance N dialogues at once, if the system can",
)
@options.concurrency
@options.max_dialogues
@options.on_invalid
@options.output("FILE", "keep the predictions; .gz compresses, and - is stdout")
@options.resume
@options.skip_replay
@options.overwrite
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    refuse_together(resume=arguments["resume"], overwrite=arguments["overwrite"])
    system = options.take_system(arguments)
    gold, task = options.take_corpus(arguments), options.take_task(arguments)
    processes = launched_processes()
    is_first = processes is None or processes.process_index == 0
    with shielded():
        result = corefbench.run(
            system, gold, task=task, progress=is_first, processes=processes, **arguments
        )
    if not (result.evaluation or arguments["output"]):
        write_chunks(path := rescue_path(), [encode_rows(result.rows, result.header)])
        raise CorefbenchError(f"there is nothing to score. The predictions are in {path}.")
    if is_first:
        with redirect_stdout(sys.stderr if arguments["output"] == STANDARD_STREAM else sys.stdout):
            _print(result, as_json)


def _print(result: corefbench.Run, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    if result.evaluation:
        print_evaluation(result.evaluation)
    if latency := result.latency_ms:
        count = result.header.concurrency
        title = f"Latency in ms, with {count} dialogues at once" if count else "Latency in ms"
        print(f"{title}: " + ", ".join(f"{name} {ms:.2f}" for name, ms in latency.items()))
    if (usage := result.usage) and not result.evaluation:  # Or else it is under the scores.
        print(printable("Usage: " + ", ".join(f"{name} {n:,}" for name, n in usage.items())))
