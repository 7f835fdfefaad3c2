"""Options that several commands share."""

import argparse
import math
from pathlib import Path

CORPUS_HELP = "a built-in name (see `corefbench corpora`) or the path of your own file"


def add_source_options(parser: argparse.ArgumentParser) -> None:
    """Add `--data-dir` and `--domain`, which apply wherever a corpus is named."""
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="the folder with this corpus's source files"
    )
    parser.add_argument(
        "--domain",
        action="append",
        dest="domains",
        metavar="NAME",
        help="keep this domain only; may be repeated",
    )


def add_skip_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip-unsupported",
        action="store_true",
        help="leave out CorefUD's discontinuous and empty-node mentions instead of refusing them",
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def add_overwrite_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output")


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def positive_float(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def key_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form KEY=VALUE")
    return key, value
