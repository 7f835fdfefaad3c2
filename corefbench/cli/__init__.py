"""The command line.

Each command is a module here with `add_arguments(parser)` and `main(args)`. Only the chosen one is
imported, so that no command pays for another's libraries.
"""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence

from corefbench import __version__
from corefbench.errors import CorefbenchError, CorefbenchWarning
from corefbench.terminal import printable

COMMANDS = {
    "corpora": "list the corpora, their licences and what is on disk",
    "prepare": "write a corpus as Parquet with a dataset card",
    "stats": "count a corpus's dialogues, turns, tokens and mentions",
    "export": "write a corpus as turns, CoNLL-2012, CoNLL-U or jsonlines",
    "run": "run a system turn by turn, time it and score it",
    "eval": "score a prediction file",
    "chat": "type turns and see a system's links",
    "train": "train a baseline",
    "compare": "compare systems, with intervals and significance tests",
    "report": "write an HTML page of a system's errors",
    "submission": "start or validate a leaderboard submission",
    "leaderboard": "build the leaderboard site",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = _parse(sys.argv[1:] if argv is None else list(argv))
    with warnings.catch_warnings():
        warnings.simplefilter("default", CorefbenchWarning)
        warnings.showwarning = _show_warning
        try:
            status: int | None = args.command_main(args)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has left. Python would complain again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except (CorefbenchError, OSError) as error:
            _show_error(f"Error: {_describe(error)}", error)
            return 1
        except KeyboardInterrupt as interrupt:
            _show_error("Interrupted.", interrupt)
            return 130
    return status or 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="corefbench", description="Benchmark online coreference in dialogue."
    )
    parser.add_argument("--version", action="version", version=f"corefbench {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"corefbench.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(command_main=module.main)
    return parser.parse_args(argv or ["--help"])


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _show_error(message: str, error: BaseException) -> None:
    print(printable("\n".join([message, *getattr(error, "__notes__", [])])), file=sys.stderr)


def _show_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: str | None = None,
) -> None:
    print(printable(f"Warning: {message}"), file=sys.stderr)
