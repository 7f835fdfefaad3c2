"""Tells the words of running prose from code, paths, quotations and titles."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from corefbench.schema import Utterance

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_QUOTATION = re.compile(
    r'(?<!\d)"[^"]*+"?|[\u201c\u201e][^\u201c\u201d]*+[\u201c\u201d]?|\u00ab[^\u00ab\u00bb]*+\u00bb'
    r"|(?<![\w.,!?])['\u2018](?=\w)(?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w))++['\u2019]"
)
_MAY_BE_MARKDOWN = re.compile(r"[`<>\[]|~~~|    |\t")
_MARK = "\ue000"
_OPENING = re.compile(r"(?:\A|[\s,;\u2014])[(*_]*\Z")
_UNSPACED_SENTENCE = re.compile(r"\w[.!?]+\Z")
_UNMARKED_CODE = re.compile(
    r"```(?:[^`]|`(?!``))*+(?:```)?|<code>[^<]*+|^(?:    |\t)\s*+(?:return|print|yield)\b.*"
    r"|^.*(?:\w\((?![se]+\))|[{}]|[!=]=|\bfor \w+ in \S+:|; *$).*",
    re.MULTILINE,
)
"""What people paste without proper Markdown. A line that looks like code is left whole."""
_CLOSING = re.compile(
    r"(?:['\u2019][a-z]{1,2})?[)*_]*(?:[,;!?\u2014\u2026]|[.:]+[)*_]*(?:\s|\Z)|\Z|\s(?!\s*[-+]?=))"
)
_PERSONAL = "(?:he|him|his|she|hers?|they|them|theirs?)"
_ALTERNATIVES = re.compile(
    rf"\b{_PERSONAL}(?:(?: or | ?/ ?){_PERSONAL}\b)+|\b{_PERSONAL}(?:, {_PERSONAL}\b){{2,}}", re.I
)
_MID_SENTENCE = re.compile(r"[\w,][ *_]+\Z")
_CAPITALISED = re.compile(r" (?!I\b)[A-Z][a-z]")
_AFTER_CAPITAL = re.compile(r"\w [A-Z][a-z]+ \Z")
_REACH = 16


def unquoted(text: str) -> str:
    """Blank out the quotations, and keep every offset."""
    return _QUOTATION.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def in_prose(turn: Utterance, tokens: Sequence[int]) -> list[int]:
    """Keep those of the pronouns that are plainly words of a sentence. They are in order."""
    if not tokens:
        return []
    text = _ALTERNATIVES.sub(_blank, unquoted(_UNMARKED_CODE.sub(_blank, turn.text)))
    kept = [at for at in tokens if _is_plain_word(text, *turn.token_offsets[at])]
    return [*_outside_code(turn, kept)] if kept and _MAY_BE_MARKDOWN.search(turn.text) else kept


def _is_plain_word(text: str, start: int, end: int) -> bool:
    word, before = text[start:end], text[max(start - _REACH, 0) : start]
    is_title = word.istitle() and (_MID_SENTENCE.search(before) or _CAPITALISED.match(text, end))
    is_title = is_title or (_AFTER_CAPITAL.search(before) and _CAPITALISED.match(text, end))
    opens = _OPENING.search(before) or (word.istitle() and _UNSPACED_SENTENCE.search(before))
    stands_alone = opens and _CLOSING.match(text, end)
    return bool(stands_alone and (word.islower() or word.istitle()) and not is_title)


def _outside_code(turn: Utterance, tokens: Sequence[int]) -> Iterator[int]:
    """The parser gives no offsets within a line, so each word is tagged, and looked for after."""
    text, pieces, done = turn.text.replace(_MARK, "?"), [], 0
    for at in tokens:
        pieces += [text[done : turn.token_offsets[at][0] + 1], f"{_MARK}{at}{_MARK}"]
        done = turn.token_offsets[at][0] + 1
    found, quotes = set(), 0
    for block in _parser().parse("".join([*pieces, text[done:]])):
        quotes += (block.type == "blockquote_open") - (block.type == "blockquote_close")
        links = 0
        for part in block.children or ():
            links += (part.type == "link_open") - (part.type == "link_close")
            if part.type == "text" and not (links or quotes):
                found.update(re.findall(rf"{_MARK}(\d+){_MARK}", part.content))
    return (at for at in tokens if str(at) in found)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt()
