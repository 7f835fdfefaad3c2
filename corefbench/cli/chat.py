"""`corefbench chat`: type turns and see a system's links."""

import argparse
import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout, suppress
from functools import partial

from rich.console import Console
from rich.text import Text

from corefbench.cli.system_options import add_system_options, chosen_system
from corefbench.conversation import Conversation, TextMention
from corefbench.harness import CommandResolver
from corefbench.harness.calls import call
from corefbench.terminal import printable

_COLOURS = ("cyan", "yellow", "magenta", "green", "red", "blue")
_TURN = re.compile(r"([^\W\d][\w .'-]{0,39}):(?!//|\d)\s*(.*)")
_HELP = "Type a turn as `Ann: I saw Bo.` /new starts another dialogue, and /quit or Ctrl-D ends."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_options(parser)


def main(args: argparse.Namespace) -> None:
    system = chosen_system(args)
    console = Console(file=sys.stdout, soft_wrap=True)
    with ExitStack() as stack:
        timeout = args.timeout
        if isinstance(system, CommandResolver):
            stack.enter_context(system.running(timeout))
            timeout = None
        conversation, _ = call(partial(Conversation, system), "at the start", timeout)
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
    """Show each mention as `[she]2`, so that the links can be read without colour too."""
    marks = []
    for mention in mentions:
        number = numbers.setdefault(str(mention.entity), len(numbers) + 1)
        marks += [
            (mention.start, 1, -mention.end, number),
            (mention.end, 0, -mention.start, number),
        ]
    marked = Text(style="not bold")
    position = 0
    colours: list[str] = []
    for offset, opens, _, number in sorted(marks):
        colour = _COLOURS[(number - 1) % len(_COLOURS)]
        marked.append(text[position:offset], colours[-1] if colours else None)
        marked.append("[" if opens else f"]{number}", colour)
        if opens:
            colours.append(colour)
        else:
            colours.remove(colour)
        position = offset
    return marked.append(text[position:])
