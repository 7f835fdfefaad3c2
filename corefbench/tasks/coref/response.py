"""Places predicted mentions, from files of any format, on the tokens of the gold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from corefbench.arrays import Ints
from corefbench.errors import CorefbenchError, counted, excerpt, warn
from corefbench.formats import Document, PredictionFile
from corefbench.formats.conversion import with_nodes
from corefbench.formats.document import UNNAMED, Plural, deduplicate_mentions, mention_table
from corefbench.formats.predictions import Row
from corefbench.schema import EmptyNode, Mention, PredictedMention, Span, are_parts_of
from corefbench.tasks.coref.offset_errors import cause_of_bad_spans
from corefbench.tasks.coverage import Coverage, Placed

_NEAR = 3
"""In tokens."""


class _Mention(PredictedMention, frozen=True):
    confidence: Any = None
    """Scores ignore it, so it may be anything."""
    head: Any = None
    """Only a span within the mention counts: another may be left from the gold."""
    parts: Sequence[Span] = ()
    empty_nodes: Sequence[EmptyNode] = ()
    split_antecedents: Sequence[str] = ()

    def fault(self, turn_length: int) -> str | None:
        if not are_parts_of(self.parts, self.start):
            return f"mention [{self.start}, {self.end}) has `parts` that are not from its start"
        is_zero = self.empty_nodes and 0 <= self.start == self.end <= turn_length
        return None if is_zero else super().fault(turn_length)


class _Row(Row, frozen=True, kw_only=True):
    """Predictions may have been added to exported turns, and say all that those do."""

    mentions: list[_Mention]
    tokens: Any = None
    empty_nodes: Sequence[EmptyNode] = ()
    minimal_spans: bool = False


class Response(NamedTuple):
    documents: list[Document]
    """One for each of the gold's. Only their mentions count."""
    missing_turns: int
    costs: dict[tuple[int, int], Row]


def read_response(
    files: Sequence[PredictionFile],
    gold: Sequence[Document],
    label: str,
    *,
    allow_missing: bool = False,
) -> Response:
    """Check the shards of one run against the gold. An error lists all that does not fit."""
    coverage = Coverage(files, gold, label)
    if {"clusters", "predicted_clusters"} <= {file.clusters_key for file in files}:
        lacking = next(file.path for file in files if file.clusters_key == "clusters")
        coverage.problems.add(f"{lacking} lacks `predicted_clusters`, which other shards have")
    rows = [row for file in files for row in coverage.rows(file, _Row)]
    rows.sort(key=lambda placed: (placed.dialogue, placed.row.turn))
    if not coverage.counts_turns_from_one:
        _check_spans(rows, coverage)
    differences = [] if coverage.counts_turns_from_one else _check_tokens(rows, coverage)
    pairs = [pair for file in files for pair in _pair_documents(file, coverage)]
    missing_turns = coverage.finish(allow_missing=allow_missing)

    placed = {index: document for index, document, _ in pairs}
    if len(placed) < len(gold):
        rich = _documents_with_nodes(rows, gold)
        plain = [row for row in rows if row.dialogue not in rich]
        placed = dict(enumerate(_documents_of_rows(plain, gold, coverage.name))) | rich | placed
        _warn_of_both_keys(rows, coverage.name)
    for index, document, line in pairs:
        found = _differences(document, gold[index])
        differences += [f"{document.name} ({line}), whose {difference}" for difference in found]
    if differences:
        count = counted(len(differences), "word")
        warn(f"{coverage.name} differs from the gold in {count}, first in {differences[0]}.")
    documents = [placed[index] for index in range(len(gold))]
    return Response(documents, missing_turns, {(i, row.turn): row for i, row, _ in rows})


def _check_spans(rows: Sequence[Placed[_Row]], coverage: Coverage) -> None:
    spans = []
    offsets = {index: coverage.gold[index].turn_offsets for index in {r.dialogue for r in rows}}
    for dialogue, row, place in rows:
        offset, length = offsets[dialogue][row.turn], coverage.gold[dialogue].turn_lengths[row.turn]
        for mention in row.mentions:
            if fault := mention.fault(length):
                coverage.problems.add(f"{place}: {fault}")
            if fault or mention.start < mention.end:
                spans.append((mention.start, mention.end, offset, length))
    # As objects, since a faulty offset may be past 64 bits.
    if cause := cause_of_bad_spans(np.array(spans, dtype=object).reshape(-1, 4)):
        coverage.problems.hint(cause)


