"""The options that name a system, for `run` and `chat`."""

import argparse

from corefbench.baselines.systems import load_system
from corefbench.cli.options import key_value, positive_float
from corefbench.errors import CorefbenchError
from corefbench.harness import CommandResolver


def add_system_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "system",
        nargs="?",
        metavar="SYSTEM",
        help="`rules`, a trained model's folder, module:name or file.py:name",
    )
    parser.add_argument("--command", help="an outside program to run instead, as 'prog args'")
    parser.add_argument(
        "--option",
        action="append",
        dest="options",
        type=key_value,
        default=[],
        metavar="KEY=VALUE",
        help="a keyword for SYSTEM, such as device=cpu; may be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=positive_float,
        default=300,
        metavar="SECONDS",
        help="the longest that one turn may take (default: 300)",
    )


def chosen_system(args: argparse.Namespace) -> object:
    if (args.system is None) == (args.command is None):
        raise CorefbenchError("name one system: either SYSTEM, such as `rules`, or --command.")
    if args.command is None:
        return load_system(args.system, dict(args.options))
    if args.options:
        raise CorefbenchError("--option goes with SYSTEM. Put a program's options in --command.")
    return CommandResolver(args.command)
