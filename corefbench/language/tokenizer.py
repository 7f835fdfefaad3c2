"""Turns raw text, as typed in a chat or passed by an application, into an utterance."""

import re
from collections.abc import Sequence

from corefbench.errors import excerpt
from corefbench.schema import Utterance

_APOSTROPHE = "['\u2019]"
_CLITIC = rf"(?:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|m|d|ll|re|ve))\b"
_LETTER = r"[\w\u0300-\u036f]"  # Combining accents are not \w, but belong to their word.
# Repeats are bounded and possessive, so that no text takes more than linear time.
_LABEL = r"\w[\w-]{0,62}+"
_HOST = rf"(?:{_LABEL}\.){{1,8}}"
_PATH = r"""(?:[.,;:!?'*]{0,9}+(?:[^\s<>"()\[\]{}|`.,;:!?'*\u2014-\u2026]|\([\w%,.-]*+\)))*+"""
_ADDRESS = rf"""
      \w[\w.+%'-]{{0,63}}+@{_HOST}[a-z]{{2,24}}\b
    | (?:[a-z]{{2,12}}://|www\.(?=\w)){_PATH}
    | (?:{_HOST}[a-z]{{2,24}}|localhost|\d{{1,3}}(?:\.\d{{1,3}}){{3}})(?::\d{{1,5}})?(?=/){_PATH}
    # Without a path only these endings count, since `saw him.It was` lacks just a space.
    | {_HOST}(?-i:com|org|net|edu|gov|io|ai|dev|co|uk)\b(?:\?\w++={_PATH})?
"""
_TOKEN = re.compile(
    rf"""
      (?=\w[\w+%'-]{{0,63}}+(?:[.@:][\w/]|/))(?:{_ADDRESS})
    | \b(?:mrs?|ms|dr|prof|st)\.
    | \d+(?:[.,:]\d+)+
    | (?<={_LETTER}){_CLITIC}
    | {_LETTER}(?:(?!{_CLITIC})(?:{_LETTER}|{_APOSTROPHE}(?=\w)))*
    | \.{{2,}} | -{{2,}} | [!?]+
    | \S
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE_END = re.compile(r"\.|[!?]+")


def make_utterance(text: str, speakers: Sequence[str], *, turn: int, domain: str = "") -> Utterance:
    """Split `text` as the corpora do: punctuation and English clitics are tokens of their own.

    A URL or an e-mail address is one token.
    """
    offsets = [match.span() for match in _TOKEN.finditer(text)]
    tokens = [text[start:end] for start, end in offsets]
    sentence_starts = [
        index
        for index in range(len(tokens))
        if index == 0 or _SENTENCE_END.fullmatch(tokens[index - 1])
    ]
    return Utterance(
        turn=turn,
        domain=domain,
        speakers=list(speakers),
        text=text,
        tokens=tokens,
        token_offsets=offsets,
        sentence_starts=sentence_starts,
    )


def align_tokens(text: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Find each token in `text`, in order. Raises ValueError for one that is not there."""
    offsets = []
    end = 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            raise ValueError(f"the token {excerpt(token)} is not in the text")
        end = start + len(token)
        offsets.append((start, end))
    return offsets
