"""`corefbench report`: write an HTML page of a system's errors."""

import argparse
import sys
from pathlib import Path

from corefbench.cli.options import add_overwrite_option
from corefbench.cli.scoring_options import add_file_options, add_gold_options, chosen_gold
from corefbench.errors import CorefbenchError
from corefbench.formats import read_predictions
from corefbench.reporting import report
from corefbench.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="predictions of one system, or of two"
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="PAGE.html")
    parser.add_argument(
        "--name",
        action="append",
        dest="names",
        metavar="NAME",
        help="what to call the system; once for each FILE",
    )
    add_gold_options(parser)
    add_file_options(parser)
    add_overwrite_option(parser)


def main(args: argparse.Namespace) -> None:
    if args.names and not len(args.names) == len(set(args.names)) == len(args.files):
        raise CorefbenchError("give --name once for each file, and another name each time.")
    files = [read_predictions(path) for path in args.files]
    report(
        dict(zip(args.names, files, strict=True)) if args.names else files,
        chosen_gold(args, files),
        args.output,
        singletons=args.singletons,
        gold_mentions=args.gold_mentions,
        allow_missing=args.allow_missing,
        overwrite=args.overwrite,
    )
    print(printable(f"Wrote {args.output}"), file=sys.stderr)