def _check_tokens(rows: Sequence[Placed[_Row]], coverage: Coverage) -> list[str]:
    """Hold the tokens that rows list against the gold's. Return where their words differ."""
    differences = []
    for index, placed in groupby(rows, key=lambda placed: placed.dialogue):
        gold = coverage.gold[index]
        tokens, offsets = gold.tokens, gold.turn_offsets
        for _, row, place in placed:
            listed = getattr(row, "tokens", None)
            if not (isinstance(listed, list) and all(isinstance(token, str) for token in listed)):
                continue
            expected = tokens[offsets[row.turn] : offsets[row.turn + 1]]
            if len(listed) != len(expected):
                count = counted(len(listed), "token")
                coverage.problems.add(f"{place} has {count} and the gold has {len(expected):,}")
            differences += [f"{place}, whose {d}" for d in _other_words(listed, expected)]
    return differences


def _documents_of_rows(
    rows: Sequence[Placed[_Row]], gold: Sequence[Document], name: str
) -> list[Document]:
    table, owners, places = [], [], []
    entities: dict[str, int] = {}
    plurals: dict[int, list[tuple[Plural, str]]] = defaultdict(list)
    offsets = {index: gold[index].turn_offsets for index in {r.dialogue for r in rows}}
    for dialogue, row, place in rows:
        offset = offsets[dialogue][row.turn]
        for mention in row.mentions:
            span = offset + mention.start, offset + mention.end
            numbers = [entities.setdefault(str(e), len(entities)) for e in mention.referents]
            if mention.is_plural:
                plurals[dialogue].append(((*span, tuple(numbers)), place))
                continue
            table.append((*span, numbers[0]))
            owners.append(dialogue)
            places.append(place)
    singular = deduplicate_mentions(
        name, mention_table(table), np.array(owners, dtype=np.int64), len(gold), places.__getitem__
    )
    distinct = _distinct_plurals(name, plurals, singular)
    return [
        Document(name=d.name, turn_lengths=[], words=b"", mentions=own, plurals=distinct.get(i, ()))
        for i, (d, own) in enumerate(zip(gold, singular, strict=True))
    ]


def _documents_with_nodes(
    rows: Sequence[Placed[_Row]], gold: Sequence[Document]
) -> dict[int, Document]:
    """Of the dialogues whose rows have heads, gaps, zeros or split antecedents."""
    documents = {}
    for index, placed in groupby(rows, key=lambda placed: placed.dialogue):
        own, key = [row for _, row, _ in placed if isinstance(row, _Row)], gold[index]
        found = (m for row in own for m in row.mentions)
        if not any(m.head or m.parts or m.empty_nodes or m.split_antecedents for m in found):
            continue
        offsets = key.turn_offsets
        mentions = [_whole(m).moved(offsets[row.turn]) for row in own for m in row.mentions]
        empty = [node.moved(offsets[row.turn]) for row in own for node in row.empty_nodes]
        places = [node.position for m in mentions for node in m.empty_nodes]
        places += [node.position for node in empty] + [m.parts[-1][1] for m in mentions if m.parts]
        if not all(0 <= place <= offsets[-1] for place in places):
            raise CorefbenchError(
                f"{key.name} has predicted `parts` or `empty_nodes` past its end."
            )
        empty = empty or [*(key.nodes.empty.values() if key.nodes else ())]
        bare = Document(name=key.name, turn_lengths=[], words=b"", mentions=mention_table([]))
        is_ua = any(row.minimal_spans for row in own)
        documents[index] = with_nodes(bare, mentions, empty, minimal_spans=is_ua)
    return documents


def _whole(m: _Mention) -> Mention:
    is_span = isinstance(m.head, list | tuple) and [*map(type, m.head)] == [int, int]
    whole = Mention(
        m.start,
        m.end,
        "",
        [*map(str, m.referents)],
        head=tuple(m.head) if is_span else None,
        parts=[*m.parts],
        empty_nodes=[*m.empty_nodes],
        split_antecedents=[*m.split_antecedents],
    )
    return whole if whole.holds_its_head else replace(whole, head=None)


