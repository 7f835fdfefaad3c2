"""Builds the static site from a folder of submissions."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from corefbench.comparison.tables import markdown_text
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats.output import refuse_existing, write_chunks
from corefbench.leaderboard.boards import Leaderboard, arrange
from corefbench.leaderboard.explanations import TERMS
from corefbench.leaderboard.submission import SUBMISSION_FILE
from corefbench.leaderboard.tables import board_table, reported_table
from corefbench.leaderboard.validation import Validation, validate_submissions
from corefbench.loaders import CORPORA
from corefbench.reports.pages import render_page


def build_leaderboard(
    submissions: str | Path,
    output: str | Path,
    *,
    data_dirs: Mapping[str, str | Path] | None = None,
    overwrite: bool = False,
    manual: str | None = None,
    repository: str | None = None,
) -> Leaderboard:
    """Validate each folder in `submissions`, and write the page, JSON and Markdown in `output`.

    One invalid submission stops the build, since leaving it out would change the others' ranks.

    Args:
        submissions: The folder that holds a folder for each submission.
        output: The folder of the site.
        overwrite: Replace the site's files.
        manual: The address of the built manual, for the page to link to.
        repository: The address that the code is cloned from.
    """
    if repository and not re.fullmatch(r"https?://[\w.:/~%+-]+", repository):
        raise CorefbenchError(f"{argument('repository')} must be a plain http or https address.")
    writers: dict[Path, Callable[[Leaderboard], bytes]] = {
        Path(output, "index.html"): lambda b: leaderboard_page(b, manual, repository),
        Path(output, "leaderboard.json"): lambda b: msgspec.json.format(msgspec.json.encode(b)),
        Path(output, "leaderboard.md"): lambda b: leaderboard_markdown(b).encode(),
    }
    for path in writers:
        refuse_existing(path, overwrite=overwrite)
    validations = validate_submissions(_folders(Path(submissions)), data_dirs=data_dirs)
    _refuse_invalid(validations)
    for validation in validations:
        for message in validation.warnings:
            warn(message)
    leaderboard = arrange(validations)
    contents = {path: writer(leaderboard) for path, writer in writers.items()}
    for path, content in contents.items():
        write_chunks(path, [content])
    return leaderboard


def leaderboard_page(
    leaderboard: Leaderboard, manual: str | None = None, repository: str | None = None
) -> bytes:
    return render_page(
        "corefbench.leaderboard",
        "leaderboard",
        **msgspec.structs.asdict(leaderboard),
        manual=manual and manual.rstrip("/") + "/",
        repository=repository,
        terms=TERMS,
        summaries={s.corpus: CORPORA[s.corpus].summary for s in leaderboard.sections},
        counted=counted,
        board_table=board_table,
        reported_table=reported_table,
    )


def leaderboard_markdown(leaderboard: Leaderboard) -> str:
    blocks, submissions = ["# corefbench leaderboard"], leaderboard.submissions
    for board in leaderboard.suites:
        blocks += [f"## {board.title}", board_table(board, submissions).to_markdown()]
    for section in leaderboard.sections:
        blocks.append(f"## {section.title}")
        for board in section.boards:
            blocks.append(f"### {markdown_text(board.title)}")
            blocks.append(board_table(board, submissions).to_markdown())
        for reported in section.reported:
            blocks.append("### Reported in the paper; not ranked")
            blocks.append(reported_table(reported).to_markdown())
    terms = [f"- **{term}.** {markdown_text(text)}" for term, text in TERMS.items()]
    blocks += ["## Terms", "\n".join(terms)]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _folders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise CorefbenchError(f"{root} is not a folder. Name the one that holds the submissions.")
    if (root / SUBMISSION_FILE).exists():
        raise CorefbenchError(f"{root} is one submission. Name the folder above it.")
    folders = [path for path in sorted(root.iterdir()) if path.is_symlink() or path.is_dir()]
    if visible := [folder for folder in folders if not folder.name.startswith(".")]:
        return visible
    raise CorefbenchError(f"{root} holds no submission. Each is a folder in it.")


def _refuse_invalid(validations: Sequence[Validation]) -> None:
    problems = [f"{v.folder}: {problem}" for v in validations for problem in v.problems]
    if problems:
        heading = f"the leaderboard is not built ({counted(len(problems), 'problem')})"
        raise CorefbenchError("\n  ".join([heading, *(p.replace("\n", "\n  ") for p in problems)]))
