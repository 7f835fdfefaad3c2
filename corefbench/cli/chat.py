"""`corefbench chat`: type turns and see a system's links."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial

import click
from rich.console import Console
from rich.text import Text

from corefbench.cli.options import SYSTEM_HELP, check_system
from corefbench.cli.options import system as system_options
from corefbench.cli.parsing import Command
from corefbench.cli.shield import interruptible
from corefbench.conversation.live import Conversation, TextMention
from corefbench.systems.calls import call
from corefbench.systems.command import CommandResolver
from corefbench.systems.loading import load_system
from corefbench.systems.workers import workers
from corefbench.terminal import printable

_COLOURS = ("cyan", "yellow", "magenta", "green", "red", "blue")
_TURN = re.compile(r"([^\W\d][\w .'-]{0,39}):(?!//|\d)\s*(.*)")
_HELP = "Type a turn as `Ann: I saw Bo.` /new starts another dialogue, and /quit or Ctrl-D ends."


@click.command(cls=Command, epilog=SYSTEM_HELP)
@system_options
def command(
    system: str | None, program: str | None, options: dict[str, str], timeout: float | None
) -> None:
    check_system(system, program, options)
    resolver = load_system(str(system), options) if program is None else CommandResolver(program)
    console = Console(file=sys.stdout, soft_wrap=True)
    with interruptible(), workers(resolver, timeout=timeout) as [worker]:
        timeout = worker.timeout
        conversation, _ = call(partial(Conversation, resolver), "at the start", timeout)
        numbers: dict[str, int] = {}
        speaker = None
        for line in _lines():
            if line == "/quit":
                break
            if line == "/new":
                call(conversation.reset, "at the start", timeout)
                numbers, speaker = {}, None
                continue
            named = _TURN.fullmatch(line)
            speaker, text = (named[1].strip(), named[2]) if named else (speaker, line)
            if speaker is None:
                print(_HELP, file=sys.stderr)
                continue
            with redirect_stdout(sys.stderr):
                mentions, _ = call(partial(conversation.say, speaker, text), "this turn", timeout)
            console.print(
                Text(f"{speaker}: ", "bold").append_text(_marked(text, mentions, numbers))
            )


def _lines() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    interactive = sys.stdin.isatty()
    if interactive:
        print(_HELP, file=sys.stderr)
    with suppress(EOFError):
        while True:
            if line := printable(input("> " if interactive else "").lstrip("\ufeff").strip()):
                yield line


def _marked(text: str, mentions: Sequence[TextMention], numbers: dict[str, int]) -> Text:
    """Show each mention as `[she]2`, or `[they]2+3`, so that it reads without colour too."""
    marks = []
    for mention in mentions:
        number = [numbers.setdefault(str(e), len(numbers) + 1) for e in mention.referents]
        marks += [
            (mention.start, 1, -mention.end, number),
            (mention.end, 0, -mention.start, number),
        ]
    marked = Text(style="not bold")
    position = 0
    colours: list[str] = []
    for offset, opens, _, number in sorted(marks):
        colour = _COLOURS[(number[0] - 1) % len(_COLOURS)]
        marked.append(text[position:offset], colours[-1] if colours else None)
        marked.append("[" if opens else "]" + "+".join(map(str, number)), colour)
        if opens:
            colours.append(colour)
        else:
            colours.remove(colour)
        position = offset
    return marked.append(text[position:])
