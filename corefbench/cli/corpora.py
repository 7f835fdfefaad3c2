"""`corefbench corpora`: list the built-in corpora and what of them is on disk."""

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.comparison.tables import Table
from corefbench.loaders.inventory import CorpusStatus
from corefbench.terminal import print_json


@click.command(cls=Command)
@options.as_json
def command(as_json: bool) -> None:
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