def _warn_of_both_keys(rows: Sequence[Placed[_Row]], name: str) -> None:
    if both := [
        place for _, row, place in rows for m in row.mentions if m.entities and not m.is_plural
    ]:
        warn(
            f"{name} has {counted(len(both), 'mention')} with both `entity` and `entities`, the "
            f"first at {both[0]}. Only `entity` counts; leave it out of a plural."
        )


def _distinct_plurals(
    name: str, plurals: Mapping[int, Sequence[tuple[Plural, str]]], singular: Sequence[Ints]
) -> dict[int, list[Plural]]:
    kept: dict[int, list[Plural]] = {}
    repeats = []
    for index, found in plurals.items():
        seen = {(start, end) for start, end, _ in singular[index].tolist()}
        for plural, place in found:
            if plural[:2] in seen:
                repeats.append(place)
            else:
                kept.setdefault(index, []).append(plural)
            seen.add(plural[:2])
    if repeats:
        warn(
            f"{name} has {counted(len(repeats), 'plural mention')} on the span of another mention, "
            f"the first at {repeats[0]}. Each span is kept once: the singular one, or the first."
        )
    return {index: sorted(own) for index, own in kept.items()}


def _pair_documents(file: PredictionFile, coverage: Coverage) -> list[tuple[int, Document, str]]:
    pairs = []
    for document in file.documents:
        line = coverage.line(file.path, document.line)
        alone = len(file.documents) == len(coverage.gold) == 1
        if alone and any(d.name.startswith(UNNAMED) for d in (document, coverage.gold[0])):
            index: int | None = 0
        else:
            index = coverage.find(document.name, line)
        if index is None or not coverage.cover_dialogue(index, line):
            continue
        size = coverage.gold[index].token_count
        if document.turn_lengths and document.token_count != size:
            coverage.problems.add(
                f"{line}: {document.name} has {counted(document.token_count, 'token')} and the "
                f"gold has {size:,}{_first_difference(document, coverage.gold[index])}"
            )
        elif not document.turn_lengths and document.mentions[:, 1].max(initial=0) > size:
            coverage.problems.add(f"{line}: {document.name} has a span past its {size:,} tokens")
        elif not document.turn_lengths and document.entity_names is not None and size:
            coverage.problems.add(f"{line}: {document.name} has no tokens; the gold has {size:,}")
        elif _is_shifted(document, coverage.gold[index]):
            first = _first_difference(document, coverage.gold[index])
            coverage.problems.add(f"{line}: {document.name} has its words in other places{first}")
        else:
            pairs.append((index, document, line))
    return pairs


def _is_shifted(document: Document, gold: Document) -> bool:
    """One token more and another one less leave the count right, and the spans between wrong."""
    if document.words == gold.words:
        return False
    words, right = document.tokens, gold.tokens
    other = [n for n, (one, own) in enumerate(zip(words, right, strict=False)) if one != own]
    moved = sum(words[n] in right[max(n - _NEAR, 0) : n + _NEAR + 1] for n in other)
    return moved >= _NEAR and moved > len(other) / 2


def _differences(document: Document, gold: Document) -> list[str]:
    if document.words == gold.words:
        return []
    words, gold_words = document.tokens, gold.tokens
    return _other_words(words, gold_words) if _are_words(words) and _are_words(gold_words) else []


def _other_words(words: Sequence[str], gold_words: Sequence[str]) -> list[str]:
    return [
        f"token {index} is {excerpt(word)} where the gold has {excerpt(gold_word)}"
        for index, (word, gold_word) in enumerate(zip(words, gold_words, strict=False))
        if word != gold_word and _spelling(word) != _spelling(gold_word)
    ]


def _first_difference(document: Document, gold: Document) -> str:
    return "".join(f"; {difference}" for difference in _differences(document, gold)[:1])


def _are_words(tokens: Sequence[str]) -> bool:
    """Without a word column, its place holds a filler, the document's name, or numbers."""
    return len(set(tokens)) > (len(tokens) > 1) and not all(map(str.isdigit, tokens))


def _spelling(word: str) -> str:
    """Forgive what CoNLL forces: `_` for a space, and OntoNotes' `/.`, `/?` and `/-`."""
    return word[1:] if word in ("/.", "/?", "/-") else word.replace(" ", "_")
