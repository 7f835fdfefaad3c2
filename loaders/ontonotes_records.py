"""Records of the Hugging Face dataset `conll2012_ontonotesv5`, saved as JSON, Parquet or Arrow."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from corefbench.errors import CorefbenchError, Problems
from corefbench.formats import Document
from corefbench.formats.document import split_speakers
from corefbench.formats.json_rows import json_rows
from corefbench.formats.source import read_blocks
from corefbench.loaders.sentences import Sentence, to_documents

_JSON_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")
RECORD_SUFFIXES = (*_JSON_SUFFIXES, ".parquet", ".arrow")
_JSON_RECORD = re.compile(rb'"coref_spans"\s*:\s*\[\s*[\[\]]')
_SCHEMA_BYTES = 1 << 20


class _Sentence(msgspec.Struct):
    part_id: int
    words: list[str]
    coref_spans: list[tuple[int, int, int]]
    speaker: str | None = None


class _Record(msgspec.Struct):
    document_id: str
    sentences: list[_Sentence]


def holds_records(path: Path) -> bool:
    """Tell records from the other JSON, Parquet and Arrow files that lie beside them."""
    if path.name.endswith(_JSON_SUFFIXES):
        return bool(_JSON_RECORD.search(next(read_blocks(path), b"")[:_SCHEMA_BYTES]))
    with path.open("rb") as file:
        if path.suffix == ".parquet":  # Its schema is at the end.
            file.seek(max(0, path.stat().st_size - _SCHEMA_BYTES))
        return b"coref_spans" in file.read(_SCHEMA_BYTES)


def read_records(path: Path, prefixes: tuple[str, ...]) -> list[Document]:
    """Make a document of each part of the records whose id starts with one of `prefixes`."""
    problems = Problems(f"{path} does not hold conll2012_ontonotesv5 records")
    parts: defaultdict[str, list[Sentence]] = defaultdict(list)
    seen = set()
    for number, row in enumerate(_rows(path), 1):
        try:
            record = msgspec.convert(row, _Record)
        except msgspec.ValidationError as error:
            problems.add(f"record {number}: {error}")
            continue
        if record.document_id in seen:
            problems.add(f"record {number}: {record.document_id} is repeated")
        seen.add(record.document_id)
        for sentence in record.sentences if record.document_id.startswith(prefixes) else []:
            spans = [(start, last + 1, str(entity)) for entity, start, last in sentence.coref_spans]
            if not all(0 <= start < end <= len(sentence.words) for start, end, _ in spans):
                problems.add(f"record {number}: {record.document_id} has a span outside its words")
            parts[f"{record.document_id}_{sentence.part_id}"].append(
                Sentence(sentence.words, split_speakers(sentence.speaker or ""), spans)
            )
    problems.raise_if_any()
    return to_documents(str(path), parts)


def _rows(path: Path) -> Iterator[Any]:
    if path.name.endswith(_JSON_SUFFIXES):
        yield from (row for _, row in json_rows(path))
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            if path.suffix == ".parquet":
                batches = pq.ParquetFile(file).iter_batches(batch_size=64)
            else:
                batches = pa.ipc.open_stream(file)
            for batch in batches:
                # A row at a time, since as Python objects the parses and frames are large.
                for index in range(batch.num_rows):
                    yield from batch.slice(index, 1).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise CorefbenchError(f"{path} is cut off or damaged: {error}") from error
