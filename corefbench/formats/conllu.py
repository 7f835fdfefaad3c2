"""CorefUD CoNLL-U: ten columns, with brackets in the `Entity` attribute of the last."""

import re
from collections.abc import Iterable, Iterator, Sequence

from corefbench.formats import brackets
from corefbench.formats.document import Document, flatten, join_speakers
from corefbench.formats.format import Contents, Format, ReadOptions, Source

ENTITY_HEADER = "# global.Entity = eid-etype-head-other"
"""We fill in only the id. With the other fields declared, udapi can add heads to our files."""
_COLUMNS = 10
_ROW = re.compile(rb"[\d.-]+\s")


def recognises(source: Source) -> bool:
    line = source.first_line
    widths = (len(line.split()), line.strip().count(b"\t") + 1)
    return b"# global.Entity" in source.comments or bool(_ROW.match(line) and _COLUMNS in widths)


def read(source: Source, reading: ReadOptions) -> Contents:
    from corefbench.formats.conllu_reader import Reader  # Files of later formats need not wait.

    reader = Reader(source.path, reading)
    for block in source.blocks:
        reader.feed(block)
        if reader.problems.is_full:
            break
    return Contents(documents=reader.finish())


def entity_cells(documents: Iterable[Document]) -> Iterator[list[str]]:
    """Yield each document's values of `Entity`, one for each word and empty where it has none."""
    entities_before = 0
    for document in documents:
        ids = {  # CorefUD wants them to be unique in the file.
            entity: f"e{entities_before + index}"
            for index, entity in enumerate(dict.fromkeys(document.mentions[:, 2].tolist()), 1)
        }
        entities_before += len(ids)
        yield [*map("".join, brackets.write_brackets(document, ids.__getitem__))]


def write(documents: Iterable[Document]) -> Iterator[str]:
    """Write a turn as one sentence, without syntax or heads."""
    # To udapi every comment belongs to the next sentence, so the file must end with one.
    ordered = [*documents]
    last = max((i for i, document in enumerate(ordered) if document.token_count), default=None)
    if last is not None:
        ordered.append(ordered.pop(last))
    for document, cells in zip(ordered, entity_cells(ordered), strict=True):
        yield f"# newdoc id = {' '.join(document.name.split())}\n{ENTITY_HEADER}\n"
        yield from _sentences(document, cells)


def _sentences(document: Document, cells: Sequence[str]) -> Iterator[str]:
    # A slash in a sentence's id would name a zone of a parallel treebank.
    prefix = re.sub(r"[\s/]+", "_", document.name)
    tokens = [" ".join(re.split(r"[\x00-\x20]+", token)).strip(" ") for token in document.tokens]
    offsets = document.turn_offsets
    spoken = offsets.index(len(tokens))
    if trailing := len(document.turn_lengths) - spoken:
        yield f"# empty turns after = {trailing}\n"
    for turn in range(spoken):
        span = range(offsets[turn], offsets[turn + 1])
        if not span:
            yield "# empty turn\n"
            continue
        yield f"# sent_id = {prefix}-{turn + 1}\n"
        if document.speakers and document.speakers[turn]:
            yield f"# speaker = {join_speakers(document.speakers[turn])}\n"
        yield f"# text = {' '.join(tokens[span.start : span.stop])}\n"
        for index, token in enumerate(span, 1):
            misc = f"Entity={cells[token]}" if cells[token] else "_"
            yield f"{index}\t{tokens[token] or '_'}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n"
        yield "\n"


FORMAT = Format(
    title="CoNLL-U, with ten columns",
    recognises=recognises,
    read=read,
    write=lambda dialogues: write(flatten(dialogues, "conllu")),
)
