"""The options that say what predictions are scored against, for `run`, `eval` and their kin."""

import argparse
from collections.abc import Sequence

from corefbench.cli.options import CORPUS_HELP, add_source_options
from corefbench.errors import CorefbenchError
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


def chosen_gold(args: argparse.Namespace, files: Sequence[PredictionFile] = ()) -> Gold:
    """Load the corpus that the options name. The first header fills in what they leave out."""
    from corefbench.loaders import CORPORA, load_gold

    header = next((file.header for file in files if file.header), Header())
    corpus = args.corpus or header.corpus
    if corpus is None:
        raise CorefbenchError(
            f"{files[0].path} does not name its corpus. Pass --corpus, or to `eval`, --gold."
        )
    # A user's file is used whole: it holds just what the header's split and domains chose.
    defaults = header if corpus in CORPORA or corpus == header.corpus else Header()
    return load_gold(
        corpus,
        args.split or defaults.split or "test",
        data_dir=args.data_dir,
        domains=args.domains or defaults.domains or None,
    )
