"""WebVTT subtitles, as meeting tools save them, and SRT. A file is one dialogue."""

import html
import re
from collections.abc import Iterator, Sequence

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.chats.raw_text import text_dialogue, unlabelled
from corefbench.formats.chats.speaker_prefix import speaker_prefix
from corefbench.formats.document import UNNAMED
from corefbench.formats.format import Format, Source
from corefbench.schema import Dialogue

_BLOCK = re.compile(r".+(?:\n.+)*")
_SRT = re.compile(rb"\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->")
_TIMES = re.compile(r"^\d+:[\d:.,]+ *--> *\d+:[\d:.,]+", re.MULTILINE)
"""They are not read, so SRT's commas and the `0:0:3.5` of Teams are replaced by any valid ones."""
_NO_CUE = ("WEBVTT", "NOTE", "STYLE", "REGION")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<[\d:.]+>", re.IGNORECASE)
_CHANGE_OF_SPEAKER = re.compile(r"\s*(?:-(?![\d-])|>>)\s*")
_FINISHED = re.compile(r"[.!?\u2026\u3002][\"'\u201d\u2019)\]]*$")


def _cues(source: Source) -> list[list[str]]:
    import webvtt

    lines = [line.strip() for line in b"".join(source.blocks).decode().split("\n")]
    text = "\n".join(lines[source.comments.count(b"\n") :])
    for block in _BLOCK.finditer(text):  # The library would pass over such words in silence.
        arrows = block[0].count("-->")
        if arrows > 1 or not (arrows or block[0].startswith(_NO_CUE)):
            line = len(lines) - text.count("\n", block.start())
            fault = "is not one cue" if arrows else "is in no cue"
            raise CorefbenchError(
                f"{source.path} line {line}: {excerpt(block[0])} {fault}. A cue stands between "
                "blank lines, and begins with `00:01.000 --> 00:02.000`."
            )
    text = _TIMES.sub("00:00.000 --> 00:01.000", text)
    if _SRT.match(source.head):
        text = "WEBVTT\n\n" + text
    try:
        captions = webvtt.from_string(text, strict=True).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise CorefbenchError(f"{source.path} is not valid WebVTT: {str(error)[:300]}") from error
    return [caption.lines for caption in captions]


def _pieces(lines: Sequence[str]) -> Iterator[tuple[str | None, str]]:
    """Split a cue where its speaker changes. None is the one who was speaking."""
    has_voice = False
    for line in lines:
        before, *voices = _VOICE.split(line)
        text = _plain(before)
        dash = None if has_voice else _CHANGE_OF_SPEAKER.match(text)
        text = text[dash.end() :] if dash else text
        prefix = None if has_voice else speaker_prefix(text)
        if prefix and prefix.is_name:
            yield prefix.speaker.strip(), text[prefix.end :]
        elif text:
            yield "" if dash else None, text
        for speaker, words in zip(voices[::2], voices[1::2], strict=True):
            has_voice = True
            yield _plain(speaker), _plain(words)


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub("", text)).strip()


def _dialogues(source: Source, corpus: str) -> Iterator[Dialogue]:
    turns: list[tuple[str, list[str]]] = []
    for cue in _cues(source):
        for index, (named, text) in enumerate(_pieces(cue)):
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
