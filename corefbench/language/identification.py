"""Whether a conversation is in English."""

import re

import pycld2

_CODE_OR_ADDRESS = re.compile(r"`[^`]*+`|\S*[/@_=]\S*")
_WORD = re.compile(r"[^\W\d_]+")
_COMMON_WORDS = """
    the and of to is are were be been it its this that these those you your they them their she
    his him my we our what which who how why when where with from for about have has had does
    did can could would should not yes yeah oh ok okay please thanks there here on at or by up ll
    um uh mm hmm install s t get go ask call tell play show saw
"""
_COMMON = frozenset(_COMMON_WORDS.split())
_COMMON_SHARE = 0.2
_FEWEST_WORDS = 4
_FEWEST_LETTERS = 4
"""Of a script without spaces or capitals."""
_RECENT_CHARACTERS = 400
_LONGEST = 2000


class LanguageCheck:
    """Judges each turn by itself, and one that is too short for that with the turns before it."""

    def __init__(self) -> None:
        self._recent = ""

    def is_english(self, text: str) -> bool:
        """In doubt it is.

        >>> [LanguageCheck().is_english(text) for text in ["Ya he hablado con ella.", "Bo Nuñez?"]]
        [False, True]
        """
        words = _WORD.findall(_CODE_OR_ADDRESS.sub(" ", text[:_LONGEST]))
        # A capital within the turn is likely a name's or a title's, which may be in any language.
        words = [w for at, w in enumerate(words) if not (at and w.istitle() and len(w) > 1)]
        self._recent = " ".join([self._recent, *words])[-_RECENT_CHARACTERS:]
        stands_alone = _is_enough(words) or _common(words)
        return not _is_foreign(words if stands_alone else self._recent.split())


def _common(words: list[str]) -> int:
    return sum(word == "I" or word.lower() in _COMMON for word in words)


def _is_enough(words: list[str]) -> bool:
    return sum(map(str.islower, words)) >= _FEWEST_WORDS or _is_caseless(words)


def _is_caseless(words: list[str]) -> bool:
    letters = sum(len(word) for word in words if word.lower() == word.upper())
    return letters >= _FEWEST_LETTERS and 2 * letters > sum(map(len, words))


def _is_foreign(words: list[str]) -> bool:
    # CLD2 alone takes one short English turn in a hundred for something else.
    is_telling = sum(map(str.islower, words)) >= 2 or _is_caseless(words)
    if _common(words) >= _COMMON_SHARE * len(words) or not is_telling:
        return False
    is_reliable, _, ((_, language, *_), *_) = pycld2.detect(" ".join(words), bestEffort=True)
    return is_reliable and language not in ("en", "sco", "un")
