"""`corefbench leaderboard build`: validate all submissions and write the static site."""

import argparse
import sys
from pathlib import Path

from corefbench.cli.options import add_overwrite_option
from corefbench.cli.submission import add_data_dirs_option
from corefbench.errors import counted
from corefbench.leaderboard import build_leaderboard
from corefbench.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    build = actions.add_parser("build", help="write HTML, JSON and Markdown", allow_abbrev=False)
    build.add_argument(
        "submissions",
        nargs="?",
        type=Path,
        default=Path("leaderboard/submissions"),
        metavar="SUBMISSIONS",
        help="the folder of submissions (default: %(default)s)",
    )
    build.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    add_data_dirs_option(build)
    add_overwrite_option(build)


def main(args: argparse.Namespace) -> None:
    leaderboard = build_leaderboard(
        args.submissions, args.output, data_dirs=dict(args.data_dirs), overwrite=args.overwrite
    )
    count = counted(len(leaderboard.submissions), "submission")
    print(printable(f"Wrote {args.output / 'index.html'} from {count}"), file=sys.stderr)
