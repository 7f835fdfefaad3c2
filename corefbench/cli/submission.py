"""`corefbench submission`: start or validate a leaderboard submission."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from corefbench.cli.options import add_json_option, key_value
from corefbench.cli.scoring_options import add_task_options
from corefbench.errors import counted
from corefbench.formats import Header
from corefbench.leaderboard import Validation, init_submission, validate_submissions
from corefbench.leaderboard.submission import SUBMISSION_FILE, Result
from corefbench.scoring.titles import headline_name, metric_title, percent
from corefbench.terminal import print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    init = actions.add_parser("init", help=f"write {SUBMISSION_FILE}", allow_abbrev=False)
    init.set_defaults(action=_init)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--add",
        action="extend",
        nargs="+",
        default=[],
        type=Path,
        metavar="FILE",
        help="copy in predictions of any format, reduced to offsets",
    )
    init.add_argument("--overwrite", action="store_true", help="let --add replace a file")
    init.add_argument(
        "--refresh", action="store_true", help="keep the metadata and write the results anew"
    )
    add_data_dirs_option(init)
    add_task_options(init)
    declared = init.add_argument_group("for new files whose first line does not say")
    declared.add_argument("--corpus", help="a built-in name")
    declared.add_argument("--split", help="validation or test (the default)")
    declared.add_argument("--domain", action="append", dest="domains", metavar="NAME")
    declared.add_argument("--gold-mentions", action="store_true", default=None)
    timing = declared.add_mutually_exclusive_group()
    timing.add_argument("--online", action="store_true", default=None, help="it saw no later turn")
    timing.add_argument("--offline", action="store_false", dest="online", default=None)

    validate = actions.add_parser("validate", help="check and score again", allow_abbrev=False)
    validate.set_defaults(action=_validate)
    validate.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    validate.add_argument("--strict", action="store_true", help="fail on unverified results too")
    add_data_dirs_option(validate)
    add_json_option(validate)


def add_data_dirs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir",
        action="append",
        default=[],
        type=key_value,
        dest="data_dirs",
        metavar="CORPUS=DIR",
        help="the folder with a corpus's source files; may be repeated",
    )


def main(args: argparse.Namespace) -> int:
    status: int = args.action(args)
    return status


def _init(args: argparse.Namespace) -> int:
    path = args.folder / SUBMISSION_FILE
    is_new = not path.exists()
    results = init_submission(
        args.folder,
        add=args.add,
        refresh=args.refresh,
        overwrite=args.overwrite,
        declared=Header(
            task=args.task,
            subset=args.subset,
            corpus=args.corpus,
            split=args.split,
            domains=args.domains,
            online=args.online,
            gold_mentions=args.gold_mentions,
        ),
        data_dirs=dict(args.data_dirs),
    )
    lines = [f"Wrote {path} with {counted(len(results), 'result')}."]
    lines += [f"  {_described(result)}" for result in results]
    lines += [] if results else ["Add prediction files with --add FILE."]
    lines += ["Fill in each TODO, then run `corefbench submission validate`."] if is_new else []
    print(printable("\n".join(lines)))
    return 0


def _validate(args: argparse.Namespace) -> int:
    validations = validate_submissions(args.folders, data_dirs=dict(args.data_dirs))
    statuses = {validation.status for validation in validations}
    worst = next(status for status in ("invalid", "unverified", "verified") if status in statuses)
    if args.json:
        print_json({"status": worst, "submissions": [v.to_dict() for v in validations]})
    else:
        for validation in validations:
            lines = (line.replace("\n", "\n  ") for line in _lines(validation))
            print(printable("\n  ".join(lines)))
    return int(worst == "invalid" or (args.strict and worst != "verified"))


def _lines(validation: Validation) -> Iterator[str]:
    count = f" ({counted(len(validation.problems), 'problem')})" if validation.problems else ""
    yield f"{validation.folder}: {validation.status}{count}"
    yield from validation.problems
    yield from (f"warning: {message}" for message in validation.warnings)
    for result in validation.results:
        if result.status == "verified":
            yield f"verified: {_described(result.claim)}"
        elif result.status == "unverified":
            yield f"unverified, as the corpus is not on disk: {_described(result.claim)} claimed"


def _described(result: Result) -> str:
    headline = headline_name(result.task)
    score = f"{metric_title(headline)} {percent(result.scores[headline])}"
    return f"{result.file} on {result.corpus}/{result.split}, {score}"
