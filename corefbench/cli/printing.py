"""`--format`, for the commands whose result is a table of scores."""

import click

import corefbench
from corefbench.terminal import print_json

format_option = click.option(
    "--format", type=click.Choice(["table", "json", "markdown", "latex", "csv"])
)


def print_result(
    result: "corefbench.Benchmark | corefbench.Comparison", format: str | None, **options: bool
) -> None:
    if format == "json":
        print_json(result.to_dict())
    elif format in (None, "table"):
        result.print(**options)
    else:
        print(getattr(result, f"to_{format}")(**options), end="")
