"""The options that say what predictions are scored against, for `run`, `eval` and their kin."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from corefbench.cli.options import CORPUS_HELP, add_source_options
from corefbench.errors import CorefbenchError, warn
from corefbench.formats import Header, PredictionFile
from corefbench.schema import Gold
from corefbench.tasks import TASKS


def add_gold_options(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    parser.add_argument("--corpus", required=required, help=CORPUS_HELP)
    parser.add_argument("--split", help="train, validation or test (the default)")
    add_source_options(parser)
    parser.add_argument(
        "--singletons", choices=["keep", "drop"], help="score entities of one mention, or do not"
    )


def add_key_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gold", type=Path, metavar="FILE", help="a key to score against, singletons kept"
    )


def add_task_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=TASKS, help="default: coref")
    parser.add_argument("--subset", help="for --task pairs, such as core-ext-core")


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gold-mentions",
        action="store_true",
        default=None,
        help="declare that the system was given the gold mentions",
    )
    parser.add_argument(
        "--allow-missing", action="store_true", help="score missing dialogues and turns as empty"
    )


def chosen_key(args: argparse.Namespace) -> Path | None:
    if args.gold and (args.corpus or args.split or args.domains or args.data_dir):
        raise CorefbenchError(
            "--gold is scored whole, so it takes no --corpus, --split, --domain or --data-dir."
        )
    key: Path | None = args.gold
    return key


def chosen_gold(
    args: argparse.Namespace,
    files: Sequence[PredictionFile] = (),
    *,
    skip_unsupported: bool = False,
) -> Gold:
    """Load the corpus that the options name. The first header fills in what they leave out."""
    from corefbench.loaders import CORPORA, load_gold

    header = next((file.header for file in files if file.header), Header())
    corpus = args.corpus or header.corpus
    if corpus is None:
        raise CorefbenchError(
            f"{files[0].path} does not name its corpus. Pass --corpus, or to `eval`, --gold."
        )
    if corpus not in CORPORA:
        if args.split not in (None, "test"):
            warn(f"--split {args.split} has no effect: {corpus} is a file, and is used whole.")
        # Another file, such as an export, already holds just what the header's domains chose.
        if Path(corpus).resolve() != Path(header.corpus or "").resolve():
            header = Header()
    return load_gold(
        corpus,
        args.split or header.split or "test",
        data_dir=args.data_dir,
        domains=args.domains or header.domains or None,
        skip_unsupported=skip_unsupported,
    )
