"""`corefbench export`: write a corpus, or predictions, in another format."""

from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command, refuse_together
from corefbench.formats import Header
from corefbench.formats.answer_keys import has_answers
from corefbench.formats.format import Source
from corefbench.formats.output import refuse_existing, refuse_input
from corefbench.formats.reading import stated_header
from corefbench.formats.registry import writable_formats
from corefbench.loaders.gold import built_in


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
    help="default: that of the output's suffix, or the layout of a CoNLL --corpus, or turns",
)
@options.flag("--no-labels", help="leave out all mentions")
@options.flag("--allow-missing", help="with --corpus, write missing dialogues and turns as empty")
@options.output("FILE", "gzipped if it ends in .gz; - is stdout", required=True)
@options.overwrite
def command(source: str, output: Path, no_labels: bool, **arguments: Any) -> None:
    encoding = arguments["encoding"]
    header = None if built_in(source) else stated_header(Path(source), encoding)
    if header is None and (arguments["predictions_key"] or _has_answers(source, encoding)):
        header = Header()
    if arguments["corpus"] or (header and (header.corpus or not no_labels)):
        refuse_together(**{"corpus": True, "no-labels": no_labels})
        if header and not (header.corpus or arguments["corpus"]):  # An export has its own words.
            arguments["corpus"] = source
        corefbench.export_predictions(source, options.take_corpus(arguments), output, **arguments)
        return
    del arguments["corpus"]
    if arguments.pop("allow_missing"):
        raise click.UsageError("--allow-missing is for predictions, which need --corpus.")
    format, overwrite = arguments.pop("format"), arguments.pop("overwrite")
    refuse_existing(output, overwrite=overwrite)
    gold = corefbench.load_gold(source, **arguments)
    refuse_input(output, gold.inputs)
    corefbench.export(
        gold.dialogues, output, format=format, labels=not no_labels, overwrite=overwrite
    )


def _has_answers(source: str, encoding: str | None) -> bool:
    """As a corpus, jsonlines with predictions would be written with its copy of the gold."""
    is_file = not built_in(source) and Path(source).is_file()
    file = Source(Path(source), encoding=encoding) if is_file else None
    return bool(file and "doc_key" in file.keys and has_answers(file.first_row))
