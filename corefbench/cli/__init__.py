"""The command line. A command parses, calls the library and prints."""

import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

import click

from corefbench import __version__
from corefbench.cli.parsing import CONTEXT
from corefbench.credentials import public_setting
from corefbench.errors import CorefbenchError, CorefbenchWarning
from corefbench.terminal import printable

COMMANDS = {
    "corpora": "list the corpora, their licences and what is on disk",
    "prepare": "write a corpus as Parquet with a dataset card",
    "stats": "count a corpus's dialogues, turns, tokens and mentions",
    "export": "write a corpus or predictions in another format",
    "systems": "list the systems that can run, and what each needs",
    "run": "run a system turn by turn, time it and score it",
    "benchmark": "run several systems on several corpora, and print one table",
    "eval": "score a prediction file",
    "resolve": "link the mentions in your own conversations",
    "serve": "answer requests to resolve over HTTP",
    "chat": "type turns and see a system's links",
    "train": "train a baseline",
    "overlap": "list the validation and test dialogues that training data holds",
    "compare": "compare systems, with intervals and significance tests",
    "report": "write an HTML page of a system's errors",
    "submission": "start or validate a leaderboard submission",
    "leaderboard": "build the leaderboard site",
}
_MODULES = {
    **dict.fromkeys(["corpora", "systems", "stats"], "listing"),
    **dict.fromkeys(["run", "benchmark", "resolve", "serve", "chat"], "running"),
}
"""Any other is a module of its name with a `command`. Only the chosen one's is imported."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"corefbench.cli.{_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, f"{cmd_name}_command", None) or module.command
        command.help = command.short_help = COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([*COMMANDS.items()])


@click.group(cls=_Commands, context_settings=CONTEXT)
@click.version_option(__version__, message="corefbench %(version)s")
def program() -> None:
    """Benchmark online coreference in dialogue."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Help and a fault of usage raise SystemExit."""
    if os.environ.get("_COREFBENCH_COMPLETE"):
        program.main(prog_name="corefbench")
    arguments = list(sys.argv[1:] if argv is None else argv)
    if argv is None and arguments[:1] == ["eval"]:
        # Most of this short process is imports, and collecting what they leave costs a tenth of it.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe or a file would get a code page, which lacks most characters.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", CorefbenchWarning)
        warnings.showwarning = _show_warning
        try:
            # `program.main` would give Ctrl-C and a closed pipe the status 1.
            with program.make_context("corefbench", arguments or ["--help"]) as context:
                status: int | None = program.invoke(context)
            sys.stdout.flush()
        except click.ClickException as error:
            if type(error) is click.UsageError:  # It may quote a stray `api_key=...`.
                error = click.UsageError(public_setting(error.message), error.ctx)
            error.show()
            raise SystemExit(error.exit_code) from None
        except click.exceptions.Exit as stop:
            raise SystemExit(stop.exit_code) from None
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
