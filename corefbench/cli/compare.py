"""`corefbench compare`: intervals and significance tests for several systems."""

import argparse
from pathlib import Path

from corefbench.cli.options import add_json_option, positive_float, positive_int
from corefbench.cli.scoring_options import (
    add_file_options,
    add_gold_options,
    add_key_option,
    add_task_options,
    chosen_gold,
    chosen_key,
)
from corefbench.comparison import Comparison, compare
from corefbench.comparison.bootstrap import ALPHA, SAMPLES, SEED
from corefbench.comparison.naming import names_of
from corefbench.comparison.results import difference_table, system_table
from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats import read_predictions
from corefbench.terminal import print_json, print_table, printable

_TEXT_FORMATS = {
    "markdown": Comparison.to_markdown,
    "latex": Comparison.to_latex,
    "csv": Comparison.to_csv,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="predictions; each file is a system"
    )
    parser.add_argument(
        "--group",
        action="append",
        nargs="+",
        default=[],
        dest="groups",
        metavar=("NAME FILE", "FILE"),
        help="a named system, with a file for each of its seeds; may be repeated",
    )
    add_key_option(parser)
    add_gold_options(parser)
    add_task_options(parser)
    add_file_options(parser)
    parser.add_argument(
        "--samples", type=positive_int, default=SAMPLES, help="of the bootstrap (%(default)s)"
    )
    parser.add_argument("--seed", type=int, default=SEED, help="of the bootstrap (%(default)s)")
    parser.add_argument(
        "--alpha", type=positive_float, default=ALPHA, help="the level over all pairs (%(default)s)"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=["table", "json", *_TEXT_FORMATS], default="table")
    add_json_option(output)  # type: ignore[arg-type]


def main(args: argparse.Namespace) -> None:
    systems = {name: [*map(read_predictions, paths)] for name, paths in _systems(args).items()}
    comparison = compare(
        systems,
        chosen_key(args)
        or chosen_gold(args, [file for files in systems.values() for file in files]),
        task=args.task,
        subset=args.subset,
        singletons=args.singletons,
        gold_mentions=args.gold_mentions,
        allow_missing=args.allow_missing,
        samples=args.samples,
        seed=args.seed,
        alpha=args.alpha,
    )
    if args.json or args.format == "json":
        print_json(comparison.to_dict())
    elif args.format in _TEXT_FORMATS:
        print(_TEXT_FORMATS[args.format](comparison), end="")
    else:
        for table in system_table(comparison), difference_table(comparison.differences):
            if table.rows:
                print_table(table.header, table.rows, text_columns=table.text_columns)
                print()
        print(printable(f"{comparison.caption}\nSignature: {comparison.signature}"))


def _systems(args: argparse.Namespace) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for name, *files in args.groups:
        if not files or Path(name).is_file():
            raise CorefbenchError(
                f"--group takes a name and then files, as in --group mine seed*.jsonl, but its "
                f"name here is {excerpt(name)} and {len(files)} files follow."
            )
        groups.setdefault(printable(name), []).extend(map(Path, files))
    for name, paths in groups.items():
        if len({path.resolve() for path in paths}) < len(paths):
            raise CorefbenchError(f"--group {name} lists a file twice, which is not another seed.")
    if not args.files and not groups:
        raise CorefbenchError("name the prediction files to compare.")
    names = names_of(args.files, groups)
    return {**{name: [path] for name, path in zip(names, args.files, strict=True)}, **groups}
