"""Resolves a user's conversations as they are read, and writes each as soon as it is done."""

import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, cast

from msgspec.structs import asdict, replace

from corefbench.conversation.discourse import MIN_CONFIDENCE, Discourse, checked_confidence
from corefbench.conversation.step import DEFAULT_TIMEOUT
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats import Header, stream_dialogues
from corefbench.formats.chats.raw_text import text_turn
from corefbench.formats.fingerprints import input_fingerprint
from corefbench.formats.folders import data_name
from corefbench.formats.format import reading_options
from corefbench.formats.output import (
    refuse_existing,
    refuse_input,
    write_chunks,
)
from corefbench.formats.predictions import FORMAT_VERSION, TurnPrediction
from corefbench.formats.source import STANDARD_STREAM
from corefbench.formats.spool import SeenIds
from corefbench.harness.executor import Executor
from corefbench.harness.in_memory import through_files
from corefbench.harness.journal import Journal, OtherRun, refuse_unfinished
from corefbench.harness.loop import Answered, OnInvalid, Plan
from corefbench.harness.replay import check_by_replay
from corefbench.harness.resolved_output import WRITERS, Resolved
from corefbench.loaders.gold import built_in, load_gold, own_split, split_name
from corefbench.loaders.locate import user_path
from corefbench.schema import Dialogue, Gold, Utterance
from corefbench.systems.faults import OutOfStep
from corefbench.systems.loading import find_system
from corefbench.systems.protocols import ENGLISH_ONLY
from corefbench.systems.spec import spec_of
from corefbench.tasks.registry import DEFAULT_TASK, get_task

DEFAULT_SYSTEM = "stream"


class _JournalRow(TurnPrediction, frozen=True, kw_only=True, omit_defaults=True):
    input: str
    """The fingerprint of its dialogue. A header cannot have that of input that is still to come."""


def resolve(
    chats: str | Path | Iterable[Any],
    output: str | Path | None = None,
    *,
    system: object = DEFAULT_SYSTEM,
    options: Mapping[str, str] | None = None,
    format: str = "json",
    min_confidence: float = MIN_CONFIDENCE,
    split: str | None = None,
    concurrency: int = 1,
    workers: int = 1,
    cluster: str | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    on_invalid: OnInvalid = "stop",
    overwrite: bool = False,
    progress: bool = False,
    resume: bool = False,
    skip_replay: bool = False,
    **reading: Any,
) -> Any:
    """Write the links that `system` finds in `chats`, and return the total of its `usage`.

    Only the dialogues under way are held in memory.

    Args:
        chats: A file or a folder in any format, or a built-in corpus with its `split`. Or a list,
            a `Dataset` or a DataFrame, with the rows that a JSON file would have.
        output: The file to write. Without one, the result of a file goes to stdout, and that of
            rows is returned in place of the usage: for `json`, a dict for each turn.
        format: `json`, `marked` or `rewritten`.
        overwrite: Replace an `output` that exists. `resume` alone does not.

    >>> chat = [{"role": "user", "content": "I met Mia."}, {"role": "bot", "content": "Call her."}]
    >>> resolve([{"messages": chat}], system="rules")[-1]["rewritten"]
    'Call Mia.'
    """
    if not isinstance(chats, str | os.PathLike):
        given = {**locals(), **reading}
        others = {k: v for k, v in given.items() if k not in ("chats", "output", "reading")}
        return through_files(partial(resolve, **others), chats, output, is_json=format == "json")
    if format not in WRITERS:
        raise CorefbenchError(f"unknown format {format!r}. Choose from {', '.join(WRITERS)}.")
    checked_confidence(min_confidence)
    task = get_task(DEFAULT_TASK)
    plan = Plan(
        task=task,
        concurrency=concurrency,
        workers=workers,
        cluster=cluster,
        timeout=timeout,
        on_invalid=on_invalid,
        skip_replay=skip_replay,
    )
    path, found = Path("-" if output is None else output), find_system(system, options)
    corpus, dialogues = _open(chats, split, reading_options(reading))
    if path != STANDARD_STREAM:
        path = path.resolve() if path.is_symlink() else path
        journal_path = path.parent / f"{path.name}.journal"
        unfinished = path.parent / f"{path.stem}.partial{path.suffix}"
        inputs: list[str | Path] = [*corpus.inputs, *spec_of(found).files]
        for each in path, journal_path, unfinished:
            refuse_input(each, inputs)
        resume = resume and journal_path.is_file()
        refuse_unfinished(journal_path, overwrite=overwrite or resume)
        refuse_existing(unfinished, overwrite=overwrite or resume)
        refuse_existing(path, overwrite=overwrite)
    elif resume:
        raise CorefbenchError(f"resuming needs a file as {argument('output')}.")
    # A file that cannot be read is refused before a model is loaded.
    dialogues = chain([next(dialogues)], dialogues)
    if format == "marked":  # The answers must fit the tokens that the file will be read with.
        dialogues = map(_tokenized_anew, dialogues)
    try:
        executor = Executor(found, plan, corpus, progress=progress and path != STANDARD_STREAM)
    except CorefbenchError as error:
        if system == DEFAULT_SYSTEM and not options:
            error.add_note(f"{argument('system', 'rules')} needs no model.")
        raise

    usage: Counter[str] = Counter()

    def written(answers: Iterable[Answered]) -> Iterator[bytes]:
        english_only = executor.is_english_only and corpus.language != "en"
        resolved = _resolved(answers, usage, plan, min_confidence, english_only=english_only)
        return map(str.encode, WRITERS[format](resolved))

    if path == STANDARD_STREAM:
        with closing(executor.answer(dialogues)) as answers:
            write_chunks(path, written(answers))
        return dict(usage)
    fields = executor.spec.header_fields()
    header = Header(format_version=FORMAT_VERSION, online=executor.is_online, **fields)
    journal = Journal(journal_path, header, _JournalRow)

    def output_of(answers: Iterable[Answered]) -> Iterator[bytes]:
        yield from written(answers)
        refuse_existing(path, overwrite=overwrite)  # It may have been written meanwhile.

    with journal.writing(), closing(_journaled(executor, journal, dialogues, resume)) as answers:
        try:
            chunks = output_of(answers)
            # Until the first comes, the partial file of an earlier attempt is left alone.
            write_chunks(path, chain([next(chunks)], chunks), unfinished)
        except BaseException as error:
            if journal.added and not isinstance(error, OutOfStep):
                again = f"To go on, run again with {argument('resume', True)}."
                error.add_note(f"What was finished is in {unfinished}. {again}")
            raise
        journal_path.unlink(missing_ok=True)
    return dict(usage)


