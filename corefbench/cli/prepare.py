"""`corefbench prepare`: write corpora as Parquet with a dataset card."""

import argparse
from pathlib import Path

from corefbench.cli.options import CORPUS_HELP, add_overwrite_option, add_source_options
from corefbench.loaders import prepare
from corefbench.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="where to write (default: the cache)"
    )
    add_source_options(parser)
    add_overwrite_option(parser)


def main(args: argparse.Namespace) -> None:
    folder = prepare(
        args.corpora,
        args.output,
        data_dir=args.data_dir,
        domains=args.domains,
        overwrite=args.overwrite,
    )
    print(printable(folder))
