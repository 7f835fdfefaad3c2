"""Writes predictions onto the gold's words, in any format or in the gold's own layout."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from corefbench.errors import argument, counted, warn
from corefbench.formats import Document, documents_of, export, read_documents
from corefbench.formats.document import mention_table
from corefbench.formats.format import Source, reading_options
from corefbench.formats.output import refuse_existing, refuse_input, write_chunks
from corefbench.formats.reading import read_predictions
from corefbench.formats.registry import recognise, writable_formats
from corefbench.schema import Dialogue, Gold, Mention, span_text
from corefbench.tasks.coref.prediction_rows import by_turn
from corefbench.tasks.coref.response import read_response
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.headers import checked_header, without_unlabelled

_CONLL = ("conll", "conllu", "conllua")


def export_predictions(
    predictions: str | Path,
    gold: GoldLike,
    path: str | Path,
    *,
    format: str | None = None,
    allow_missing: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> None:
    """Write coreference predictions to `path`, with the words of `gold` and none of its labels.

    Where `gold` is a file of any CoNLL format, the result is that file with only its coreference
    replaced, unless `format` names another. Otherwise the default format is `turns`.

    >>> export_predictions("pred.jsonl", load_gold("sample"), "pred.conll", format="conll")
    """
    path, reading = Path(path), reading_options(reading)
    refuse_existing(path, overwrite=overwrite)
    files = read_predictions(predictions, **reading).shards
    gold = find_gold(gold, files, **reading)
    refuse_input(path, [predictions, *gold.inputs])
    keys, shards = documents_of(gold.dialogues), without_unlabelled(files, gold)
    checked_header(shards, gold, keys, task="coref")
    found = read_response(shards, keys, gold.label, allow_missing=allow_missing).documents
    if irregular := sum(document.irregular_count for document in found):
        warn(f"{counted(irregular, 'mention')} with a gap or without words left out.")

    source = None
    if gold.path and (file := Path(gold.inputs[0])).is_file() and "select" not in gold.reading:
        source = Source(file, encoding=gold.reading.get("encoding"))
    own = recognise(source) if source else None
    if source and own and own.rewrite and (not format or writable_formats().get(format) is own):
        write_chunks(path, own.rewrite(source, _whole_file(gold, keys, found)))
    else:
        if format is None and (named := path.name.removesuffix(".gz").rpartition(".")[2]) in _CONLL:
            warn(
                f"{path} is written as turns, since the corpus is not one CoNLL file. "
                f"Pass {argument('format', named)} for that format."
            )
        pairs = zip(gold.dialogues, found, strict=True)
        dialogues = [_with_mentions(dialogue, document) for dialogue, document in pairs]
        export(dialogues, path, format=format or "turns", overwrite=overwrite)


def _whole_file(gold: Gold, keys: Sequence[Document], found: Sequence[Document]) -> list[Document]:
    """The file may hold more than was run on, and the gold labels of that must not stay."""
    predicted = {key.name: document for key, document in zip(keys, found, strict=True)}
    is_whole = not (gold.domains or gold.variant)
    documents = keys if is_whole else read_documents(gold.inputs[0], speakers=False, **gold.reading)
    if others := len(documents) - len(keys):
        warn(f"no mentions for {counted(others, 'dialogue')} of {gold.label} that the run lacks.")
    nothing = Document(name="", turn_lengths=[], words=b"", mentions=mention_table([]))
    return [_onto(document, predicted.get(document.name, nothing)) for document in documents]


def _onto(key: Document, predicted: Document) -> Document:
    """Number the entities from 0, as they first appear."""
    numbers: dict[int, int] = {}
    mentions = [
        (start, end, numbers.setdefault(entity, len(numbers)))
        for start, end, entity in predicted.mentions.tolist()
    ]
    plurals = [
        (start, end, tuple(numbers.setdefault(entity, len(numbers)) for entity in entities))
        for start, end, entities in predicted.plurals
    ]
    return Document(
        name=key.name,
        turn_lengths=key.turn_lengths,
        words=key.words,
        mentions=mention_table(mentions),
        plurals=plurals,
        entity_names=[*map(str, numbers.values())],
    )


def _with_mentions(dialogue: Dialogue, predicted: Document) -> Dialogue:
    offsets = [*accumulate((len(turn.tokens) for turn in dialogue.turns), initial=0)]
    spans = [(start, end, (entity,)) for start, end, entity in predicted.mentions.tolist()]
    own = by_turn(dialogue.dialogue_id, offsets, [*spans, *predicted.plurals])
    turns = [
        replace(
            turn,
            mentions=[
                Mention(a, b, span_text(turn.text, turn.token_offsets, a, b), [*map(str, entities)])
                for a, b, entities in mentions
            ],
        )
        for turn, mentions in zip(dialogue.turns, own, strict=True)
    ]
    return Dialogue(dialogue.corpus, dialogue.dialogue_id, turns)
