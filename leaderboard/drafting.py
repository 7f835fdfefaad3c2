"""Drafts a submission, with all that its prediction files can tell."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec
from msgspec.structs import asdict, replace

from corefbench.errors import CorefbenchError, argument, warn
from corefbench.formats import Header, read_predictions
from corefbench.formats.output import refuse_existing, write_chunks
from corefbench.formats.predictions import encode_rows
from corefbench.leaderboard.conditions import (
    Conditions,
    contradictions,
    recorded,
    same_turns,
    stated,
)
from corefbench.leaderboard.folder import PREDICTIONS_NAME, plain_files, read_header, read_offsets
from corefbench.leaderboard.golds import Golds
from corefbench.leaderboard.submission import (
    DIGITS,
    SUBMISSION_FILE,
    Result,
    checked_results,
    main_scores,
    read_toml,
)
from corefbench.systems.loading import BUILT_IN
from corefbench.tasks.evaluation import Aligned
from corefbench.tasks.registry import DEFAULT_TASK, get_task

_FIRST_RESULT = re.compile(r"^\[\[results]]", re.MULTILINE)


class _Copy(NamedTuple):
    """A file to add, reduced to offsets."""

    source: Path
    system: str | None
    is_practice: bool
    stem: str
    domains: list[str]
    content: bytes


def init_submission(
    folder: str | Path,
    *,
    add: Sequence[str | Path] = (),
    refresh: bool = False,
    overwrite: bool = False,
    declared: Header | None = None,
    data_dirs: Mapping[str, str | Path] | None = None,
    rules: Mapping[str, str] | None = None,
) -> list[Result]:
    """Write submission.toml, with a result for each prediction file in `folder`.

    `add` first copies files in, reduced to offsets; `overwrite` lets them replace others.
    `refresh` or `add` keeps the metadata of an existing submission.toml and writes its results
    anew. `declared` gives the conditions of new files whose first line does not, and `rules`
    how they are scored, such as `{"plurals": "split-antecedent"}`.
    """
    folder, golds = Path(folder), Golds(data_dirs)
    path = folder / SUBMISSION_FILE
    if path.exists() and not (refresh or add):
        raise CorefbenchError(
            f"{path} exists. Pass {argument('refresh', True)} to keep its metadata and write "
            "its results anew."
        )
    faults: list[str] = []
    names = plain_files(folder, faults) if folder.exists() else set()
    if faults:
        raise CorefbenchError("\n  ".join([f"{folder} cannot be a submission:", *faults]))
    text, table = read_toml(path) if SUBMISSION_FILE in names else _blank(folder)
    earlier = checked_results(table, faults) if "results" in table else []
    if faults:
        advice = "Correct or delete them."
        raise CorefbenchError("\n  ".join([f"{path} has faulty results. {advice}", *faults]))

    rules = {name: value for name, value in (rules or {}).items() if value}
    copies = [_copy_of(Path(source), declared, rules, golds) for source in add]
    targets = _targets(copies, {r.file: r.domains for r in earlier if r.file in names})
    for name in targets:
        refuse_existing(folder / name, overwrite=overwrite)
    practice = set()
    if not all(copy.is_practice for copy in copies):
        copied = (r for r in earlier if r.file.startswith(f"{r.corpus}-"))
        practice = names & {r.file for r in copied if r.is_practice}
    for name in filter(PREDICTIONS_NAME.fullmatch, sorted(names - practice - {*targets})):
        _refuse_other_system(folder / name, copies)
    for name in sorted(practice):
        warn(f"{folder / name} was for practice, and is taken out of the submission.")
        (folder / name).unlink()
        names.remove(name)
    for name, copy in targets.items():
        write_chunks(folder / name, [copy.content])
        names.add(name)
    results = [
        result
        for name in sorted(filter(PREDICTIONS_NAME.fullmatch, names))
        for result in _results(
            folder / name, [r for r in earlier if r.file == name], declared, rules, golds
        )
    ]
    file_first = [{"file": result.file} | msgspec.to_builtins(result) for result in results]
    tables = "\n" + _toml({"results": file_first}) if results else ""
    write_chunks(path, [f"{_without_results(text, table).rstrip()}\n{tables}".encode()])
    return results


def _refuse_other_system(held: Path, copies: Iterable[_Copy]) -> None:
    """Only a built-in's name tells: another system may have a model for each corpus."""
    header = read_header(held) or Header()
    for copy in copies:
        if header.system in BUILT_IN and not header.model and copy.system != header.system:
            raise CorefbenchError(
                f"{held} was made by {header.system}, and {copy.source} was not. A folder is one "
                "system: delete that file, or start another folder."
            )


def _blank(folder: Path) -> tuple[str, dict[str, Any]]:
    template = resources.files(__package__).joinpath("templates", SUBMISSION_FILE)
    system = _toml({"system": folder.resolve().name}).strip()
    text = template.read_text(encoding="utf-8").replace('system = "TODO"', system)
    return text, tomllib.loads(text)