def _journaled(
    executor: Executor, journal: Journal, dialogues: Iterator[Dialogue], resume: bool
) -> Generator[Answered, None, None]:
    """The journal is in the order of the input, so the two are read side by side."""
    stored = journal.rows(journal.path) if resume else ()
    # All is checked before anything is written, and input such as stdin can be read only once.
    with tempfile.TemporaryFile() as spool:
        count = 0
        for _, group in groupby(stored, lambda row: row.dialogue_id):
            rows = [*group]
            dialogue = next(dialogues, None)
            while dialogue and not dialogue.turns:
                pickle.dump((dialogue, []), spool)
                count, dialogue = count + 1, next(dialogues, None)
            if dialogue is None or cast(_JournalRow, rows[0]).input != _fingerprint(dialogue):
                raise OtherRun(
                    f"cannot resume {journal.path}: the input has changed at the dialogue "
                    f"{rows[0].dialogue_id}."
                )
            if len(rows) != len(dialogue.turns):  # The work stopped while these were written.
                dialogues = chain([dialogue], dialogues)
                continue
            pickle.dump((replace(dialogue, turns=[*dialogue.turns]), rows), spool)
            count += 1

        def finished() -> Iterator[Answered]:
            spool.seek(0)
            yield from (pickle.load(spool) for _ in range(count))

        if count:
            check_by_replay(executor, journal, finished(), is_complete=False)
            journal.take_over(is_complete=False, skip_replay=executor.plan.skip_replay)
        yield from finished()
        with closing(executor.answer(dialogues)) as answers:
            for dialogue, new in answers:
                shown = _fingerprint(dialogue)
                added = [_JournalRow(**asdict(row), input=shown) for row in new]
                journal.add(added, (rows for _, rows in finished()))
                yield dialogue, new


def _fingerprint(dialogue: Dialogue) -> str:
    return input_fingerprint([dialogue], gold_mentions=False)


def _open(
    chats: str | Path, split: str | None, reading: dict[str, Any]
) -> tuple[Gold, Iterator[Dialogue]]:
    """Return what is known of the corpus, and apart from that its dialogues."""
    if reading.pop("skip_unlabelled", False):
        warn(f"{argument('skip_unlabelled', True)} has no effect: every dialogue is resolved.")
    if built_in(chats):
        gold = load_gold(chats, split or "test", **reading)
        return gold, iter(gold.dialogues)
    own = own_split(path := user_path(chats), split := split and split_name(split))
    if split and not own:
        raise CorefbenchError(f"{path} has no splits. Leave out {argument('split', split)}.")
    corpus = Gold(corpus=data_name(path), split=None, dialogues=[], inputs=(str(path),))
    return corpus, _distinct(path, stream_dialogues(path, split=own, **reading))


def _distinct(path: Path, dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    seen, dialogue = SeenIds(), None
    for dialogue in dialogues:
        if not seen.add(dialogue.dialogue_id):
            raise CorefbenchError(
                f"{path}: the dialogue {dialogue.dialogue_id} is repeated. Ids must differ."
            )
        yield dialogue
    if dialogue is None:
        raise CorefbenchError(f"{path} holds no dialogue.")


def _tokenized_anew(dialogue: Dialogue) -> Dialogue:
    domain = next((turn.domain for turn in dialogue.turns), "")
    turns = [
        text_turn(t.corpus, t.dialogue_id, t.turn, t.speakers, t.text, domain)
        for t in dialogue.turns
    ]
    return replace(dialogue, turns=turns)


def _resolved(
    answers: Iterable[Answered],
    usage: Counter[str],
    plan: Plan,
    min_confidence: float,
    *,
    english_only: bool,
) -> Iterator[Resolved]:
    turns, foreign, first = 0, 0, ""
    for dialogue, rows in answers:
        turns += len(rows)
        discourse = Discourse(min_confidence)
        for turn, row in zip(dialogue.turns, rows, strict=True):
            answer = cast(TurnPrediction, row).mentions
            discourse.add(Utterance.of(turn), answer, english_only=english_only)
            if english_only and not discourse.is_english:
                foreign, first = foreign + 1, first or dialogue.dialogue_id
            usage.update(row.usage)
        domain = next((turn.domain for turn in dialogue.turns), "")
        yield Resolved(dialogue.dialogue_id, domain, discourse)
    plan.refuse_unanswered(usage, turns)
    if foreign:
        warn(
            f"left {counted(foreign, 'turn')} in another language without links, the first in the "
            f"dialogue {first}. {ENGLISH_ONLY}"
        )
