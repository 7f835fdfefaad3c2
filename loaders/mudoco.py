"""MuDoCo: dialogues between a user and an assistant, published as one file per domain."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.format import Contents, Format, Source
from corefbench.formats.json_rows import read_json
from corefbench.formats.parse_warnings import ParseWarnings
from corefbench.loaders.corpus import Corpus, Loaded, Request
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_by_domain
from corefbench.schema import Dialogue, Mention, Turn, span_text, token_span

_CLITIC = re.compile(r"(?<=\w)(?:n['\u2019]t|['\u2019](?:s|m|d|ll|re|ve))$", re.IGNORECASE)

# A turn's number, then a start and an end: tokens, or characters when that turn is not loaded.
_Place = tuple[int, int, int]


class _Characters(Struct):
    start: int
    end: int


class _Reference(Struct):
    turn_id: int
    span: _Characters
    text: str | None = None


class _Turn(Struct):
    number: int
    utterance: str
    named_entities: dict[str, list[object]] = {}
    references: dict[str, list[object]] = {}
    links: list[list[object]] = []


class _Part(Struct):
    """The turns of one dialogue that belong to one domain."""

    split: Literal["train", "eval", "dev", "validation", "test"]
    turns: list[object]


class _File(Struct):
    domain: str
    dialogs: dict[str, object]


def read_mudoco(
    sources: Iterable[Source], corpus: str, split: str | None, *, is_one_split: bool = False
) -> list[Dialogue]:
    """Read files in the corpus's layout, joining each dialogue's parts. No split means all."""
    warnings = ParseWarnings(corpus)
    splits: dict[str, str] = {}
    joined: defaultdict[str, dict[int, tuple[str, _Turn]]] = defaultdict(dict)
    for source in sources:
        file = read_json(source.path, _File, source.blocks)
        for dialogue_id, record in file.dialogs.items():
            place = f"{source.path.name}, {dialogue_id}"
            if (part := warnings.convert(record, _Part, "dialogues", place)) is None:
                continue
            own_split = "validation" if part.split in ("eval", "dev") else part.split
            if splits.setdefault(dialogue_id, own_split) != own_split:
                warnings.add("parts moved to the split of their dialogue's first part", place)
            if split not in (None, splits[dialogue_id]):
                continue
            for turn_record in part.turns:
                if (turn := warnings.convert(turn_record, _Turn, "turns", place)) is None:
                    continue
                if turn.number in joined[dialogue_id]:
                    warnings.add("repeated turns kept once", f"{place} turn {turn.number}")
                joined[dialogue_id].setdefault(turn.number, (file.domain, turn))
    dialogues = [_dialogue(corpus, name, turns, warnings) for name, turns in joined.items()]
    warnings.report()
    if is_one_split and len(found := set(splits.values())) > 1:
        raise CorefbenchError(
            f"{corpus} mixes the splits {', '.join(sorted(found))}. For one, name the corpus "
            f"mudoco, with {argument('data_dir')} and {argument('domains')}. Or name no split."
        )
    return dialogues


def _token_offsets(text: str) -> list[tuple[int, int]]:
    """Split on spaces, and split off clitics, since "I" is marked inside "I'd"."""
    offsets = []
    for word in re.finditer(r"\S+", text):
        start, end = word.span()
        if clitic := _CLITIC.search(word.group()):
            offsets.append((start, start + clitic.start()))
            start += clitic.start()
        offsets.append((start, end))
    return offsets


class _Annotations:
    """Gathers the mentions of one dialogue, and the entities that its links make of them."""

    def __init__(self, dialogue_id: str, turns: list[_Turn], warnings: ParseWarnings) -> None:
        self._dialogue_id = dialogue_id
        self._warnings = warnings
        self._texts = {turn.number: turn.utterance for turn in turns}
        self.offsets = {turn.number: _token_offsets(turn.utterance) for turn in turns}
        self._parents: dict[_Place, _Place] = {}
        self._entity_types: defaultdict[_Place, set[str]] = defaultdict(set)
        self._reference_types: defaultdict[_Place, set[str]] = defaultdict(set)
        for turn in turns:
            self._label(turn.named_entities, self._entity_types)
            self._label(turn.references, self._reference_types)
            for link in turn.links:
                ends = self._places(link)
                for end in ends[1:]:
                    self._parents[self._root(end)] = self._root(ends[0])

    def mentions(self) -> dict[int, list[Mention]]:
        """Return each turn's mentions, with entities numbered in order of appearance."""
        by_turn: dict[int, list[Mention]] = {number: [] for number in self._texts}
        entities: dict[_Place, str] = {}
        for place in sorted(self._parents):
            number, start, end = place
            if number in by_turn:
                mention = Mention(
                    start,
                    end,
                    span_text(self._texts[number], self.offsets[number], start, end),
                    [entities.setdefault(self._root(place), str(len(entities)))],
                    sorted(self._entity_types[place]),
                    sorted(self._reference_types[place]),
                )
                by_turn[number].append(mention)
        return by_turn

    def _label(self, labelled: dict[str, list[object]], types: dict[_Place, set[str]]) -> None:
        for label, records in labelled.items():
            for place in self._places(records):
                types[place].add(label)

    def _places(self, records: list[object]) -> list[_Place]:
        places = [place for record in records if (place := self._place(record))]
        for place in places:
            self._parents.setdefault(place, place)
        return places

    def _place(self, record: object) -> _Place | None:
        span = self._warnings.convert(record, _Reference, "spans", self._dialogue_id)
        if span is None:
            return None
        number, start, end = span.turn_id, span.span.start, span.span.end
        if number not in self._texts:
            # It becomes no mention, but two mentions that link to it still corefer.
            return number, start, end
        text = self._texts[number]
        if 0 <= start < end <= len(text) and text[start:end].strip():
            if span.text not in (None, text[start:end]):
                place = f"{self._dialogue_id}: {excerpt(span.text)} at {excerpt(text[start:end])}"
                self._warnings.add(
                    "spans kept whose offsets cover other text than they name", place
                )
            return number, *token_span(self.offsets[number], start, end)
        place = f"{self._dialogue_id}: {excerpt(record, 100)}"
        self._warnings.add("spans that cover no text of their turn left out", place)
        return None

    def _root(self, place: _Place) -> _Place:
        while (parent := self._parents[place]) != place:
            self._parents[place] = place = self._parents[parent]
        return place


