"""`corefbench export`: write a corpus in another format."""

import argparse
from pathlib import Path

from corefbench.cli.options import (
    CORPUS_HELP,
    add_overwrite_option,
    add_skip_option,
    add_source_options,
)
from corefbench.formats import FORMATS, export
from corefbench.loaders import load_gold


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help=CORPUS_HELP)
    parser.add_argument("--split", default="test", help="train, validation or test (the default)")
    add_source_options(parser)
    add_skip_option(parser)
    parser.add_argument("--format", choices=FORMATS, default="turns", help="default: turns")
    parser.add_argument("--no-labels", action="store_true", help="leave out all mentions")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="gzipped if it ends in .gz"
    )
    add_overwrite_option(parser)


def main(args: argparse.Namespace) -> None:
    gold = load_gold(
        args.corpus,
        args.split,
        data_dir=args.data_dir,
        domains=args.domains,
        skip_unsupported=args.skip_unsupported,
    )
    export(
        gold.dialogues,
        args.output,
        format=args.format,
        labels=not args.no_labels,
        overwrite=args.overwrite,
    )
