"""The commands that run a system: `run`, `benchmark`, `resolve`, `serve` and `chat`."""

import io
import sys
from collections.abc import Iterator
from contextlib import closing, redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from rich.console import Console

import corefbench
from corefbench.baselines.launch import launched_processes
from corefbench.cli import options
from corefbench.cli.parsing import Command, key_values, positive_number, refuse_together
from corefbench.cli.printing import format_option, print_result
from corefbench.cli.shield import interruptible, shielded
from corefbench.comparison.score_table import print_evaluation
from corefbench.conversation.chat import HELP, chat
from corefbench.conversation.discourse import MIN_CONFIDENCE
from corefbench.errors import CorefbenchError
from corefbench.formats.output import write_chunks
from corefbench.formats.predictions import encode_rows
from corefbench.formats.source import STANDARD_STREAM
from corefbench.harness.resolved_output import WRITERS
from corefbench.harness.resolving import DEFAULT_SYSTEM
from corefbench.harness.runner import rescue_path
from corefbench.loaders.registry import SUITES
from corefbench.terminal import print_json, printable


@click.command(cls=Command, epilog=options.SYSTEM_HELP)
@options.system
@options.corpus(required=True)
@options.rules
@options.task
@options.flag("--gold-mentions", help="give the system the gold spans")
@options.lookahead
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
def run_command(as_json: bool, **arguments: Any) -> None:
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
@click.option(
    "--suite",
    type=click.Choice([*SUITES]),
    help="in place of --corpus: the five English corpora, or those and three in other languages",
)
@click.option("--split", help="train, validation or test (the default)")
@options.data_dirs
@options.domains
@options.reading
@options.rules
@options.task
@options.flag("--gold-mentions", help="give the systems the gold spans")
@options.lookahead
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
def benchmark_command(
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


_min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=MIN_CONFIDENCE,
    metavar="P",
    help=f"how sure a link must be for its pronoun to be rewritten (default: {MIN_CONFIDENCE})",
)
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
@_min_confidence
@options.output("FILE", "gzipped if it ends in .gz (default: stdout)")
@options.resume
@options.skip_replay
@options.overwrite
@options.concurrency
@options.on_invalid
@click.option("--split", help="of a built-in or prepared corpus (default: test)")
@options.reading
def resolve_command(chats: str, output: Path | None, **arguments: Any) -> None:
    system = options.take_system(arguments, DEFAULT_SYSTEM)
    with shielded():
        usage = corefbench.resolve(chats, output or "-", system=system, progress=True, **arguments)
    if usage:
        totals = ", ".join(f"{name} {count:,}" for name, count in usage.items())
        print(printable(f"Usage: {totals}"), file=sys.stderr)


@click.command(cls=Command, epilog=options.SYSTEM_HELP)
@click.option(
    "--system", default=DEFAULT_SYSTEM, metavar="SYSTEM", help=f"default: {DEFAULT_SYSTEM}"
)
@options.system_options
@click.option(
    "--host",
    default="127.0.0.1",
    help="any but loopback needs COREFBENCH_TOKEN (default: 127.0.0.1)",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="default: 8000")
@_min_confidence
@click.option(
    "--concurrency", type=options.COUNT, metavar="N", help="requests at work (default: one a core)"
)
@click.option(
    "--cache", type=click.IntRange(0), metavar="N", help="conversations kept (default: 64)"
)
@click.option(
    "--timeout", type=positive_number, metavar="SECONDS", help="for one request (default: 300)"
)
def serve_command(**arguments: Any) -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise CorefbenchError(
            "serve needs FastAPI and uvicorn. Install corefbench with its `serve` extra: "
            "pip install '.[serve]' in a clone."
        )
    from corefbench.conversation.service import serve

    serve(**{name: value for name, value in arguments.items() if value is not None})


@click.command(cls=Command, epilog=options.SYSTEM_HELP)
@options.system
def chat_command(**arguments: Any) -> None:
    system = options.take_system(arguments)
    console = Console(file=sys.stdout, soft_wrap=True)
    with interruptible(), closing(chat(system, _lines(), **arguments)) as turns:
        for turn in turns:
            console.print(turn)


def _lines() -> Iterator[str]:
    interactive = sys.stdin.isatty()
    encoding = sys.stdin.encoding
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
    if interactive:
        print(HELP, file=sys.stderr)
    with suppress(EOFError):
        while True:
            line = input("> " if interactive else "")
            if any("\udc80" <= character <= "\udcff" for character in line):  # It is not UTF-8.
                line = line.encode(errors="surrogateescape").decode(encoding, "replace")
            if line := printable(line.lstrip("\ufeff").strip()):
                yield line
