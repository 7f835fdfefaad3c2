"""Transcripts: `Name: words` lines, plain or with their mentions in brackets.

== dialogue-id domain
Ann: [I|Ann] saw [[your|Bo] bike|bike].
Ann & Bo: [We|Ann+Bo] know.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, Problems, excerpt
from corefbench.formats import markup
from corefbench.formats.chats.log_lines import Line, split_turns
from corefbench.formats.chats.raw_text import split_names, text_turn
from corefbench.formats.chats.speaker_prefix import BULLET, is_name, name_above, speaker_prefix
from corefbench.formats.document import UNNAMED
from corefbench.formats.format import Contents, Format, Source
from corefbench.formats.markup import CharacterMention, MarkupError, escape, unescape
from corefbench.formats.parse_warnings import ParseWarnings
from corefbench.formats.source import numbered_lines
from corefbench.schema import Dialogue, Mention, Span, Turn, span_text, token_span

_HEADING = re.compile(r"\s*==+\s*(?P<words>.*?)(?:\s==+)?")
_ID_AND_DOMAIN = re.compile(r"((?:\\.|[^\\\s])+)\s+((?:\\.|[^\W0-9])(?:\\.|[^\\\s])*)")
_COMMENT = re.compile(r"\s*#+(?:\s.*)?")
_SWITCH = re.compile(r"\s*#\s*markup:\s*(on|off)", re.IGNORECASE)
_RULE = re.compile(r"[-=_*\s]{3,}")
_SIGN_OF_DATA = re.compile(r'^["{<]|\t|[,;]\S')
"""In what stands before a colon: JSON, XML or a table."""
_TITLE_LINES = 10
_LOOKAHEAD = 100
"""How many dialogues are searched at once for a sign that the file is labelled."""
_SHOWN = 30
"""Characters on each side of a fault."""


@dataclass
class _Draft:
    """A dialogue whose lines are not yet interpreted."""

    heading: str
    is_marked: bool | None
    """None unless a line `# markup:` says so."""
    lines: list[Line] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


def read_transcript(
    path: Path, blocks: Iterable[bytes], corpus: str, *, is_labelled: bool = False
) -> Iterator[Dialogue]:
    """Brackets are mentions in a file that `is_labelled`, or shows that it is."""
    reader, drafts = _Reader(path, corpus), _drafts(blocks)
    while not reader.problems.is_full and (batch := [*islice(drafts, _LOOKAHEAD)]):
        is_labelled = is_labelled or any(markup.is_labelled(draft.text) for draft in batch)
        for draft in batch:
            dialogue = reader.dialogue(draft, is_labelled)
            if dialogue.turns and not reader.problems.count:
                yield dialogue
    reader.finish()


def _drafts(blocks: Iterable[bytes]) -> Iterator[_Draft]:
    is_marked, is_fenced = None, False
    draft = _Draft("", is_marked)
    for number, content in numbered_lines(blocks):
        line = content.decode().rstrip()
        if switch := _SWITCH.fullmatch(line):
            is_marked = switch[1].lower() == "on"
            draft.is_marked = draft.is_marked if draft.lines else is_marked
        elif heading := _HEADING.fullmatch(line):
            yield draft
            draft = _Draft(heading["words"], is_marked)
        elif line.startswith("```") and (is_fenced or number == 1):
            is_fenced = True  # The whole was copied from Markdown.
        elif line and not (_COMMENT.fullmatch(line) or _RULE.fullmatch(line)):
            draft.lines.append(Line(number, line))
    yield draft


class _Reader:
    def __init__(self, path: Path, corpus: str) -> None:
        self.path, self.corpus, self.count = path, corpus, 0
        self.problems = Problems(f"{path} has faults in its markup")
        self.warnings = ParseWarnings(path)

    def note(self, what: str, line: int, shown: str) -> None:
        self.warnings.add(what, f"line {line}: {excerpt(shown)}")

    def finish(self) -> None:
        if self.problems.count:
            self.problems.hint(
                r"A mention is [words|entity]. Write \[, \] and \| for those signs as text, or "
                "begin a file that has no labels with the line `# markup: off`."
            )
        self.problems.raise_if_any()
        self.warnings.report()

    def dialogue(self, draft: _Draft, is_labelled: bool) -> Dialogue:
        try:
            said = split_turns(draft.lines, self.warnings)
        except ValueError as error:
            raise CorefbenchError(
                f"{self.path} {error}. Write the turns in order, each as `Name: words`, and begin "
                "any other line with `# `."
            ) from None
        self.count += bool(said)
        is_marked = draft.is_marked
        if is_marked is None:
            marked = next(
                (x for _, lines in said for x in lines if markup.has_markup(x.text)), None
            )
            is_marked = is_labelled and bool(marked)
            if marked and not is_labelled:
                what = "`[a|b]` read as text; if it is a mention, begin with `# markup: on`"
                self.warnings.add(what, str(marked))
        plain = unescape if is_marked else str
        both = _ID_AND_DOMAIN.fullmatch(draft.heading)
        name, domain = map(plain, both.groups() if both else (draft.heading, ""))
        name = name or f"{UNNAMED}{self.count}"
        spellings: dict[str, str] = {}
        turns = []
        for number, (speaker, all_lines) in enumerate(said):
            lines = [line for line in all_lines if line.words]
            text = "\n".join(line.words for line in lines)
            found: dict[int, CharacterMention] = {}
            try:
                text, found = markup.parse(text) if is_marked else (text, found)
            except MarkupError as error:
                self._fault(lines, error.position, str(error))
            speakers = [plain(one) for one in split_names(speaker)]
            turn = text_turn(self.corpus, name, number, speakers, text, domain)
            turns.append(replace(turn, mentions=self._mentions(turn, found, lines)))
            for entity in (entity for mention in found.values() for entity in mention.entities):
                if (other := spellings.setdefault(entity.casefold(), entity)) != entity:
                    what = "two entities' names differ only in letter case, and stay two entities"
                    self.note(what, lines[0].number, f"{other}, {entity}")
        return Dialogue(self.corpus, name, turns)

    def _mentions(
        self, turn: Turn, found: dict[int, CharacterMention], lines: list[Line]
    ) -> list[Mention]:
        mentions: dict[Span, Mention] = {}
        for position, (first, stop, entities) in found.items():
            try:
                span = token_span(turn.token_offsets, first, stop)
            except ValueError:
                self._fault(lines, position, "this mention has no words")
                continue
            words = span_text(turn.text, turn.token_offsets, *span)
            if span in mentions:
                self._fault(lines, position, "these words are marked twice. A plural is [we|a+b]")
            elif words != turn.text[first:stop].strip():
                what = "a mention of part of a word is widened to the whole word"
                self.note(what, _locate(lines, position)[0].number, words)
            mentions[span] = Mention(*span, words, [*entities])
        return [mentions[span] for span in sorted(mentions)]

    def _fault(self, lines: list[Line], position: int, fault: str) -> None:
        line, column = _locate(lines, position)
        start = max(column - _SHOWN, 0)
        shown = "".join(c if c.isprintable() else " " for c in line.text[start : column + _SHOWN])
        self.problems.add(
            f"line {line.number}, column {column + 1}: {fault}\n"
            f"    {shown}\n    {' ' * (column - start)}^"
        )


def _locate(lines: list[Line], position: int) -> tuple[Line, int]:
    """Find a position in the joined words of `lines` in the file."""
    for line in lines:
        if line.start + position <= len(line.text):
            break
        position -= len(line.text) - line.start + 1
    return line, line.start + position


class Said(NamedTuple):
    """A turn to write."""

    speakers: Sequence[str]
    text: str
    mentions: Sequence[CharacterMention] = ()


def write_transcript(dialogues: Iterable[tuple[str, str, Sequence[Said]]]) -> Iterator[str]:
    """Write each id, domain and turns. The text of a dialogue comes as soon as it is known."""
    gap, is_switched = "", False
    for name, domain, turns in dialogues:
        lines = [_heading(name, domain)]
        for speakers, text, mentions in turns:
            names = " & ".join(map(_name, speakers))
            lines.append(f"{names}: {markup.mark_up(text, mentions)}".rstrip(" "))
        block = "\n".join(lines)
        # Escapes without a mention beside them, or a lone `[a|b]`, would be read as text.
        is_unclear = "\\" in block or (markup.has_markup(block) and not markup.is_labelled(block))
        if is_unclear and not is_switched:
            gap, is_switched = gap + "# markup: on\n", True
        yield f"{gap}{block}\n"
        gap = "\n"


def _heading(name: str, domain: str) -> str:
    name, domain = (_one_word(escape(word, "=")) for word in (name, domain))
    if domain and not _ID_AND_DOMAIN.fullmatch(f"id {domain}"):
        domain = _with_first_escaped(domain)
    return f"== {name} {domain}".rstrip(" ")


def _name(speaker: str) -> str:
    escaped = escape(speaker, "[]|:\uff1a&#=*")
    if re.match(rf"(?:{BULLET})(?:\s|$)", escaped):
        escaped = _with_first_escaped(escaped)
    return escaped if is_name(escaped) else _one_word(escaped)


def _one_word(escaped: str) -> str:
    return re.sub(r"\s", r"\\\g<0>", escaped)


def _with_first_escaped(word: str) -> str:
    return rf"\u{ord(word[0]):04x}{word[1:]}" if word[0].isdigit() else "\\" + word


def write(dialogues: Iterable[Dialogue]) -> Iterator[str]:
    return write_transcript(
        (d.dialogue_id, d.turns[0].domain, [*map(_said, d.turns)]) for d in dialogues if d.turns
    )


def _said(turn: Turn) -> Said:
    offsets = turn.token_offsets
    mentions = [
        CharacterMention(offsets[m.start][0], offsets[m.end - 1][1], m.entities)
        for m in turn.mentions
    ]
    return Said(turn.speakers, turn.text, mentions)


def recognises(source: Source) -> bool:
    if re.match(rb'\{|\[\s*[\[\]{"]', source.head):
        return False
    lines = filter(str.strip, source.head.decode(errors="ignore").splitlines())
    for line in islice(lines, _TITLE_LINES):
        prefix = speaker_prefix(line)
        if _HEADING.fullmatch(line) or name_above(line.rstrip()):
            return True
        if prefix and (prefix.is_name or prefix.time):
            return not _SIGN_OF_DATA.search(prefix.speaker.rstrip())
    return False


FORMAT = Format(
    title="a transcript, with `Name: words` lines",
    recognises=recognises,
    read=lambda source, reading: Contents(
        dialogues=read_transcript(
            source.path, source.blocks, reading.corpus, is_labelled=reading.role != "corpus"
        )
    ),
    write=write,
)
