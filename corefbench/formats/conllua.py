"""CoNLL-UA, of CODI-CRAC and ARRAU: CoNLL-U with further columns, coreference in IDENTITY."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats.document import Document, join_speakers
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.source import numbered_lines
from corefbench.schema import Dialogue

_HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY\n"
_DECLARED = re.compile(rb"^\s*#\s*global\.columns\s*=.*\bIDENTITY\b", re.IGNORECASE | re.MULTILINE)
_MENTION = re.compile(rb"\s\)*\(EntityID=", re.IGNORECASE)
_NEWDOC = re.compile(rb"#\s*newdoc", re.IGNORECASE)


def recognises(source: Source) -> bool:
    if _DECLARED.search(source.comments):
        return True
    line = source.first_line.strip()
    if not line[:1].isdigit() or b"# global.Entity" in source.comments:
        return False
    is_wide = len(line.split()) > 10 and line.count(b"\t") != 9
    return bool(_MENTION.search(source.head) or (is_wide and _NEWDOC.search(source.comments)))


def read(source: Source, reading: ReadOptions) -> Contents:
    from corefbench.formats.conllua_reader import Reader  # Files of later formats need not wait.

    reader = Reader(source.path, reading)
    for number, line in numbered_lines(source.blocks):
        reader.feed(number, line.strip())
        if reader.problems.is_full:
            break
    return Contents(documents=reader.finish())


def write(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    yield _HEADER
    documents = [*map(Document.of, dialogues)]
    warn_of_lost_referents(documents)
    for dialogue, document in zip(dialogues, documents, strict=True):
        name = " ".join(document.name.split())
        yield f"# newdoc id = {name}\n"
        rows = enumerate(zip(document.tokens, identity_cells(document), strict=True), 1)
        for turn in dialogue.turns:
            if not turn.tokens:
                yield "# empty turn\n"
                continue
            yield f"# turn_id = {name}-t{turn.turn + 1}\n"
            yield f"# speaker = {join_speakers(turn.speakers)}\n"
            for index, (number, (token, cell)) in zip(range(len(turn.tokens)), rows, strict=False):
                word = re.sub(r"[\x00-\x20]", "_", token) or "_"
                gap = "\n" if index and index in turn.sentence_starts else ""
                yield f"{gap}{number}\t{word}\t_\t_\t_\t_\t_\t_\t_\t_\t{cell or '_'}\n"
            yield "\n"


def warn_of_lost_referents(documents: Iterable[Document]) -> None:
    lost = left_out = 0
    for document in documents:
        for (_, _, entities), named in zip(document.plurals, _named(document), strict=True):
            lost += len(named) < len(entities)
            left_out += len(named) < 2
    if lost:
        warn(
            f"{counted(lost, 'plural mention')} lost a referent: conllua cannot name one that has "
            f"no mention of its own. Left out, for having fewer than two then: {left_out:,}."
        )


def _named(document: Document) -> list[frozenset[int]]:
    """Each plural's referents that have a mention, on which `ElementOf` can stand."""
    mentioned = frozenset(document.mentions[:, 2].tolist())
    return [mentioned.intersection(entities) for _, _, entities in document.plurals]


def identity_cells(document: Document) -> list[str]:
    """Plural mentions with the same referents are one entity, of which each is an element."""
    groups: dict[frozenset[int], int] = {}
    mentions = document.mentions.tolist()
    unused = int(document.mentions[:, 2].max(initial=0)) + 1
    for (start, end, _), named in zip(document.plurals, _named(document), strict=True):
        if len(named) > 1:
            mentions.append([start, end, groups.setdefault(named, unused + len(groups))])
    element_of = defaultdict(list)
    for entities_of_group, group in groups.items():
        for entity in entities_of_group:
            element_of[entity].append(str(group + 1))
    cells = [""] * document.token_count
    open_ends: list[int] = []
    for index, (start, end, entity) in enumerate(sorted(mentions, key=lambda m: (m[0], -m[1])), 1):
        open_ends = [other for other in open_ends if other > start + 1]
        if open_ends and open_ends[-1] < end:
            raise CorefbenchError(
                f"{document.name}: two mentions cross at token {start}, which CoNLL-UA cannot "
                "express. Use the format jsonlines or turns."
            )
        open_ends.append(end)
        sets = f"|ElementOf={','.join(element_of.pop(entity))}" if entity in element_of else ""
        cells[start] += f"(EntityID={entity + 1}|MarkableID=markable_{index}{sets}"
        cells[end - 1] = cells[start] + ")" if end - start == 1 else ")" + cells[end - 1]
    return cells


FORMAT = Format(
    title="CoNLL-UA, with the column IDENTITY", recognises=recognises, read=read, write=write
)
