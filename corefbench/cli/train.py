"""`corefbench train`: train a baseline and save it as a model folder."""

import argparse
import os
from pathlib import Path

from corefbench.baselines.recipes import FAMILIES, TrainingJob, check_output, train_model
from corefbench.cli.options import (
    CORPUS_HELP,
    add_source_options,
    key_value,
    positive_int,
)
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.loaders import load_gold
from corefbench.schema import Dialogue, Gold
from corefbench.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", choices=FAMILIES, metavar="RECIPE", help=", ".join(FAMILIES))
    parser.add_argument(
        "--corpus",
        required=True,
        help=f"{CORPUS_HELP}. It supplies the validation data and, without --train, the training "
        "data",
    )
    parser.add_argument(
        "--train",
        action="append",
        metavar="CORPUS",
        help="train on this file, or on this built-in corpus's train split; may be repeated",
    )
    add_source_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the model folder to write"
    )
    parser.add_argument("--preset", metavar="NAME", help="a named set of settings, such as `cpu`")
    parser.add_argument("--encoder", metavar="NAME", help="a Hugging Face encoder, or its folder")
    parser.add_argument("--epochs", type=positive_int, metavar="N", help="default: the preset's")
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--warm-start", type=Path, metavar="DIR", help="start from this trained model's weights"
    )
    parser.add_argument("--vectors", type=Path, metavar="FILE", help="word vectors for `pair`")
    parser.add_argument("--subset", metavar="NAME", help="the mention subset for `pair`")
    parser.add_argument(
        "--set",
        action="append",
        type=key_value,
        default=[],
        dest="settings",
        metavar="KEY=VALUE",
        help="change one setting of the preset; may be repeated",
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    existing.add_argument("--overwrite", action="store_true", help="replace an existing output")


def main(args: argparse.Namespace) -> None:
    check_output(args.output, resume=args.resume, overwrite=args.overwrite)
    validation = _load(args, args.corpus, "validation")
    if validation.split is None and not args.train:
        raise CorefbenchError(
            f"{args.corpus} is one file, which would serve for both training and validation. "
            "Pass the validation file with --corpus and the training file with --train."
        )
    sources = dict.fromkeys(args.train or [args.corpus])
    train = [dialogue for source in sources for dialogue in _load(args, source, "train").dialogues]
    _warn_of_overlap(train, validation)
    job = TrainingJob(
        recipe=args.recipe,
        train=train,
        validation=validation,
        output=args.output,
        seed=args.seed,
        preset=args.preset,
        encoder=args.encoder,
        epochs=args.epochs,
        warm_start=args.warm_start,
        vectors=args.vectors,
        subset=args.subset,
        resume=args.resume,
        settings=dict(args.settings),
    )
    train_model(job, overwrite=args.overwrite)
    if os.environ.get("RANK", "0") == "0":
        print(printable(f"Saved {args.recipe} in {args.output}"))


def _load(args: argparse.Namespace, corpus: str, split: str) -> Gold:
    """`--data-dir` and `--domain` describe `--corpus`, and no other source."""
    if corpus != args.corpus:
        return load_gold(corpus, split)
    return load_gold(corpus, split, data_dir=args.data_dir, domains=args.domains)


def _warn_of_overlap(train: list[Dialogue], validation: Gold) -> None:
    def words(dialogue: Dialogue) -> tuple[str, ...]:
        return tuple(token for turn in dialogue.turns for token in turn.tokens)

    seen = {(dialogue.dialogue_id, words(dialogue)) for dialogue in train}
    shared = [d.dialogue_id for d in validation.dialogues if (d.dialogue_id, words(d)) in seen]
    if shared:
        warn(
            f"the training data has {counted(len(shared), 'validation dialogue')}, the first "
            f"{shared[0]}. Validation scores will be too high."
        )


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)
