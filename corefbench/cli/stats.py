"""`corefbench stats`: count what a corpus holds."""

import argparse

from msgspec.structs import astuple

from corefbench.cli.options import CORPUS_HELP, add_json_option, add_source_options
from corefbench.loaders import CorpusCounts, count_corpus, load_gold, load_splits
from corefbench.terminal import print_json, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--split", help="train, validation or test (default: all that can be had)")
    add_source_options(parser)
    add_json_option(parser)


def main(args: argparse.Namespace) -> None:
    if args.split is None:
        golds = load_splits(args.corpus, data_dir=args.data_dir, domains=args.domains)
    else:
        golds = [load_gold(args.corpus, args.split, data_dir=args.data_dir, domains=args.domains)]
    counts = {gold.split or "all": count_corpus(gold.dialogues) for gold in golds}
    if args.json:
        print_json(counts)
        return
    names = [name.replace("_", " ") for name in CorpusCounts.__struct_fields__]
    columns = [[f"{number:,}" for number in astuple(split)] for split in counts.values()]
    print_table([golds[0].corpus, *counts], zip(names, *columns, strict=True))
