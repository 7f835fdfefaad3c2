"""Between a `Dialogue` and its arrays. Neither way loses a mention, a head or an empty node."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from corefbench.arrays import ranges
from corefbench.errors import counted, warn
from corefbench.formats.document import Document, mention_table, pack_words
from corefbench.formats.node_mentions import NodeMentions
from corefbench.formats.nodes import NO_HEAD, Nodes, Part, empty_node, word_node, word_spans
from corefbench.formats.turn_grouping import cut
from corefbench.schema import Dialogue, EmptyNode, Mention, Turn, join_tokens


class _LazyTurns(Sequence[Turn]):
    """Scoring needs only a key's arrays, so its turns are made on first use."""

    __slots__ = ("_corpus", "_turns", "document")

    def __init__(self, document: Document, corpus: str) -> None:
        self.document, self._corpus = document, corpus
        self._turns: list[Turn] | None = None

    def __getitem__(self, index: Any) -> Any:
        if self._turns is None:
            self._turns = dialogue_of(self.document, self._corpus).turns
        return self._turns[index]

    def __len__(self) -> int:
        return len(self[:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and [*self] == [*other]


def lazy_dialogue(document: Document, corpus: str) -> Dialogue:
    turns = cast(list[Turn], _LazyTurns(document, corpus))
    return Dialogue(corpus, document.name, turns, document.skipped)


def documents_of(dialogues: Iterable[Dialogue]) -> list[Document]:
    return [*map(document_of, dialogues)]


def has_labels(dialogue: Dialogue) -> bool:
    if isinstance(turns := cast(object, dialogue.turns), _LazyTurns):
        key = turns.document
        return bool(len(key.mentions) or key.plurals or key.irregular_count or key.skipped)
    return bool(dialogue.skipped) or any(turn.mentions for turn in dialogue.turns)


def document_of(dialogue: Dialogue) -> Document:
    if isinstance(lazy := cast(object, dialogue.turns), _LazyTurns):
        key, name = lazy.document, dialogue.dialogue_id
        return key if key.name == name else replace(key, name=name)
    turns, lengths = dialogue.turns, [len(turn.tokens) for turn in dialogue.turns]
    placed = [*zip(accumulate(lengths, initial=0), turns, strict=False)]
    parsed = (turn.dependencies or ["_\t_\t_"] * len(turn.tokens) for turn in turns)
    bare = Document(
        name=dialogue.dialogue_id,
        turn_lengths=lengths,
        words=pack_words(token for turn in turns for token in turn.tokens),
        mentions=mention_table([]),
        speakers=[turn.speakers for turn in turns],
        sentence_starts=[offset + s for offset, turn in placed for s in turn.sentence_starts],
        dependencies=pack_words(chain(*parsed))
        if any(turn.dependencies for turn in turns)
        else b"",
        skipped=dialogue.skipped,
    )
    if any(map(_says_more_than_spans, turns)):
        mentions = [m.moved(offset) for offset, turn in placed for m in turn.mentions]
        empty = [node.moved(offset) for offset, turn in placed for node in turn.empty_nodes]
        is_ua = any(turn.minimal_spans for turn in turns)
        return with_nodes(bare, mentions, empty, minimal_spans=is_ua)
    numbers: dict[str, int] = {}
    spans = [(at + m.start, at + m.end, m.entities) for at, turn in placed for m in turn.mentions]
    singular = [
        (start, end, numbers.setdefault(names[0], len(numbers)))
        for start, end, names in spans
        if len(names) == 1
    ]
    plurals = [
        (start, end, tuple(numbers.setdefault(name, len(numbers)) for name in names))
        for start, end, names in spans
        if len(names) > 1
    ]
    table = mention_table(sorted(singular))
    return replace(bare, mentions=table, plurals=sorted(plurals), entity_names=[*numbers])


def _says_more_than_spans(turn: Turn) -> bool:
    mentions = (m.head or m.parts or m.empty_nodes or m.split_antecedents for m in turn.mentions)
    return bool(turn.empty_nodes or turn.minimal_spans or any(mentions))


def with_nodes(
    bare: Document, mentions: Sequence[Mention], empty: Sequence[EmptyNode], *, minimal_spans: bool
) -> Document:
    """Give a document these mentions and empty nodes, whose tokens count over all of it."""
    empty = [*empty, *(node for mention in mentions for node in mention.empty_nodes)]
    numbers: dict[tuple[str | None, ...], int] = {}
    rows, parts, splits = [], {}, []
    for row, m in enumerate(mentions):
        runs = [(word_node(a), word_node(b - 1)) for a, b in m.parts or [(m.start, m.end)] if a < b]
        runs += (own := [(node, node) for node in map(empty_node, m.empty_nodes)])
        head: Part = (NO_HEAD, NO_HEAD)
        if m.head:
            start, end = m.head
            head = own[0] if start == end else (word_node(start), word_node(end - 1))
        name = (m.group, *sorted(m.entities)) if m.is_plural else (m.entities[0],)
        entity = numbers.setdefault(name, len(numbers))
        rows.append((min(runs)[0], max(last for _, last in runs), entity, *head))
        if len(runs) > 1:
            parts[row] = runs
        for referent in m.entities if m.is_plural else m.split_antecedents:
            splits.append((0, entity, numbers.setdefault((referent,), len(numbers))))
    found = NodeMentions(
        table=np.array(rows, dtype=np.int64).reshape(-1, 5),
        documents=np.zeros(len(rows), dtype=np.int64),
        place=lambda row: f"token {mentions[row].start}",
        entity_names=[name[0] or "" for name in numbers],
        parts=parts,
        empty={0: {empty_node(node): node for node in sorted(empty, key=empty_node)}},
        split_antecedents=splits,
        splits_are_plurals=minimal_spans or any(mention.is_plural for mention in mentions),
        has_minimal_spans=minimal_spans,
    )
    return found.onto(bare.name, [bare])[0]


def dialogue_of(document: Document, corpus: str, domain: str = "") -> Dialogue:
    """Keep the document's turns, but join those that a plain mention runs across."""
    offsets, tokens, nodes = document.turn_offsets, document.tokens, document.nodes
    text, token_offsets = join_tokens(tokens)
    whole = Turn(
        corpus=corpus,
        dialogue_id=document.name,
        turn=0,
        source_id="",
        domain=domain or document.genre,
        speakers=[],
        text=text,
        tokens=tokens,
        token_offsets=token_offsets,
        sentence_starts=sorted({*document.sentence_starts, *offsets}),
        mentions=sorted(_mentions(document), key=lambda mention: (mention.start, mention.end)),
        empty_nodes=[*nodes.empty.values()] if nodes else [],
        dependencies=document.dependencies.decode().split("\n")[:-1],
        minimal_spans=bool(nodes and nodes.has_minimal_spans),
    )
    first = np.searchsorted(offsets, document.mentions[:, 0], side="right")
    last = np.searchsorted(offsets, document.mentions[:, 1], side="left")
    kept = sorted({*range(len(offsets))} - {*ranges(first, last - first).tolist()})
    named = [(document.speakers or [])[a:b] for a, b in pairwise(kept)]
    speakers = [[*own[0]] if len(own) == 1 else [*dict.fromkeys(chain(*own))] for own in named]
    turns = [
        replace(turn, turn=number, source_id=str(number), speakers=speakers[number])
        for number, turn in enumerate(cut(whole, [offsets[turn] for turn in kept]))
    ]
    return Dialogue(corpus, document.name, turns, document.skipped)


def _mentions(document: Document) -> Iterator[Mention]:
    """Their tokens count over the document, and they have no text yet."""

    def named(entities: Iterable[int]) -> list[str]:
        names = document.entity_names
        return [str(entity) if names is None else names[entity] for entity in entities]

    nodes, types = document.nodes, iter(document.entity_types)
    table, empty = document.mentions, [*nodes.empty] if nodes else []
    if nodes:
        table = np.column_stack([word_spans(nodes.mentions), nodes.mentions[:, 2]])
    for row, (start, end, entity) in enumerate(table.tolist()):
        kinds = [kind] if (kind := next(types, "")) else []
        mention = Mention(start, end, "", named([entity]), kinds)
        referents = named(document.split_antecedents.get(entity, ()))
        if document.splits_are_plurals and len(referents) > 1:
            mention = replace(mention, entities=referents, group=mention.entities[0])
        elif referents:
            mention = replace(mention, split_antecedents=referents)
        yield _with_nodes(mention, nodes, row, empty) if nodes else mention
    yield from (Mention(a, b, "", named(entities)) for a, b, entities in document.plurals)


def _with_nodes(mention: Mention, nodes: Nodes, row: int, empty: Sequence[int]) -> Mention:
    first, last, _, head, head_end = nodes.mentions[row].tolist()
    parts = nodes.parts.get(row, [])
    inside = [
        node
        for start, end in parts or [(first, last)]
        for node in empty[bisect_left(empty, start) : bisect_right(empty, end)]
    ]
    own: list[EmptyNode] = [nodes.empty[n] for n in sorted(inside, key=lambda n: n != head)]
    if head == NO_HEAD and not (parts or own):
        return mention
    span, *spans = map(tuple, word_spans([(head, head_end), *parts]).tolist())
    return replace(mention, head=None if head == NO_HEAD else span, parts=spans, empty_nodes=own)


def spans_of(dialogue: Dialogue, *, heads: bool = False) -> Dialogue:
    """Keep the plain mentions, as spans with their entities and types, and perhaps their heads."""

    def span(m: Mention) -> Mention:
        head = m.head if heads and m.head and m.head[0] < m.head[1] else None
        return Mention(m.start, m.end, m.text, m.entities, m.entity_types, m.reference_types, head)

    nothing: dict[str, Any] = {"empty_nodes": [], "dependencies": [], "minimal_spans": False}
    turns = [replace(t, mentions=[*map(span, t.plain_mentions)], **nothing) for t in dialogue.turns]
    return replace(dialogue, turns=turns)


def spans_only(dialogues: Sequence[Dialogue], format: str) -> list[Dialogue]:
    """Keep what a format but `turns` can hold, and tell what is lost."""
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    if lost := sum(len(turn.mentions) - len(turn.plain_mentions) for turn in turns):
        warn(f"{counted(lost, 'mention')} left out: {format} has none with a gap or without words.")
    kinds = {
        "heads": format != "conllu" and any(m.head for turn in turns for m in turn.mentions),
        "`SplitAnte` links": any(m.split_antecedents for turn in turns for m in turn.mentions),
    }
    if names := " and ".join(name for name, is_lost in kinds.items() if is_lost):
        warn(f"the {names} are left out of {format}. The format turns keeps them.")
    return [spans_of(dialogue, heads=format == "conllu") for dialogue in dialogues]


def flatten(dialogues: Sequence[Dialogue], format: str) -> Iterator[Document]:
    """Make documents to write in a format that has no plural mentions."""
    plurals = sum(m.is_plural for d in dialogues for turn in d.turns for m in turn.mentions)
    warn_of_plurals(plurals, format)
    for dialogue in dialogues:
        turns = [replace(turn, mentions=turn.singular_mentions) for turn in dialogue.turns]
        yield document_of(replace(dialogue, turns=turns))


def warn_of_plurals(count: int, format: str) -> None:
    if count:
        warn(f"{counted(count, 'plural mention')} left out: {format} cannot hold them.")
