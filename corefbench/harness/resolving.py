"""Resolves a user's conversations as they are read, and writes each as soon as it is done."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, redirect_stdout
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from corefbench.conversation.discourse import Discourse
from corefbench.errors import CorefbenchError, argument, counted, excerpt, warn
from corefbench.formats import stream_dialogues
from corefbench.formats.chats.raw_text import text_turn
from corefbench.formats.folders import data_name, prepared_splits
from corefbench.formats.format import reading_options
from corefbench.formats.output import refuse_existing, refuse_input, write_chunks
from corefbench.formats.predictions import TurnPrediction
from corefbench.formats.source import STANDARD_STREAM
from corefbench.formats.spool import SeenIds
from corefbench.harness.loop import Loop, OnInvalid, Plan
from corefbench.harness.resolved_output import WRITERS, Resolved
from corefbench.harness.scheduler import schedule
from corefbench.loaders.gold import built_in, load_gold, split_name
from corefbench.loaders.locate import user_path
from corefbench.schema import Dialogue, Scheme, Utterance
from corefbench.systems.calls import call
from corefbench.systems.identity import input_files
from corefbench.systems.loading import load_system
from corefbench.systems.protocols import for_corpus
from corefbench.systems.sharing import Lease
from corefbench.systems.usage import total_usage
from corefbench.systems.workers import workers
from corefbench.tasks.registry import DEFAULT_TASK, get_task
from corefbench.terminal import progress_bar

DEFAULT_SYSTEM = "stream"


def resolve(
    chats: str | Path,
    output: str | Path = "-",
    *,
    system: object = DEFAULT_SYSTEM,
    options: Mapping[str, str] | None = None,
    format: str = "json",
    split: str | None = None,
    concurrency: int = 1,
    timeout: float | None = None,
    on_invalid: OnInvalid = "stop",
    overwrite: bool = False,
    progress: bool = False,
    **reading: Any,
) -> dict[str, int]:
    """Write the links that `system` finds in `chats`, and return the total of its `usage`.

    `chats` is a file or a folder in any format, or a built-in corpus with its `split`. `format` is
    `json`, `marked` or `rewritten`. The other arguments are those of `run`. Only the dialogues
    under way are held in memory. If the work stops, an error's note says where the finished are.
    """
    if format not in WRITERS:
        raise CorefbenchError(f"unknown format {format!r}. Choose from {', '.join(WRITERS)}.")
    plan = Plan(task=get_task(DEFAULT_TASK), concurrency=concurrency, on_invalid=on_invalid)
    path, is_named = Path(output), isinstance(system, str | Path)
    if isinstance(system, type):
        raise CorefbenchError(f"pass an instance, {system.__name__}(), not the class.")
    if options and not is_named:
        raise CorefbenchError(f"{argument('options')} goes with a system that is given by name.")
    name, scheme, declared, inputs, dialogues = _open(chats, split, reading_options(reading))
    refuse_input(path, [*inputs, *input_files(system, options)])
    refuse_existing(path, overwrite=overwrite)
    # A file that cannot be read is refused before a model is loaded.
    dialogues = chain([next(dialogues)], dialogues)
    if format == "marked":  # The answers must fit the tokens that the file will be read with.
        dialogues = map(_tokenized_anew, dialogues)

    def load() -> object:
        loaded = _load(cast(str, system), options) if is_named else system
        loaded = call(partial(for_corpus, loaded, name, scheme, **declared), name)[0]
        Lease(loaded)  # Ends that of any conversation, whose dialogue is about to be reset.
        return loaded

    usage: Counter[str] = Counter()
    stdout = sys.stdout
    with (
        redirect_stdout(sys.stderr),  # A system's prints must not land in the results.
        workers(load(), concurrency, timeout=timeout, reload=load if is_named else None) as pool,
        progress_bar(enabled=progress and path != STANDARD_STREAM) as bar,
    ):
        loops = [Loop(plan, worker) for worker in pool]

        def finished() -> Iterator[Resolved]:
            shown = bar.add_task(name, total=None)
            with closing(schedule(_resolved, dialogues, loops, in_order=True)) as results:
                for count, (resolved, used) in enumerate(results, 1):
                    usage.update(used)
                    bar.update(shown, description=counted(count, "dialogue"))
                    yield resolved

        if path == STANDARD_STREAM:
            for text in WRITERS[format](finished()):
                stdout.flush()
                stdout.buffer.write(text.encode())
                stdout.buffer.flush()
        else:
            _write_file(path, WRITERS[format](finished()))
    return dict(usage)


def _load(system: str, options: Mapping[str, str] | None) -> object:
    try:
        return load_system(system, options)
    except CorefbenchError as error:
        if system == DEFAULT_SYSTEM and not options:
            error.add_note(f"{argument('system', 'rules')} needs no model.")
        raise


class _Chats(NamedTuple):
    name: str
    scheme: Scheme | None
    declared: dict[str, str | None]
    inputs: Sequence[str | Path]
    dialogues: Iterator[Dialogue]


def _open(chats: str | Path, split: str | None, reading: dict[str, Any]) -> _Chats:
    if reading.pop("skip_unlabelled", False):
        warn(f"{argument('skip_unlabelled', True)} has no effect: every dialogue is resolved.")
    if built_in(chats):
        gold = load_gold(chats, split or "test", **reading)
        declared = {"spans": gold.spans, "language": gold.language}
        return _Chats(gold.corpus, gold.scheme, declared, gold.inputs, iter(gold.dialogues))
    path = user_path(chats)
    if not path.exists() and path != STANDARD_STREAM:
        raise CorefbenchError(f"{excerpt(str(path), 200)} is no file, folder or built-in corpus.")
    chosen = path
    if splits := prepared_splits(path):
        name = split_name(split or ("test" if len(splits) > 1 else min(splits)))
        if name not in splits:
            raise CorefbenchError(f"{path} has no {name} split, only {' and '.join(splits)}.")
        chosen = splits[name]
    elif split:
        warn(f"{argument('split', split)} has no effect: {path} is used whole.")
    dialogues = _distinct(path, stream_dialogues(chosen, **reading))
    return _Chats(data_name(path), None, {"spans": None, "language": None}, [path], dialogues)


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


def _resolved(loop: Loop, dialogue: Dialogue) -> tuple[Resolved, dict[str, int]]:
    rows = cast(list[TurnPrediction], loop.answer(dialogue))
    discourse = Discourse()
    for turn, row in zip(dialogue.turns, rows, strict=True):
        discourse.add(Utterance.of(turn), row.mentions)
    domain = next((turn.domain for turn in dialogue.turns), "")
    return Resolved(dialogue.dialogue_id, domain, discourse), total_usage(r.usage for r in rows)


def _write_file(path: Path, texts: Iterator[str]) -> None:
    """Answers may have cost hours, so a stop leaves them in a file that cannot pass for whole."""
    path = path.resolve()
    unfinished = path.with_name(f"{path.stem}.partial-{os.urandom(3).hex()}{path.suffix}")
    stop, done = None, 0

    def until_stopped() -> Iterator[bytes]:
        nonlocal stop, done
        try:
            for text in texts:
                done += 1
                yield text.encode()
        except (Exception, KeyboardInterrupt) as error:
            if not done:
                raise
            stop = error

    write_chunks(unfinished, until_stopped())
    if stop is None:
        unfinished.replace(path)
        return
    stop.add_note(f"What was finished, {counted(done, 'dialogue')}, is in {unfinished}.")
    raise stop
