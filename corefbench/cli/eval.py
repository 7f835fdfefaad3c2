"""`corefbench eval`: score a prediction file."""

import argparse
from pathlib import Path

from corefbench.cli.options import add_json_option, add_skip_option
from corefbench.cli.score_table import print_evaluation
from corefbench.cli.scoring_options import (
    add_file_options,
    add_gold_options,
    add_key_option,
    add_task_options,
    chosen_gold,
    chosen_key,
)
from corefbench.errors import CorefbenchError
from corefbench.formats import read_predictions
from corefbench.tasks import evaluate
from corefbench.terminal import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="predictions; several are shards of a run",
    )
    add_key_option(parser)
    add_gold_options(parser)
    add_task_options(parser)
    add_file_options(parser)
    add_skip_option(parser)
    parser.add_argument(
        "--interval", action="store_true", help="add the headline's 95%% bootstrap interval"
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        choices=["domain", "speakers"],
        help="add scores by domain or by number of speakers; may be repeated",
    )
    add_json_option(parser)


def main(args: argparse.Namespace) -> None:
    if args.gold and args.by:
        raise CorefbenchError("--by needs turns: name the file as --corpus, not as --gold.")
    files = [read_predictions(path, skip_unsupported=args.skip_unsupported) for path in args.files]
    gold = chosen_key(args) or chosen_gold(args, files, skip_unsupported=args.skip_unsupported)
    evaluation = evaluate(
        files,
        gold,
        task=args.task,
        subset=args.subset,
        singletons=args.singletons,
        gold_mentions=args.gold_mentions,
        allow_missing=args.allow_missing,
        skip_unsupported=args.skip_unsupported,
    )
    if args.interval or args.by:
        from corefbench.cli.score_details import print_details

        print_details(evaluation, gold, interval=args.interval, by=args.by, as_json=args.json)
    elif args.json:
        print_json(evaluation.to_dict())
    else:
        print_evaluation(evaluation)
