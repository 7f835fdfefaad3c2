"""WebVTT subtitles, as meeting tools save them, and SRT. A file is one dialogue."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.chats.raw_text import text_dialogue, unlabelled
from corefbench.formats.chats.speaker_prefix import speaker_prefix
from corefbench.formats.document import UNNAMED
from corefbench.formats.format import Format, Source
from corefbench.schema import Dialogue

_SRT = re.compile(rb"(?:\d+\s+)?\d+:\d\d:\d\d[,.]\d+ *-->")
_TIME = r"((?:\d+:)?[0-5]?\d:[0-5]?\d)[.,](\d{1,3})"
_CUE_START = re.compile(rf"(?:\n *\n.+|\n *\d+ *)?\n *{_TIME} *--&gt; *{_TIME}.*(?:\n +(?=\n))?")
"""With its id and settings, which are not read, and with or without an empty line before it."""
_STRAY = re.compile(
    r"(?<=\n\n)(?!NOTE\b|STYLE|REGION|\n|[\d:.]+ --> \d)\s*\S.*|^ *[\d:.,]+ *-+&gt;.*", re.MULTILINE
)
"""Words in no cue, which the library would pass over in silence, or times of the wrong form."""
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>", re.IGNORECASE)
_TAG = re.compile(
    r"<rt>[^<>]*|</?(?:[cibsuv]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{(?:\\|y:)[^{}]*\}",
    re.IGNORECASE,
)
_CHANGE_OF_SPEAKER = re.compile(r"\s*(?:[-\u2013](?![\d-])|>>+)\s*")
_BRACKETED = re.compile(
    r"[\[(]?((?i:speaker|spk)[ _-]?(?:\d+|[A-Z]))(?:[\])]:?\s*|\s*[-\u2013|]\s+|$)"
    r"|[\[(](?!(?i:music|laugh|applause))([^\W\d_a-z][^\[\]()]{0,40})[\])]:?\s*"
)
_FINISHED = re.compile(r"[.!?\u2026\u3002][\"'\u201d\u2019)\]]*$")
_LONGEST_GAP_MS = 250
"""Between two cues that show the same caption."""


class _Line(NamedTuple):
    speaker: str | None
    """None is the one who was speaking."""
    text: str


class _Cue(NamedTuple):
    start: int
    end: int
    lines: list[_Line]


def _cues(source: Source) -> list[_Cue]:
    import webvtt

    original = b"".join(source.blocks).decode()
    text = original[len(source.comments.decode()) :].lstrip().replace("\t", " ")
    if _SRT.match(source.head):  # An empty line ends no cue here.
        text = "WEBVTT\n" + re.sub(r"\n\s*\n", "\n", text)
    # Only the arrow between a cue's times is left, since any other would end the cue.
    text = _CUE_START.sub(r"\n\n\1.\2 --> \3.\4", text.replace("->", "-&gt;"))
    if stray := _STRAY.search(text):
        words = stray[0].strip().replace("-&gt;", "->")
        line = original.count("\n", 0, original.find(words)) + 1
        raise CorefbenchError(
            f"{source.path} line {line}: {excerpt(words)} is in no cue. A cue begins with "
            "`00:01.000 --> 00:02.000`, and ends at an empty line."
        )
    captions = [c for c in webvtt.from_string(text).captions if _plain(c.raw_text)]
    # `[Ann] Hi` could be `[Music] Hi`, and `one thing: ...` a name, unless most cues begin so.
    named = sum(bool(_label(_plain(c.raw_text), is_usual=True)) for c in captions)
    cues = [
        _Cue(
            caption.start_time.in_milliseconds(),
            caption.end_time.in_milliseconds(),
            [*_lines(caption.lines, is_usual=named * 2 > len(captions))],
        )
        for caption in captions
    ]
    return sorted(cues, key=lambda cue: cue.start)


def _label(text: str, *, is_usual: bool) -> _Line | None:
    """Split a line that begins with its speaker's name."""
    if (prefix := speaker_prefix(text)) and prefix.is_name:
        name = re.sub(r"^\((.*)\)$", r"\1", prefix.speaker.strip())
        if is_usual or not name[:1].islower():
            return _Line(name, text[prefix.end :])
    elif label := _BRACKETED.match(text):
        words = text[label.end() :]
        if label[1] or (is_usual and words):
            return _Line(label[1] or label[2], words)
    return None


def _lines(lines: Sequence[str], *, is_usual: bool) -> Iterator[_Line]:
    """Also split a line where its speaker changes."""
    has_voice = False
    for line in "\n".join(lines).replace("\\N", "\n").split("\n"):
        before, *voices = _VOICE.split(line)
        text = _plain(before)
        dash = None if has_voice else _CHANGE_OF_SPEAKER.match(text)
        text = text[dash.end() :] if dash else text
        if not has_voice and (labelled := _label(text, is_usual=is_usual)):
            yield labelled
        elif text:
            yield _Line("" if dash else None, text)
        for speaker, words in zip(voices[::2], voices[1::2], strict=True):
            has_voice = True
            yield _Line(_plain(speaker), _plain(words))


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub("", text)).strip()


def _words(lines: Sequence[_Line]) -> list[str]:
    return [word for line in lines for word in line.text.split()]


def _repeated(before: _Cue, cue: _Cue) -> int:
    """How many words at the start of a cue are the last lines of the one before."""
    speakers = {None, *(line.speaker for line in before.lines)}
    if cue.start - before.end > _LONGEST_GAP_MS or not cue.lines:
        return 0
    tails = (_words(before.lines[index:]) for index in range(len(before.lines)))
    words = _words(cue.lines) if cue.lines[0].speaker in speakers else []
    return next((len(tail) for tail in tails if tail == words[: len(tail)]), 0)


def _new_lines(cues: list[_Cue]) -> Iterator[list[_Line]]:
    """Rolling captions show a line again, above the next. Elsewhere, "No." "No." is said twice."""
    repeats = [0, *(_repeated(before, cue) for before, cue in pairwise(cues))]
    signs = sum(n > 2 or 1 < n < len(_words(c.lines)) for n, c in zip(repeats, cues, strict=False))
    for index, cue in enumerate(cues):
        is_copy = index and cue.start == cues[index - 1].start
        skipped, lines = repeats[index] if signs * 4 >= len(cues) or is_copy else 0, []
        for speaker, text in cue.lines:
            words = text.split(maxsplit=skipped)
            if not skipped or len(words) > skipped:
                lines.append(_Line(speaker, words[-1] if skipped else text))
            skipped = max(skipped - len(words), 0)
        yield lines


def _dialogues(source: Source, corpus: str) -> Iterator[Dialogue]:
    turns: list[tuple[str, list[str]]] = []
    for lines in _new_lines(_cues(source)):
        for index, (named, text) in enumerate(lines):
            speaker, parts = turns[-1] if turns else ("", [])
            is_wrapped = named is None and index > 0
            is_cut = speaker and named in (None, speaker) and not _FINISHED.search(parts[-1])
            if is_wrapped or is_cut:
                parts.append(text)
            else:
                turns.append((speaker if named is None else named, [text]))
    if turns:
        said = ((speaker, " ".join(filter(None, parts))) for speaker, parts in turns)
        yield text_dialogue(corpus, f"{UNNAMED}1", said)


FORMAT = Format(
    title="subtitles, as WebVTT or SRT",
    recognises=lambda source: source.first_line.startswith(b"WEBVTT") or _SRT.match(source.head),
    read=lambda source, reading: unlabelled(source, reading, _dialogues(source, reading.corpus)),
)
