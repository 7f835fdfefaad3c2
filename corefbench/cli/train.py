"""`corefbench train`: train a baseline and save it as a model folder."""

import os
from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.baselines.recipes import FAMILIES
from corefbench.cli import options
from corefbench.cli.parsing import Command, key_values, refuse_together
from corefbench.terminal import printable


@click.command(cls=Command, epilog=f"RECIPE is one of {', '.join(FAMILIES)}.")
@click.argument("recipe", type=click.Choice([*FAMILIES]), metavar="RECIPE")
@click.option(
    "--corpus",
    type=options.NAME,
    required=True,
    help=f"{options.CORPUS_HELP}. It supplies the validation data and, without --train, the "
    "training data",
)
@click.option(
    "--train",
    multiple=True,
    type=options.NAME,
    metavar="CORPUS",
    help="train on this file, or on this built-in corpus's train split; may be repeated",
)
@options.source
@options.output("DIR", "the model folder to write", required=True)
@click.option("--preset", metavar="NAME", help="a named set of settings, such as `cpu`")
@click.option("--encoder", metavar="NAME", help="a Hugging Face encoder, or its folder")
@click.option("--epochs", type=options.COUNT, metavar="N", help="default: the preset's")
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="default: 0"
)
@click.option(
    "--warm-start",
    type=options.FILE,
    metavar="DIR",
    help="start from this model's weights; `stream` is the ready model",
)
@click.option("--vectors", type=options.FILE, metavar="FILE", help="word vectors for `pair`")
@click.option("--subset", metavar="NAME", help="the mention subset for `pair`")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=key_values,
    metavar="KEY=VALUE",
    help="change one setting of the preset; may be repeated",
)
@options.flag("--resume", help="go on with an interrupted run")
@options.overwrite
def command(recipe: str, output: Path, **arguments: Any) -> None:
    refuse_together(resume=arguments["resume"], overwrite=arguments["overwrite"])
    corefbench.train(recipe, output=output, **arguments)
    if os.environ.get("RANK", "0") == "0":
        print(printable(f"Saved {recipe} in {output}"))
