"""What every command adds to click: stricter flags, lists after a flag, and flags in messages."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click

from corefbench.credentials import is_secret, public_setting
from corefbench.errors import spelling_arguments, warn

CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_JOINT = "\0"  # No argument can hold it.


class ListOption(click.Option):
    """Takes all the words up to the next flag, as in `--add a b`. Gives a list for each use."""

    def __init__(self, declarations: list[str], **attributes: Any) -> None:
        super().__init__(declarations, multiple=True, **attributes)
        self.callback = lambda context, option, uses: [use.split(_JOINT) for use in uses]


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = self._joined(args)
        uses = Counter(self.make_parser(ctx).parse_args([*args])[2])
        for option, count in uses.items():
            single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if single and count > 1 and not ctx.resilient_parsing:
                raise click.UsageError(f"{option.opts[-1]} takes one value, and has {count}.", ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        flags = {p.name: p.opts[-1] for p in self.params if isinstance(p, click.Option)}
        with spelling_arguments(partial(_flag, flags)):
            return super().invoke(ctx)

    def _joined(self, args: list[str]) -> list[str]:
        lists = {flag for p in self.params if isinstance(p, ListOption) for flag in p.opts}
        joined: list[str] = []
        for word in args:
            is_value = word == "-" or not word.startswith("-")
            if is_value and len(joined) > 1 and joined[-2] in lists:
                joined[-1] += _JOINT + word
            else:
                joined.append(word)
        return joined


def _flag(flags: Mapping[str, str], name: str, value: object) -> str:
    """Spell an argument of the library as a command with these `flags` takes it."""
    flag = flags.get(name) or "--" + _FLAGS.get(name, name.replace("_", "-"))
    if isinstance(value, bool) or value is None:
        return _OPPOSITES.get(name, f"no {flag}") if value is False else flag
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in values)


_FLAGS = {"domains": "domain", "options": "option", "settings": "set"}
"""For a message that names a flag of another command."""
_OPPOSITES = {"online": "--offline"}


def refuse_together(**given: object) -> None:
    if len(flags := [f"--{name}" for name, value in given.items() if value]) > 1:
        raise click.UsageError(f"{' and '.join(flags)} cannot go together.")


class FileName(click.Path):
    """Left for the library to check, so that its errors hold here too. `-` is stdin or stdout."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        return path.absolute() if str(path) == "-" != str(value) else path


def key_values(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    for text in texts:
        if text.find("=") < 1:
            name = re.split(r"[:\s]", text)[0]
            shown = f"{name}..." if name != text and is_secret(name, text) else public_setting(text)
            raise click.BadParameter(f"{shown!r} is not of the form KEY=VALUE")
    values = dict(text.split("=", 1) for text in texts)
    for key in sorted({k for k, v in (text.split("=", 1) for text in texts) if values[k] != v}):
        warn(f"{option.opts[-1]} sets {key} more than once. The last value is used.")
    return values


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(f"{text!r} is not a number above 0")
    return float(text)
