"""`corefbench systems`: list what can run, and what each needs."""

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command
from corefbench.comparison.tables import Table
from corefbench.systems.inventory import SystemStatus
from corefbench.terminal import print_json


@click.command(cls=Command)
@options.as_json
def command(as_json: bool) -> None:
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
