"""The commands that show what is there: `corpora`, `systems` and `stats`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import astuple

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.comparison.tables import Table
from corefbench.loaders import CorpusCounts
from corefbench.loaders.inventory import CorpusStatus
from corefbench.systems.inventory import SystemStatus
from corefbench.terminal import print_json


@click.command(cls=Command)
@options.as_json
def corpora_command(as_json: bool) -> None:
    corpora = corefbench.list_corpora()
    if as_json:
        print_json(corpora)
        return
    rows = [(name, _status(c), c.licence, c.summary) for name, c in corpora.items()]
    Table.from_rows(["Corpus", "On disk", "Licence", "Content"], rows, text_columns=4).print()


def _status(corpus: CorpusStatus) -> str:
    if not corpus.on_disk:
        return "no; bring your own copy" if corpus.licensed else "no; downloaded on first use"
    splits_by_domains: dict[tuple[str, ...], list[str]] = {}
    for split, domains in corpus.on_disk.items():
        splits_by_domains.setdefault(domains, []).append(split)
    return "; ".join(
        ", ".join(splits) + ("" if domains == corpus.domains else f" (only {', '.join(domains)})")
        for domains, splits in splits_by_domains.items()
    )


@click.command(cls=Command)
@options.as_json
def systems_command(as_json: bool) -> None:
    systems = corefbench.list_systems()
    if as_json:
        print_json(systems)
        return
    names: dict[tuple[str, ...], list[str]] = {}
    for name, system in systems.items():
        names.setdefault(_cells(system), []).append(name)
    rows = [("\n".join(alike), *cells) for cells, alike in names.items()]
    Table.from_rows(["System", "Ready", "Options", "What it is"], rows, text_columns=4).print()
    print("\nA model's folder, module:name, file.py:name and --command 'prog args' run too.")


def _cells(system: SystemStatus) -> tuple[str, ...]:
    keywords = [
        f"{name} (required)" if default is None else f"{name}={default}" if default else name
        for name, default in system.options.items()
    ]
    ready = f"yes, with the extra `{system.extra}`" if system.extra else "yes"
    source = "" if system.source == "built in" else f" From {system.source}."
    summary = (system.summary + source).strip()
    return f"no: {system.problem}" if system.problem else ready, "\n".join(keywords), summary


@click.command(cls=Command, epilog=f"CORPUS is {options.CORPUS_HELP}.")
@click.argument("corpus", type=options.NAME)
@click.option("--split", help="train, validation or test (default: all that can be had)")
@options.source
@options.as_json
def stats_command(corpus: str, as_json: bool, **arguments: Any) -> None:
    counts = corefbench.corpus_stats(corpus, **arguments)
    if as_json:
        print_json(counts)
        return
    names = [name.replace("_", " ") for name in CorpusCounts.__struct_fields__]
    columns = [[f"{number:,}" for number in astuple(split)] for split in counts.values()]
    Table.from_rows([Path(corpus).name, *counts], zip(names, *columns, strict=True)).print()
