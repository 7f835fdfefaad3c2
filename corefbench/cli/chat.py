"""`corefbench chat`: type turns and see a system's links."""

import io
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import click
from rich.console import Console

from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.cli.shield import interruptible
from corefbench.conversation.chat import HELP, chat
from corefbench.terminal import printable


@click.command(cls=Command, epilog=options.SYSTEM_HELP)
@options.system
def command(**arguments: Any) -> None:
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
