"""Drafts a submission, with all that its prediction files can tell."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec
import tomli_w

from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.formats import Header, PredictionFile, read_predictions
from corefbench.formats.output import refuse_existing, write_chunks
from corefbench.formats.predictions import encode_rows
from corefbench.leaderboard.folder import PREDICTIONS_NAME, plain_files, read_file, read_offsets
from corefbench.leaderboard.golds import Golds, same_turns
from corefbench.leaderboard.submission import SUBMISSION_FILE, Result, checked_results, read_toml
from corefbench.leaderboard.validation import DIGITS, main_scores
from corefbench.loaders import CORPORA, split_name
from corefbench.schema import Gold
from corefbench.tasks import evaluate, get_task
from corefbench.tasks.evaluation import Aligned, Evaluation
from corefbench.tasks.registry import DEFAULT_TASK

_FIRST_RESULT = re.compile(r"^\[\[results]]", re.MULTILINE)
_CONDITIONS = ("task", "subset", "corpus", "split", "domains", "online", "gold_mentions")
_DEFAULTS: dict[str, Any] = {
    "task": DEFAULT_TASK,
    "subset": None,
    "domains": [],
    "gold_mentions": None,
}


class _Copy(NamedTuple):
    """A file to add, reduced to offsets."""

    source: Path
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
        advice = "Mend or delete them."
        raise CorefbenchError("\n  ".join([f"{path} has faulty results. {advice}", *faults]))

    rules = {name: value for name, value in (rules or {}).items() if value}
    copies = [_copy_of(Path(source), declared, rules, golds) for source in add]
    targets = _targets(copies, {r.file: r.domains for r in earlier if r.file in names})
    for name in targets:
        refuse_existing(folder / name, overwrite=overwrite)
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
    tables = "".join(map(_result_toml, results))
    write_chunks(path, [f"{_without_results(text, table).rstrip()}\n{tables}".encode()])
    return results


def _blank(folder: Path) -> tuple[str, dict[str, Any]]:
    template = resources.files(__package__).joinpath("templates", SUBMISSION_FILE)
    system = tomli_w.dumps({"system": folder.resolve().name}).strip()
    text = template.read_text(encoding="utf-8").replace('system = "TODO"', system)
    return text, tomllib.loads(text)


def _without_results(text: str, table: Mapping[str, Any]) -> str:
    """Keep the author's layout and comments, unless metadata stands among the results."""
    metadata = {name: value for name, value in table.items() if name != "results"}
    head = _FIRST_RESULT.split(text, maxsplit=1)[0]
    try:
        return head if tomllib.loads(head) == metadata else tomli_w.dumps(metadata)
    except tomllib.TOMLDecodeError:
        return tomli_w.dumps(metadata)


def _result_toml(result: Result) -> str:
    fields = msgspec.to_builtins(result)
    dotted = [
        f"{table}.{tomli_w.dumps({name: value})}"
        for table in ("rules", "scores")
        for name, value in fields.pop(table, {}).items()
    ]
    return f"\n[[results]]\n{tomli_w.dumps(fields)}{''.join(dotted)}"


def _conditions(path: Path, sources: Iterable[Header | Result | None]) -> dict[str, Any]:
    """Take each condition from the first source that has it."""
    found: dict[str, Any] = {}
    for source in sources:
        said = {name: getattr(source, name, None) for name in _CONDITIONS}
        found = {name: value for name, value in said.items() if value is not None} | found
    unsaid = {
        "corpus": argument("corpus"),
        "online": f"{argument('online', True)} or {argument('online', False)}",
    }
    if flags := [flag for name, flag in unsaid.items() if name not in found]:
        raise CorefbenchError(f"{path} does not say how it was made. Pass {', and '.join(flags)}.")
    found = _DEFAULTS | found | {"split": split_name(found.get("split", "test"))}
    if found["split"] == "train":
        raise CorefbenchError(f"{path} was made on train. Submit the test or validation split.")
    return found


