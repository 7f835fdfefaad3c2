"""`corefbench export`: write a corpus, or predictions, in another format."""

from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command, refuse_together
from corefbench.errors import warn
from corefbench.formats.conll import conllu
from corefbench.formats.format import Source
from corefbench.formats.output import refuse_existing, refuse_input
from corefbench.formats.predictions import HEADER_KEY
from corefbench.formats.registry import recognise, writable_formats

_NO_HEADS = (
    "the file has no heads, so the CorefUD scorer would take each mention's first word for one. "
    "Run that scorer with `--match exact`, or add heads to a parsed file with udapi's "
    "`corefud.MoveHead`."
)


@click.command(
    cls=Command,
    epilog=f"SOURCE is {options.CORPUS_HELP}. Or it holds predictions, on --corpus or the one that "
    "they name, and a CoNLL corpus is written with only its coreference replaced.",
)
@click.argument("source", type=options.NAME)
@options.corpus()
@click.option(
    "--format",
    type=click.Choice([*writable_formats()]),
    help="default: turns, or the layout of a CoNLL --corpus",
)
@options.flag("--no-labels", help="leave out all mentions")
@options.flag("--allow-missing", help="with --corpus, write missing dialogues and turns as empty")
@options.output("FILE", "gzipped if it ends in .gz; - is stdout", required=True)
@options.overwrite
def command(source: str, output: Path, no_labels: bool, **arguments: Any) -> None:
    if arguments["corpus"] or _names_its_corpus(source, arguments["encoding"]):
        refuse_together(**{"corpus": True, "no-labels": no_labels})
        corefbench.export_predictions(source, options.take_corpus(arguments), output, **arguments)
        if output.is_file() and recognise(Source(output)) is conllu.FORMAT:
            warn(_NO_HEADS)
        return
    del arguments["corpus"]
    if arguments.pop("allow_missing"):
        raise click.UsageError("--allow-missing is for predictions, which need --corpus.")
    format, overwrite = arguments.pop("format") or "turns", arguments.pop("overwrite")
    refuse_existing(output, overwrite=overwrite)
    gold = corefbench.load_gold(source, arguments.pop("split") or "test", **arguments)
    refuse_input(output, gold.inputs)
    corefbench.export(
        gold.dialogues, output, format=format, labels=not no_labels, overwrite=overwrite
    )
    if format == "conllu" and not no_labels:
        warn(_NO_HEADS)


def _names_its_corpus(source: str, encoding: str | None) -> bool:
    from corefbench.loaders.gold import built_in

    return (
        not built_in(source)
        and Path(source).is_file()
        and HEADER_KEY in Source(Path(source), encoding=encoding).keys
    )
