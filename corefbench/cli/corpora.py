"""`corefbench corpora`: list the built-in corpora and what of them is on disk."""

import argparse

from corefbench.cli.options import add_json_option
from corefbench.errors import CorefbenchError, warn
from corefbench.loaders import CORPORA, Corpus, is_on_disk
from corefbench.schema import SPLITS
from corefbench.terminal import print_json, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def main(args: argparse.Namespace) -> None:
    on_disk = {name: _domains_on_disk(corpus) for name, corpus in CORPORA.items()}
    if args.json:
        print_json(
            {
                name: {
                    "summary": corpus.summary,
                    "licence": corpus.licence,
                    "licensed": corpus.licensed,
                    "rankable": corpus.rankable,
                    "domains": corpus.domains,
                    "on_disk": on_disk[name],
                }
                for name, corpus in CORPORA.items()
            }
        )
        return
    rows = [(name, _status(c, on_disk[name]), c.licence, c.summary) for name, c in CORPORA.items()]
    print_table(["Corpus", "On disk", "Licence", "Content"], rows, text_columns=4)


def _domains_on_disk(corpus: Corpus) -> dict[str, tuple[str, ...]]:
    """Map each split that has files to the domains that have all of theirs."""
    found = {}
    try:
        for split in SPLITS:
            if is_on_disk(corpus.name, split):
                found[split] = corpus.domains
            elif some := [d for d in corpus.domains if is_on_disk(corpus.name, split, domains=[d])]:
                found[split] = tuple(some)
    except CorefbenchError as error:
        warn(f"{corpus.name} cannot be read. {error}")
    return found


def _status(corpus: Corpus, on_disk: dict[str, tuple[str, ...]]) -> str:
    if not on_disk:
        return "no; bring your own copy" if corpus.licensed else "no; downloaded on first use"
    splits_by_domains: dict[tuple[str, ...], list[str]] = {}
    for split, domains in on_disk.items():
        splits_by_domains.setdefault(domains, []).append(split)
    return "; ".join(
        ", ".join(splits) + ("" if domains == corpus.domains else f" (only {', '.join(domains)})")
        for domains, splits in splits_by_domains.items()
    )