def _own_conditions(header: Header | None) -> Header | None:
    """A run on an export names that file, and cannot tell which corpus and split it came from."""
    if header is None or header.corpus is None or header.corpus in CORPORA:
        return header
    return msgspec.structs.replace(header, corpus=None, split=None, domains=None)


def _refuse_contradiction(path: Path, said: Mapping[str, Any], declared: Mapping[str, Any]) -> None:
    one, other = (
        {**c, "corpus": same_turns(c["corpus"])[0], "domains": sorted(c["domains"])}
        for c in (said, declared)
    )
    for name in _CONDITIONS:
        if one[name] != other[name]:
            raise CorefbenchError(
                f"{path} says that its {name} is {excerpt(said[name])}, not {declared[name]}."
            )


def _score(
    file: PredictionFile, gold: Gold, conditions: Mapping[str, Any], rules: Mapping[str, Any]
) -> Evaluation:
    options = {name: conditions[name] for name in ("task", "subset", "gold_mentions")}
    return evaluate(file, gold, **options, **rules)


def _absent(path: Path, corpus: str) -> str:
    remedy = argument("data_dirs", {corpus: "DIR"})
    return f"{path} cannot be scored, since {corpus} is not on disk. Pass {remedy}."


def _copy_of(
    source: Path, declared: Header | None, rules: Mapping[str, Any], golds: Golds
) -> _Copy:
    file = read_predictions(source)
    said = _own_conditions(file.header)
    conditions = _conditions(source, [said, declared])
    if said and said.max_dialogues:
        raise CorefbenchError(f"{source} is a trial on the first dialogues. Submit a whole run.")
    _refuse_contradiction(source, conditions, _conditions(source, [declared, said]))
    corpus, split, task = conditions["corpus"], conditions["split"], conditions["task"]
    gold = golds.load(corpus, split, conditions["domains"])
    if gold is None:
        raise CorefbenchError(_absent(source, corpus))
    evaluation = _score(file, gold, conditions, rules)
    signature = evaluation.signature
    parts = [
        same_turns(corpus)[0],
        "" if task == DEFAULT_TASK else task,
        "" if signature.subset == get_task(task).subset else signature.subset,
        split,
        "given" if signature.gold_mentions and not get_task(task).gives_mentions else "",
        *rules.values(),
        "" if conditions["online"] else "offline",
    ]
    # The copy is for publication, and a command line or an option may hold a path or a key.
    header = msgspec.structs.replace(
        said or Header(), system=None, options=None, reading=None, **conditions
    )
    content = encode_rows(cast(Aligned, evaluation.aligned).rows, header)
    return _Copy(source, "-".join(filter(None, parts)), [*signature.domains], content)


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
    rules: Mapping[str, Any],
    golds: Golds,
) -> list[Result]:
    header = _own_conditions(read_file(path).header)
    conditions = _conditions(path, [header, earlier[0] if earlier else declared])
    file = read_offsets(path, get_task(conditions["task"]).row_type)
    rules = earlier[0].options if earlier else rules
    results = []
    for corpus in same_turns(conditions["corpus"]):
        gold = golds.load(corpus, conditions["split"], conditions["domains"])
        if gold is None and not earlier:
            raise CorefbenchError(_absent(path, corpus))
        if gold is None:
            warn(f"{_absent(path, corpus)} Its result is kept as it was.")
            return earlier
        evaluation = _score(file, gold, conditions, rules)
        signature = evaluation.signature
        results.append(
            Result(
                file=path.name,
                task=signature.task,
                subset=signature.subset,
                corpus=corpus,
                split=conditions["split"],
                domains=[*signature.domains],
                rules=cast(Any, {**rules}),
                online=conditions["online"],
                gold_mentions=signature.gold_mentions,
                signature=str(signature),
                scores={k: round(v, DIGITS) for k, v in main_scores(evaluation).items()},
            )
        )
    return results
