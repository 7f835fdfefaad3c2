"""The documents, turns and speakers that the comments of CoNLL-U and CoNLL-UA declare."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from corefbench.formats.document import UNNAMED, Document, mention_table, split_speakers

COMMENT_KEYS = (
    rb"newdoc(?:[ \t]+id)?|global\.entity|global\.columns|speaker|turn_id|(?:meta::)?genre"
    rb"|empty turn|empty turns after"
)
NO_BREAK_SPACE = "\u00a0".encode()
_COMMENT = re.compile(rb"#\s*(%s)\s*(?:=(.*))?" % COMMENT_KEYS, re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,4}")


def read_comment(line: bytes) -> tuple[str, str] | None:
    """Return the key, in lower case, and the value of a comment that means something to us."""
    key, equals, value = line.partition(b"=")
    found = _COMMENT.fullmatch((key.replace(NO_BREAK_SPACE, b" ") + equals + value).strip())
    return (found[1].lower().decode(), (found[2] or b"").decode().strip()) if found else None


@dataclass(slots=True)
class Draft:
    """A document so far. Words are counted over the file."""

    name: str
    line: int
    first_word: int
    genre: str = ""
    turn_starts: list[int] = field(default_factory=list)
    sentence_starts: list[int] = field(default_factory=list)
    speakers: list[list[str]] = field(default_factory=list)
    turn_id: str | None = None
    empty_turns_after: int = 0

    def add_turn(self, word: int, speakers: list[str]) -> None:
        self.turn_starts.append(word)
        self.speakers.append(speakers)


class Outline:
    """Is told of a file's comments and sentences in order, each with the number of words before."""

    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self._speakers: list[str] = []
        self._turn_id: str | None = None

    def draft(self, line: int, word: int) -> Draft:
        if not self.drafts:
            self.comment(line, word, "newdoc", "")
        return self.drafts[-1]

    def comment(self, line: int, word: int, key: str, value: str) -> None:
        if key.startswith("newdoc"):
            self.drafts.append(Draft(value or f"{UNNAMED}{len(self.drafts) + 1}", line, word))
        elif key == "speaker":
            self._speakers = split_speakers(value)
        elif key == "turn_id":
            self._turn_id = value
        elif key == "empty turn":
            self.draft(line, word).add_turn(word, [])
        elif key == "empty turns after" and _COUNT.fullmatch(value):
            self.draft(line, word).empty_turns_after = int(value)
        elif key.endswith("genre") and self.drafts:
            self.drafts[-1].genre = self.drafts[-1].genre or value

    def sentence(self, line: int, word: int) -> None:
        """From the first `turn_id` on, a sentence stays in its turn until another is named."""
        draft = self.draft(line, word)
        draft.sentence_starts.append(word)
        if draft.turn_id is not None and self._turn_id in (None, draft.turn_id):
            draft.speakers[-1] = [*dict.fromkeys(draft.speakers[-1] + self._speakers)]
        else:
            draft.add_turn(word, self._speakers)
            draft.turn_id = self._turn_id
        self._speakers, self._turn_id = [], None

    def documents(self, words: list[bytes], word_count: int) -> list[Document]:
        """Make them without their mentions. `words` are each one's, as in `Document.words`."""
        bounds = pairwise([*(draft.first_word for draft in self.drafts), word_count])
        return [
            Document(
                name=draft.name,
                line=draft.line,
                genre=draft.genre,
                words=own,
                turn_lengths=[b - a for a, b in pairwise([*draft.turn_starts, stop])]
                + [0] * draft.empty_turns_after,
                sentence_starts=[word - start for word in draft.sentence_starts],
                speakers=draft.speakers + [[]] * draft.empty_turns_after,
                mentions=mention_table([]),
            )
            for draft, own, (start, stop) in zip(self.drafts, words, bounds, strict=True)
        ]