def _without_results(text: str, table: Mapping[str, Any]) -> str:
    """Keep the author's layout and comments, unless metadata stands among the results."""
    metadata = {name: value for name, value in table.items() if name != "results"}
    head = _FIRST_RESULT.split(text, maxsplit=1)[0]
    try:
        return head if tomllib.loads(head) == metadata else _toml(metadata)
    except tomllib.TOMLDecodeError:
        return _toml(metadata)


def _toml(table: Mapping[str, Any]) -> str:
    return msgspec.toml.encode(table).decode()


def _conditions(
    path: Path, header: Header | None, fallback: Header | Result | None, rules: Mapping[Any, str]
) -> Conditions:
    """Take from `fallback` what the header does not say. `rules` prevail, as they do in `eval`."""
    found: dict[str, Any] = {"task": DEFAULT_TASK, "split": "test"}
    found |= stated(fallback) | recorded(header)
    required = {
        "corpus": argument("corpus"),
        "online": f"{argument('online', True)} or {argument('online', False)}",
    }
    if flags := [flag for name, flag in required.items() if name not in found]:
        raise CorefbenchError(f"{path} does not say how it was made. Pass {', and '.join(flags)}.")
    if found["split"] == "train":
        raise CorefbenchError(f"{path} was made on train. Submit the test or validation split.")
    found.setdefault("gold_mentions", get_task(found["task"]).gives_mentions)
    run_rules: Mapping[Any, str] = (header and header.rules) or {}
    return Conditions(**found, rules={**({} if "convention" in rules else run_rules), **rules})


def _absent(path: Path, corpus: str) -> str:
    remedy = argument("data_dirs", {corpus: "DIR"})
    return f"{path} cannot be scored, since {corpus} is not on disk. Pass {remedy}."


def _copy_of(
    source: Path, declared: Header | None, rules: Mapping[str, str], golds: Golds
) -> _Copy:
    file = read_predictions(source)
    conditions = _conditions(source, file.header, declared, rules)
    if faults := [*contradictions(str(source), file.header, declared)]:
        raise CorefbenchError("\n".join(faults))
    evaluation = golds.evaluate(file, conditions)
    if evaluation is None:
        raise CorefbenchError(_absent(source, conditions.corpus))
    signature, task = evaluation.signature, get_task(conditions.task)
    parts = [
        same_turns(conditions.corpus)[0],
        "" if task.name == DEFAULT_TASK else task.name,
        "" if signature.subset == task.subset else signature.subset,
        conditions.split,
        "given" if signature.gold_mentions and not task.gives_mentions else "",
        *conditions.other_rules().values(),
        f"lookahead-{signature.lookahead}" if signature.lookahead else "",
        "" if conditions.online or signature.lookahead else "offline",
    ]
    # The copy is for publication, and a command line or an option may hold a path or a key.
    header = file.header or Header()
    system = header.system if header.system in BUILT_IN else None
    header = replace(header, system=system, options=None, reading=None, **stated(conditions))
    header = replace(header, rules={**conditions.rules} or None)
    content = encode_rows(cast(Aligned, evaluation.aligned).rows, header)
    stem = "-".join(filter(None, parts))
    return _Copy(source, system, conditions.is_practice, stem, [*signature.domains], content)


def _targets(copies: Iterable[_Copy], domains_of: Mapping[str, list[str]]) -> dict[str, _Copy]:
    """Name the copies, so that none takes the place of a file that enters another table."""
    targets: dict[str, _Copy] = {}
    for copy in copies:
        name = f"{copy.stem}.jsonl.gz"
        held = targets[name].domains if name in targets else domains_of.get(name, copy.domains)
        longer = f"{copy.stem}-{'+'.join(copy.domains) or 'all'}.jsonl.gz"
        if sorted(held) != copy.domains or longer in domains_of:
            name = longer
        if name in targets:
            raise CorefbenchError(
                f"{targets[name].source} and {copy.source} would both be {name}. A folder is one "
                "system: give each variant a folder of its own."
            )
        targets[name] = copy
    return targets


def _results(
    path: Path,
    earlier: list[Result],
    declared: Header | None,
    rules: Mapping[str, str],
    golds: Golds,
) -> list[Result]:
    first = earlier[0] if earlier else None
    conditions = _conditions(
        path, read_header(path), first or declared, first.rules if first else rules
    )
    file = read_offsets(path, conditions.get_task().row_type)
    results = []
    for corpus in same_turns(conditions.corpus):
        evaluation = golds.evaluate(file, replace(conditions, corpus=corpus))
        if evaluation is None:
            if not earlier:
                raise CorefbenchError(_absent(path, corpus))
            warn(f"{_absent(path, corpus)} Its result is kept as it was.")
            return earlier
        signature = evaluation.signature
        scored = replace(
            conditions,
            corpus=corpus,
            subset=signature.subset,
            domains=[*signature.domains],
            gold_mentions=signature.gold_mentions,
        )
        scores = {name: round(value, DIGITS) for name, value in main_scores(evaluation).items()}
        results.append(
            Result(**asdict(scored), file=path.name, signature=str(signature), scores=scores)
        )
    return results
