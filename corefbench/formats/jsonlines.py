"""The jsonlines of e2e-coref: a document a line, with clusters of inclusive token spans."""

from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from corefbench.errors import Problems
from corefbench.formats.answer_keys import answer_key
from corefbench.formats.conversion import flatten
from corefbench.formats.document import (
    Document,
    deduplicate_mentions,
    join_speakers,
    mention_table,
    pack_words,
    split_speakers,
)
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.json_rows import convert_rows
from corefbench.formats.predictions import HEADER_KEY, PredictionFile, read_header

_Clusters = list[list[tuple[int, int]]]


class _Named(msgspec.Struct):
    doc_key: str | int


class _Record(_Named):
    sentences: list[list[str]] | None = None
    speakers: Any = None
    clusters: _Clusters | None = None
    subtoken_map: Any = None


def read(source: Source, reading: ReadOptions) -> Contents:
    path = source.path
    if reading.role != "predictions":
        records = convert_rows(path, source.stream_rows(), _Record)
        return Contents(documents=_documents(path, records, predicted_in=None))
    # The key is chosen for the whole file, lest a row that lacks it be scored on its gold.
    checked, kept = tee(source.stream_rows())
    convert_rows(path, checked, _Named)
    rows = [*kept]
    has_own = any("predicted_clusters" in row for _, row in rows)
    chosen = reading.predictions_key or ("predicted_clusters" if has_own else None)
    key = answer_key(path, [row for _, row in rows], "clusters", chosen)
    records = convert_rows(
        path, ((n, row | {"clusters": row.get(key)}) for n, row in rows), _Record
    )
    documents = _documents(path, records, predicted_in=key)
    header = read_header(path, [(n, row[HEADER_KEY]) for n, row in rows if row.get(HEADER_KEY)])
    file = PredictionFile(path, header, documents=documents, clusters_key=key)
    return Contents(documents=documents, predictions=file)


def _documents(
    path: Path, records: list[tuple[int, _Record]], *, predicted_in: str | None
) -> list[Document]:
    """Read gold, or the predictions under the key `predicted_in`, which need no `sentences`."""
    key = predicted_in or "clusters"
    problems = Problems(f"{path} is not valid jsonlines")
    spans: list[tuple[int, int, int]] = []
    owners: list[int] = []
    for index, (line, record) in enumerate(records):
        clusters = record.clusters
        for fault in _faults(record, clusters, key, needs_words=not predicted_in):
            problems.add(f"line {line}: {record.doc_key}: {fault}")
        if problems.is_full:
            break
        for entity, cluster in enumerate(clusters or []):
            spans += [(start, last + 1, entity) for start, last in cluster]
            owners += [index] * len(cluster)
    problems.raise_if_any()
    mentions = deduplicate_mentions(
        path,
        mention_table(spans),
        np.array(owners, dtype=np.int64),
        len(records),
        lambda i: f"line {records[owners[i]][0]}, span [{spans[i][0]}, {spans[i][1] - 1}]",
    )
    return [
        Document(
            name=str(record.doc_key),
            line=line,
            turn_lengths=[len(sentence) for sentence in record.sentences or []],
            words=pack_words(word for sentence in record.sentences or [] for word in sentence),
            mentions=table,
            speakers=_speakers(record),
        )
        for (line, record), table in zip(records, mentions, strict=True)
    ]


def write(documents: Iterable[Document]) -> Iterator[str]:
    for document in documents:
        tokens, offsets = document.tokens, document.turn_offsets
        lengths = document.turn_lengths
        clusters: dict[int, list[tuple[int, int]]] = {}
        for start, end, entity in document.mentions.tolist():
            clusters.setdefault(entity, []).append((start, end - 1))
        record = {
            "doc_key": document.name,
            "sentences": [tokens[offsets[i] : offsets[i + 1]] for i in range(len(lengths))],
            "speakers": [
                [join_speakers(document.speakers[turn] if document.speakers else [])] * length
                for turn, length in enumerate(lengths)
            ],
            "clusters": list(clusters.values()),
        }
        yield msgspec.json.encode(record).decode() + "\n"


FORMAT = Format(
    title="e2e-coref's jsonlines, whose rows have `doc_key`",
    recognises=lambda source: "doc_key" in source.keys,
    read=read,
    write=lambda dialogues: write(flatten(dialogues, "jsonlines")),
)


def _faults(
    record: _Record, clusters: _Clusters | None, key: str, *, needs_words: bool
) -> Iterator[str]:
    if record.subtoken_map is not None:
        yield "it has a `subtoken_map`, so its spans count word pieces. Map them to words first."
    if clusters is None:
        yield f"`{key}` is missing"
    if record.sentences is None and needs_words:
        yield "`sentences` is missing"
    size = 2**31 if record.sentences is None else sum(map(len, record.sentences))
    for start, last in (span for cluster in clusters or [] for span in cluster):
        if not 0 <= start <= last < size:
            hint = " Ends are inclusive in this format." if last == size else ""
            yield f"[{start}, {last}] is not a span of its {size:,} tokens.{hint}"


def _speakers(record: _Record) -> list[list[str]] | None:
    """Take a speaker for each token, as e2e-coref writes them, or one for each sentence."""
    sentences = record.sentences or []
    if not isinstance(record.speakers, list) or len(record.speakers) != len(sentences):
        return None
    labels = [next(iter(s), None) if isinstance(s, list) else s for s in record.speakers]
    return [[] if label is None else split_speakers(str(label)) for label in labels]
