"""`corefbench run`: run a system turn by turn, time it and score it."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

import corefbench
from corefbench.baselines.launch import launched_processes
from corefbench.cli import options
from corefbench.cli.parsing import Command, refuse_together
from corefbench.formats.source import STANDARD_STREAM
from corefbench.reports.score_table import print_evaluation
from corefbench.terminal import print_json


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
@options.output("FILE", "keep the predictions; .gz compresses, and - is stdout")
@options.flag("--resume", help="complete an unfinished output")
@options.overwrite
@options.as_json
def command(system: str | None, program: str | None, as_json: bool, **arguments: Any) -> None:
    refuse_together(resume=arguments["resume"], overwrite=arguments["overwrite"])
    options.check_system(system, program, arguments["options"])
    gold, task = options.take_corpus(arguments), options.take_task(arguments)
    processes = launched_processes()
    is_first = processes is None or processes.process_index == 0
    with _shielded():
        result = corefbench.run(
            system if program is None else corefbench.CommandResolver(program),
            gold,
            name=program,
            task=task,
            rescue=True,
            progress=is_first,
            processes=processes,
            **arguments,
        )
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
        print("Latency in ms: " + ", ".join(f"{name} {ms:.2f}" for name, ms in latency.items()))


@contextmanager
def _shielded() -> Iterator[None]:
    """Keep the output of native code and subprocesses off stdout, and end as tidily when killed."""
    with open(os.dup(1), "w") as stdout:  # noqa: PTH123
        os.dup2(2, 1)
        handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with redirect_stdout(stdout if sys.stdout is sys.__stdout__ else sys.stdout):
                yield
        finally:
            signal.signal(signal.SIGTERM, handler)
            os.dup2(stdout.fileno(), 1)
