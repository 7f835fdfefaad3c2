"""`corefbench submission`: start or validate a leaderboard submission."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from corefbench.cli import options
from corefbench.cli.parsing import Command, ListOption, refuse_together
from corefbench.comparison.titles import metric_title, percent
from corefbench.errors import counted
from corefbench.formats import Header
from corefbench.leaderboard import init_submission, validate_submissions
from corefbench.leaderboard.submission import SUBMISSION_FILE, Result
from corefbench.leaderboard.validation import Validation
from corefbench.terminal import print_json, printable

command = click.Group()


@command.command(
    cls=Command,
    epilog="The options after --data-dir are for new files, where their first line does not say.",
)
@click.argument("folder", type=options.FILE, metavar="DIR")
@click.option(
    "--add",
    cls=ListOption,
    metavar="FILE...",
    help="copy in predictions of any format, reduced to offsets",
)
@options.flag("--overwrite", help="let --add replace a file")
@options.flag("--refresh", help="keep the metadata and write the results anew")
@options.data_dirs
@options.rules
@options.task
@click.option("--corpus", help="a built-in name")
@click.option("--split", help="validation or test (the default)")
@options.domains
@options.flag("--gold-mentions", default=None, help="it was given the gold mentions")
@options.flag("--online", help="it saw no later turn")
@options.flag("--offline", help="it saw whole dialogues")
def init(
    folder: Path,
    add: list[list[str]],
    overwrite: bool,
    refresh: bool,
    data_dirs: dict[str, str],
    online: bool,
    offline: bool,
    domains: tuple[str, ...],
    **declared: Any,
) -> None:
    """write submission.toml"""
    refuse_together(online=online, offline=offline)
    path = folder / SUBMISSION_FILE
    is_new = not path.exists()
    results = init_submission(
        folder,
        add=[file for files in add for file in files],
        refresh=refresh,
        overwrite=overwrite,
        rules=options.take_rules(declared),
        declared=Header(
            online=online if online or offline else None, domains=[*domains] or None, **declared
        ),
        data_dirs=data_dirs,
    )
    lines = [f"Wrote {path} with {counted(len(results), 'result')}."]
    lines += [f"  {_described(result)}" for result in results]
    lines += [] if results else ["Add prediction files with --add FILE."]
    lines += ["Fill in each TODO, then run `corefbench submission validate`."] if is_new else []
    print(printable("\n".join(lines)))


@command.command(cls=Command)
@click.argument("folders", nargs=-1, required=True, type=options.FILE, metavar="DIR...")
@options.flag("--strict", help="fail on unverified results too")
@options.data_dirs
@options.as_json
def validate(
    folders: tuple[Path, ...], strict: bool, data_dirs: dict[str, str], as_json: bool
) -> int:
    """check and score again"""
    validations = validate_submissions(folders, data_dirs=data_dirs)
    statuses = {validation.status for validation in validations}
    worst = next(status for status in ("invalid", "unverified", "verified") if status in statuses)
    if as_json:
        print_json({"status": worst, "submissions": [v.to_dict() for v in validations]})
    else:
        for validation in validations:
            lines = (line.replace("\n", "\n  ") for line in _lines(validation))
            print(printable("\n  ".join(lines)))
    return int(worst == "invalid" or (strict and worst != "verified"))


def _lines(validation: Validation) -> Iterator[str]:
    count = f" ({counted(len(validation.problems), 'problem')})" if validation.problems else ""
    yield f"{validation.folder}: {validation.status}{count}"
    yield from validation.problems
    yield from (f"warning: {message}" for message in validation.warnings)
    for result in validation.results:
        if result.status == "verified":
            yield f"verified: {_described(result.claim)}"
        elif result.status == "unverified":
            yield f"unverified, as the corpus is not on disk: {_described(result.claim)} claimed"


def _described(result: Result) -> str:
    headline = result.headline
    score = f"{metric_title(headline)} {percent(result.scores[headline])}"
    return f"{result.file} on {result.corpus}/{result.split}, {score}"
