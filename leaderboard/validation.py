"""Checks submissions by scoring their files again. Nothing in a folder is ever run."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal
from unicodedata import normalize

from corefbench.errors import CorefbenchError, CorefbenchWarning, argument, excerpt
from corefbench.leaderboard.conditions import contradictions
from corefbench.leaderboard.folder import PREDICTIONS_NAME, plain_files, read_offsets
from corefbench.leaderboard.golds import Golds
from corefbench.leaderboard.submission import (
    DIGITS,
    SUBMISSION_FILE,
    Metadata,
    Result,
    checked_metadata,
    checked_results,
    main_scores,
    read_toml,
)
from corefbench.loaders.registry import BUILT_IN
from corefbench.tasks.evaluation import Evaluation
from corefbench.terminal import printable

Status = Literal["verified", "unverified", "invalid"]
_ALLOW_MISSING = re.compile(r" Pass (--)?allow.missing.*")
"""Advice that does not hold here: a submission covers the whole split."""


@dataclass(frozen=True)
class CheckedResult:
    claim: Result
    status: Status
    evaluation: Evaluation | None = None

    def to_dict(self) -> dict[str, Any]:
        claim, found = self.claim, self.evaluation
        return {
            "file": claim.file,
            "task": claim.task,
            "corpus": claim.corpus,
            "split": claim.split,
            "status": self.status,
            "claimed": claim.scores,
            "scores": found and main_scores(found),
            "signature": found and str(found.signature),
        }


@dataclass(frozen=True, kw_only=True)
class Validation:
    folder: Path
    metadata: Metadata | None
    results: list[CheckedResult]
    problems: list[str]
    warnings: list[str]

    @property
    def status(self) -> Status:
        """`unverified` is sound as far as can be told without a licensed corpus."""
        if self.problems:
            return "invalid"
        return "verified" if all(r.status == "verified" for r in self.results) else "unverified"

    def to_dict(self) -> dict[str, Any]:
        return {
            "folder": printable(str(self.folder)),
            "status": self.status,
            "problems": [*map(printable, self.problems)],
            "warnings": [*map(printable, self.warnings)],
            "results": [result.to_dict() for result in self.results],
        }


def validate_submissions(
    folders: Iterable[str | Path], *, data_dirs: Mapping[str, str | Path] | None = None
) -> list[Validation]:
    """Find all the problems of each folder, among them a name that one beside it has taken.

    `data_dirs` gives corpora's folders by name.
    """
    golds, submissions_in = Golds(data_dirs), cache(_submissions_in)
    return [
        _validate(folder, golds, submissions_in(folder.resolve().parent))
        for folder in map(Path, folders)
    ]


def _submissions_in(root: Path) -> dict[str, Metadata]:
    """By the names of their folders. One whose metadata is faulty is left to its own validation."""
    found = {}
    for folder in sorted(root.glob("[!.]*/")):
        with suppress(CorefbenchError, OSError):
            if SUBMISSION_FILE in plain_files(folder, []):
                found[folder.name] = checked_metadata(read_toml(folder / SUBMISSION_FILE)[1], [])
    return {name: metadata for name, metadata in found.items() if metadata}


def _validate(folder: Path, golds: Golds, beside: Mapping[str, Metadata]) -> Validation:
    problems: list[str] = []
    metadata, results = None, []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CorefbenchWarning)
        # A system that finds plurals may enter the tables without them too.
        warnings.filterwarnings("ignore", "the predictions have .* plural")
        try:
            names = plain_files(folder, problems)
            if SUBMISSION_FILE not in names:
                raise CorefbenchError(
                    f"{SUBMISSION_FILE} is missing. `corefbench submission init` starts one."
                )
            _, table = read_toml(folder / SUBMISSION_FILE)
        except (CorefbenchError, OSError) as error:
            problems.append(str(error))
        else:
            metadata, claims = checked_metadata(table, problems), checked_results(table, problems)
            problems += _clashes(folder.resolve().name, metadata, beside) if metadata else []
            problems += _unlisted(names, table.get("results"))
            results = [_check(claim, folder, names, golds, problems) for claim in claims]
            problems += _repeated(claims)
    return Validation(
        folder=folder,
        metadata=metadata,
        results=results,
        # One file scored on two golds has each of its faults twice.
        problems=[*dict.fromkeys(problems)],
        warnings=[*dict.fromkeys(str(warning.message) for warning in caught)],
    )


def _clashes(folder: str, own: Metadata, beside: Mapping[str, Metadata]) -> Iterator[str]:
    """A seed changes its system's row, so it must be the same people's run of the same system."""
    if not folder.isprintable():
        yield f"the folder {excerpt(folder)} needs a printable name."
    for name, other in beside.items():
        if name != folder and _folded(other.system) == _folded(own.system):
            yield f"the name {excerpt(own.system)} is taken by {excerpt(name)}. Change `system`."
    for corpus in sorted(own.overlap.keys() - BUILT_IN.keys()):
        yield f"`overlap` names {excerpt(corpus)}, which is no built-in corpus."
    if own.seed_of is not None:
        first = beside.get(own.seed_of)
        if first is None or first.seed_of:
            yield f"seed_of must name a system's first folder, not {excerpt(own.seed_of)}."
        elif (own.authors, own.speaker_names) != (first.authors, first.speaker_names):
            yield f"a seed has the authors and speaker_names of {own.seed_of}."


def _folded(name: str) -> list[str]:
    return normalize("NFKC", name).casefold().split()


def _unlisted(names: set[str], results: object) -> Iterator[str]:
    tables = results if isinstance(results, list) else []
    listed = [table.get("file") for table in tables if isinstance(table, dict)]
    for name in sorted(names):
        if PREDICTIONS_NAME.fullmatch(name) and name not in listed:
            refresh = argument("refresh", True)
            yield f"{name} is in no result. `submission init` with {refresh} adds it."


def _repeated(claims: list[Result]) -> Iterator[str]:
    tables = Counter((claim.signature, claim.online) for claim in claims)
    for (signature, _), count in tables.items():
        if count > 1:
            yield (
                f"{count} results have the signature {excerpt(signature, 400)}. A folder is one "
                "system: give each variant a folder of its own."
            )


def _check(
    claim: Result, folder: Path, names: set[str], golds: Golds, problems: list[str]
) -> CheckedResult:
    evaluation = None
    faults: list[str] = []
    try:
        if claim.file not in names or not PREDICTIONS_NAME.fullmatch(claim.file):
            raise CorefbenchError(f"{excerpt(claim.file)} is not a prediction file in this folder.")
        task = claim.get_task()
        file = read_offsets(folder / claim.file, task.row_type)
        faults += contradictions(claim.file, file.header, claim)
        if task.gives_mentions and not claim.gold_mentions:
            faults.append(f"{claim.file}: in the task {claim.task}, gold_mentions is always true.")
        if task.headline not in claim.scores:
            faults.append(f"{claim.file}: `scores` lacks {task.headline}.")
        evaluation = golds.evaluate(file, claim)
        faults += _false_claims(claim, evaluation) if evaluation else _signature_faults(claim)
    except CorefbenchError as error:
        faults.append(_ALLOW_MISSING.sub("", str(error)))
    problems += faults
    status: Status = "invalid" if faults else "verified" if evaluation else "unverified"
    return CheckedResult(claim, status, evaluation)


def _false_claims(claim: Result, evaluation: Evaluation) -> Iterator[str]:
    place, scores = f"{claim.file} on {claim.corpus}", main_scores(evaluation)
    if claim.signature != str(evaluation.signature):
        yield (
            f"{place}: the signature is {evaluation.signature}, "
            f"not the claimed {excerpt(claim.signature, 400)}."
        )
    for name, claimed in claim.scores.items():
        if name not in scores:
            yield f"{place}: unknown score {excerpt(name)}. Use {', '.join(scores)}."
        elif abs(claimed - scores[name]) > 10**-DIGITS:
            yield f"{place}: {name} is {scores[name]:.{DIGITS}f}, not the claimed {claimed}."


def _signature_faults(claim: Result) -> Iterator[str]:
    """Without the gold, a signature can only be held against the rest of the claim."""
    signed = claim.signature.split("|")
    mentions = "given" if claim.gold_mentions else "predicted"
    parts = {"task": claim.task, "corpus": claim.corpus, "split": claim.split, "mentions": mentions}
    for name, value in parts.items():
        if f"{name}:{value}" not in signed:
            yield f"{claim.file} on {claim.corpus}: the signature lacks {name}:{value}."
