"""Writes predictions onto the gold's words, in any format or in the gold's own layout."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, count, filterfalse
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats import Document, Header, documents_of, read_documents, read_predictions
from corefbench.formats.document import mention_table
from corefbench.formats.format import Source, reading_options
from corefbench.formats.nodes import NO_HEAD, Nodes, word_spans
from corefbench.formats.output import refuse_existing, refuse_input, write_chunks
from corefbench.formats.predictions import HEADER_COMMENT
from corefbench.formats.registry import recognise, writable_formats
from corefbench.formats.writing import encode, format_of_suffix, suffix_of, with_header
from corefbench.metrics.rules import choose_rules
from corefbench.schema import Dialogue, Gold, Mention, Turn, span_text
from corefbench.tasks.coref.heads import with_heads
from corefbench.tasks.coref.prediction_rows import by_turn
from corefbench.tasks.coref.response import read_response
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.headers import checked_header, without_unlabelled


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
    replaced, unless `format` or the suffix names another. The conditions of a run are kept.

    >>> export_predictions("pred.jsonl", load_gold("sample"), "pred.conll", format="conll")
    """
    path, reading = Path(path), reading_options(reading)
    refuse_existing(path, overwrite=overwrite)
    files = read_predictions(predictions, **reading).shards
    gold = find_gold(gold, files, is_scored=False, **reading)
    refuse_input(path, [predictions, *gold.inputs])
    keys, shards = documents_of(gold.dialogues), without_unlabelled(files, gold)
    header = checked_header(shards, gold, keys, task="coref")
    found = read_response(shards, keys, gold.label, allow_missing=allow_missing).documents
    if irregular := sum(document.irregular_count for document in found):
        warn(f"{counted(irregular, 'mention')} with a gap or without words left out.")

    source = None
    if gold.path and (file := Path(gold.inputs[0])).is_file() and "select" not in gold.reading:
        source = Source(file, encoding=gold.reading.get("encoding"))
    own = recognise(source) if source else None
    layout = next((n for n, f in writable_formats().items() if f is own and f.rewrite), None)
    if not format and source and layout and suffix_of(path) in ("txt", suffix_of(source.path)):
        format = layout
    format = format or format_of_suffix(path) or layout or "turns"
    found = [
        _onto(key, predicted, has_empty_nodes=format == layout)
        for key, predicted in zip(keys, found, strict=True)
    ]
    _refuse_lost_plurals(header, found, format)
    if format == "conllu" and (headless := sum(map(_headless, found))):
        warn(
            f"{gold.label} has no tree for {counted(headless, 'mention')}, so no head is written. "
            "The CorefUD scorer takes the first word for one: export onto a parsed file."
        )
    if source and own and own.rewrite and format == layout:
        lines: Iterable[bytes] = filterfalse(
            HEADER_COMMENT.match, own.rewrite(source, _whole_file(gold, found))
        )
    else:
        pairs = zip(gold.dialogues, found, strict=True)
        has_heads = format in ("turns", "conllu")
        lines = encode([_with_mentions(d, document, has_heads) for d, document in pairs], format)
    write_chunks(path, with_header(lines, header and header.conditions, format))


def _headless(document: Document) -> int:
    first, last, _, head, _ = cast(Nodes, document.nodes).mentions.T
    return int(((first < last) & (head == NO_HEAD)).sum())


def _refuse_lost_plurals(header: Header | None, found: Sequence[Document], format: str) -> None:
    rules = {"convention": "online", **((header and header.rules) or {})}
    are_scored = choose_rules(**rules).plurals != "drop"  # type: ignore[arg-type]
    if are_scored and format in ("conll", "conllu", "jsonlines") and any(d.plurals for d in found):
        raise CorefbenchError(
            f"the run scores its plural mentions, which {format} cannot hold. Pass "
            f"{argument('format', 'turns')} or {argument('format', 'conllua')}."
        )


def _whole_file(gold: Gold, found: Sequence[Document]) -> Sequence[Document]:
    """The file may hold more than was run on, and the gold labels of that must not stay."""
    if not (gold.domains or gold.variant):
        return found
    predicted = {document.name: document for document in found}
    documents = read_documents(gold.inputs[0], speakers=False, **gold.reading)
    if others := len(documents) - len(found):
        warn(f"no mentions for {counted(others, 'dialogue')} of {gold.label} that the run lacks.")
    return [predicted.get(key.name) or _without_mentions(key) for key in documents]


def _without_mentions(key: Document) -> Document:
    lengths, none = key.turn_lengths, mention_table([])
    return Document(name=key.name, turn_lengths=lengths, words=key.words, mentions=none)


def _onto(key: Document, predicted: Document, *, has_empty_nodes: bool) -> Document:
    """Give the mentions heads, and number the entities from 0, as they first appear."""
    empty = key.nodes.empty if key.nodes and has_empty_nodes else {}
    nodes = with_heads(predicted, key, empty)
    splits = predicted.split_antecedents if predicted.splits_are_plurals else {}
    rows = [(a, b, splits.get(entity, [entity])) for a, b, entity in predicted.mentions.tolist()]
    singular = [row for row, (_, _, entities) in enumerate(rows) if len(entities) == 1]
    numbers: dict[int, int] = defaultdict(count().__next__)
    mentions = [(a, b, numbers[entity]) for a, b, entity in predicted.mentions[singular].tolist()]
    plurals = [
        (start, end, tuple(numbers[entity] for entity in entities))
        for start, end, entities in [*rows, *predicted.plurals]
        if len(entities) > 1
    ]
    return replace(
        _without_mentions(key),
        mentions=mention_table(mentions),
        plurals=plurals,
        nodes=replace(nodes, mentions=nodes.mentions[singular]),
    )


def _with_mentions(dialogue: Dialogue, predicted: Document, has_heads: bool) -> Dialogue:
    offsets = [*accumulate((len(turn.tokens) for turn in dialogue.turns), initial=0)]
    spans = [(start, end, (entity,)) for start, end, entity in predicted.mentions.tolist()]
    nodes = cast(Nodes, predicted.nodes).mentions[:, 3:]
    heads = {
        span[:2]: head
        for span, node, head in zip(spans, nodes[:, 0], word_spans(nodes).tolist(), strict=True)
        if has_heads and node != NO_HEAD
    }

    def mention(turn: Turn, start: int, end: int, entities: Sequence[int]) -> Mention:
        text, at = span_text(turn.text, turn.token_offsets, start, end), offsets[turn.turn]
        head = heads.get((at + start, at + end))
        own = head and (head[0] - at, head[1] - at)
        return Mention(start, end, text, [*map(str, entities)], head=own)

    placed = by_turn(dialogue.dialogue_id, offsets, [*spans, *predicted.plurals])
    turns = [
        replace(turn, mentions=[mention(turn, *span) for span in own])
        for turn, own in zip(dialogue.turns, placed, strict=True)
    ]
    return Dialogue(dialogue.corpus, dialogue.dialogue_id, turns)