def _dialogue(
    corpus: str, dialogue_id: str, parts: dict[int, tuple[str, _Turn]], warnings: ParseWarnings
) -> Dialogue:
    ordered = [parts[number] for number in sorted(parts)]
    annotations = _Annotations(dialogue_id, [turn for _, turn in ordered], warnings)
    mentions = annotations.mentions()
    turns = []
    for position, (domain, turn) in enumerate(ordered):
        offsets = annotations.offsets[turn.number]
        turns.append(
            Turn(
                corpus=corpus,
                dialogue_id=dialogue_id,
                turn=position,
                source_id=str(turn.number),
                domain=domain,
                speakers=["user" if turn.number % 2 else "system"],
                text=turn.utterance,
                tokens=[turn.utterance[start:end] for start, end in offsets],
                token_offsets=offsets,
                sentence_starts=[0] if offsets else [],
                mentions=mentions[turn.number],
            )
        )
    return Dialogue(corpus, dialogue_id, turns)


FORMAT = Format(
    title="the JSON of MuDoCo, with `dialogs`",
    recognises=lambda source: re.match(rb'(?s)\{.*"dialogs"\s*:\s*\{', source.head),
    read=lambda source, reading: Contents(
        dialogues=read_mudoco([source], reading.corpus, None, is_one_split=bool(reading.split))
    ),
)
_PINS = {
    domain: Pin(
        "facebookresearch/mudoco",
        "da9f4e798baeb9cc48c460a80384f97560779dcd",
        f"mudoco_{domain}.json",
        blob_id,
    )
    for domain, blob_id in [
        ("calling", "14c884ccf32fa2873fe6cb97d0fb3de457736bd5"),
        ("messaging", "6637ab0c34d49a37b9863e10b50fb80826045947"),
        ("music", "49c6b84c477fd510e7b9085aa8a70c225dc25061"),
        ("news", "8a42ff03348cbac51ba609832eec698a5a845053"),
        ("reminders", "8b7f5620717f80480b7c154feb2a6b8b4d97a659"),
        ("weather", "1932bf62ef5f7b4aa9ef6c98be988481c7382ff9"),
    ]
}


def _read(paths: list[Path], request: Request) -> Loaded:
    return Loaded(read_mudoco(map(Source, paths), "mudoco", request.split))


MUDOCO = Corpus(
    name="mudoco",
    summary="Assistant tasks in six domains, with entity and reference types",
    domains=tuple(_PINS),
    spans="heads",
    licence="CC BY-NC 4.0",
    licence_id="cc-by-nc-4.0",
    citation="""\
@inproceedings{martin-etal-2020-mudoco,
  title = {{MuDoCo}: Corpus for Multidomain Coreference Resolution and Referring Expression
    Generation},
  author = {Martin, Scott and Poddar, Shivani and Upasani, Kartikeya},
  booktitle = {Proceedings of the 12th Language Resources and Evaluation Conference},
  year = {2020},
}""",
    locate=partial(locate_by_domain, "mudoco", _PINS),
    read=_read,
)
