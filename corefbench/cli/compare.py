"""`corefbench compare`: intervals and significance tests for several systems."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import corefbench
from corefbench.cli import options
from corefbench.cli.parsing import Command, ListOption, positive_number, refuse_together
from corefbench.cli.printing import format_option, print_result
from corefbench.comparison.bootstrap import ALPHA, SAMPLES, SEED
from corefbench.comparison.naming import names_of
from corefbench.errors import CorefbenchError, excerpt
from corefbench.terminal import printable


@click.command(cls=Command, epilog="Each FILE holds the predictions of one system.")
@click.argument("files", nargs=-1, type=options.FILE, metavar="[FILE]...")
@click.option(
    "--group",
    "groups",
    cls=ListOption,
    metavar="NAME FILE...",
    help="a named system, with a file for each of its seeds; may be repeated",
)
@options.key
@options.corpus()
@options.rules
@options.task
@options.predictions
@options.by
@options.flag("--metrics", help="add precision, recall and F1 of every metric, LEA too")
@click.option(
    "--samples",
    type=options.COUNT,
    help=f"of the bootstrap (default: {SAMPLES:,}, and more for over 20 systems)",
)
@click.option("--seed", default=SEED, show_default=True, help="of the bootstrap")
@click.option(
    "--alpha",
    type=positive_number,
    default=ALPHA,
    show_default=True,
    metavar="LEVEL",
    help="over all pairs",
)
@format_option
@options.as_json
def command(
    files: tuple[Path, ...],
    groups: list[list[str]],
    format: str | None,
    as_json: bool,
    metrics: bool,
    **arguments: Any,
) -> None:
    refuse_together(format=format, json=as_json)
    gold = options.take_gold(arguments)
    comparison = corefbench.compare(_systems(files, groups), gold, **arguments)
    print_result(comparison, "json" if as_json else format, metrics=metrics)


def _systems(single: Sequence[Path], grouped: list[list[str]]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for name, *files in grouped:
        if not files or Path(name).is_file():
            raise CorefbenchError(
                f"--group takes a name and then files, as in --group mine seed*.jsonl, but its "
                f"name here is {excerpt(name)} and {len(files)} files follow."
            )
        groups.setdefault(printable(name), []).extend(map(Path, files))
    if not single and not groups:
        raise CorefbenchError("name the prediction files to compare.")
    names = names_of(single, groups)
    return {**{name: [path] for name, path in zip(names, single, strict=True)}, **groups}
