r"""The bracket markup of one turn: `[I|Ann] saw [[your|Bo] bike|bike]`.

`+` joins the entities of a plural. A backslash makes the next sign plain text, and `\n`, `\r`, `\t`
and `\u00a0` are what they are in JSON. Each `^` before the `]` leaves one inner bracket open, for
mentions that cross.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from corefbench.language.pronouns import PRONOUNS

_ESCAPE = re.compile(r"\\(?:u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[nrt]|[^\w\n])")
_LETTERS = {"\n": "n", "\r": "r", "\t": "t"}
_CHARACTERS = {letter: character for character, letter in _LETTERS.items()}
_UNSEEN = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]|\A\s|\s\Z"
"""What an editor would drop or take for the end of a line."""
_LABEL = r"(?:\\.|[^\\\[\]|^\n])*+"
_MARK = re.compile(rf"\\[^\w\n]|\|(?P<label>{_LABEL})(?P<skips>\^*)\]|[\[\]|]")
_ENTITY_OR_PLUS = re.compile(r"(?:\\.|[^\\+])+|\+")
_SIGN_OF_MARKUP = re.compile(r"\[[^\[\]|]*+\||\|[^\[\]|\s]++\]")
_INNER_MENTION = re.compile(r"\[([^\[\]|\n]++)\|([^\[\]|/\n]++)(?![|/])")
_NOUN_PHRASE = re.compile(r"(?i:the|an?|my|your|his|her|our|their) \w.*")


class CharacterMention(NamedTuple):
    """The characters `[start, end)` of a turn's text."""

    start: int
    end: int
    entities: Sequence[str]


class MarkupError(ValueError):
    def __init__(self, fault: str, position: int) -> None:
        super().__init__(fault)
        self.position = position


def has_markup(text: str) -> bool:
    """Whether there is a mention, or half of one. `[laughs]` is neither."""
    return bool(_SIGN_OF_MARKUP.search(text))


def is_labelled(dialogue: str) -> bool:
    """Whether some brackets can only be a mention, and no choice as in a command's help.

    >>> is_labelled("Bo: Call [her|Mia]."), is_labelled("Bo: Type [yes|no], [he|she] or [a|b].")
    (True, False)
    """
    first_words: dict[str, str] = {}
    for words, label in _INNER_MENTION.findall(dialogue):
        could_refer = words.lower() in PRONOUNS or not words.islower()
        if label.lower() not in PRONOUNS and (
            (words.lower() in PRONOUNS and len(label) > 1)
            or (words.istitle() and len(words) > 1 and label.isdigit())
            or (_NOUN_PHRASE.fullmatch(words) and not _NOUN_PHRASE.fullmatch(label))
            or re.fullmatch(r"e\d+", label)  # As `resolve` calls an entity without a name.
            or {*label.split()} <= {*words.split()}
            or (first_words.setdefault(label, words) != words and could_refer)
            or (f"\n{label}:" in f"\n{dialogue}" and could_refer)
        ):
            return True
    return False


def escape(text: str, signs: str = "[]|") -> str:
    def escaped(match: re.Match[str]) -> str:
        if match["sign"]:
            return "\\" + match[0]
        return "\\" + _LETTERS.get(match[0], f"u{ord(match[0]):04x}")

    return re.sub(rf"{_UNSEEN}|(?P<sign>[\\{re.escape(signs)}])", escaped, text)


def unescape(text: str) -> str:
    """A backslash that begins no escape is text."""

    def character(match: re.Match[str]) -> str:
        code = match[0][1:]
        return chr(int(code[1:], 16)) if code[1:] else _CHARACTERS.get(code, code)

    return _ESCAPE.sub(character, text)


def parse(marked: str) -> tuple[str, dict[int, CharacterMention]]:
    """Return the plain text, and each mention under the position of its `[` in `marked`."""
    pieces: list[str] = []
    opened: list[tuple[int, int]] = []
    mentions = {}
    length = done = 0
    for mark in _MARK.finditer(marked):
        if mark[0][0] == "\\" or (mark[0] == "|" and not opened):
            continue
        pieces.append(unescape(marked[done : mark.start()]))
        length, done = length + len(pieces[-1]), mark.end()
        if mark[0] == "[":
            opened.append((mark.start(), length))
        elif mark[0] == "|":
            raise MarkupError("an entity and `]` must follow this `|`", mark.start())
        elif len(opened) <= len(mark["skips"] or ""):
            raise MarkupError("this `]` closes no `[`", mark.end() - 1)
        elif mark[0] == "]":
            raise MarkupError("`|entity` is missing before this `]`", mark.start())
        else:
            position, start = opened.pop(-1 - len(mark["skips"]))
            mentions[position] = CharacterMention(start, length, _entities(mark))
    if opened:
        raise MarkupError("this `[` is never closed", opened[-1][0])
    return "".join([*pieces, unescape(marked[done:])]), mentions


def _entities(mark: re.Match[str]) -> list[str]:
    parts = [part.strip() for part in _ENTITY_OR_PLUS.findall(mark["label"])]
    names = parts[::2]
    if len(parts) % 2 == 0 or "+" in names or "" in names:
        raise MarkupError("an entity's name is missing here", mark.start())
    return [*dict.fromkeys(map(unescape, names))]


def mark_up(text: str, mentions: Iterable[CharacterMention]) -> str:
    """Undo `parse`.

    >>> mark_up("your bike", [CharacterMention(0, 9, ["bike"]), CharacterMention(0, 4, ["Bo"])])
    '[[your|Bo] bike|bike]'
    """

    def closing(mention: CharacterMention, skips: int) -> str:
        label = "+".join(escape(name, "[]|+^") for name in mention.entities)
        return f"|{label}{'^' * skips}]"

    pieces = bracketed(text, mentions, closing, partial(_escaped_part, text))
    return "".join(piece for piece, _ in pieces)


def bracketed(
    text: str,
    mentions: Iterable[CharacterMention],
    closing: Callable[[CharacterMention, int], str],
    spell: Callable[[int, int], str] | None = None,
) -> Iterator[tuple[str, CharacterMention | None]]:
    """Yield the pieces of `text` and its brackets, each with the innermost mention that it is in.

    `closing` ends a mention that leaves so many inner ones open. `spell` writes `text[start:end]`.
    """
    spell = spell or (lambda start, end: text[start:end])
    opened: list[CharacterMention] = []  # The innermost is first.
    done = 0
    for mention in [*sorted(mentions, key=lambda m: (m.start, -m.end)), None]:
        stop = mention.start if mention else len(text)
        while (first := min(opened, key=lambda m: m.end, default=None)) and first.end <= stop:
            yield spell(done, first.end), opened[0]
            yield closing(first, opened.index(first)), first
            opened.remove(first)
            done = first.end
        yield spell(done, stop), opened[0] if opened else None
        if mention:
            yield "[", mention
            opened.insert(0, mention)
            done = stop


def _escaped_part(text: str, start: int, end: int) -> str:
    """White space needs an escape only at the ends of the whole text."""
    before, after = "." * (start > 0), "." * (end < len(text))
    return escape(before + text[start:end] + after).removeprefix(before).removesuffix(after)
