"""What the words of a mention, or a speaker's label, say of who is meant."""

import re
from collections.abc import Sequence
from enum import IntEnum

from corefbench.language.pronouns import PRONOUNS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words("a an the this that these those my your his her its our their some one")
_PRO_FORMS = _words(
    "this that these those here there then one ones who whom whose which what both all each "
    "of guys two other 's 'em em im"
)
_PARTICLES = _words("of the and de del della da di du van von der den la le al el bin")
_ROLE = re.compile(
    r"(?:user|assistant|human|gpt|ai|bot|model|system|agent|customer|caller|speaker|spk|"
    r"participant|unknown|)[\W\d_]*|speaker[ _-].|.",
    re.IGNORECASE,
)
_POSSESSIVE = re.compile(r"\s*['\u2019]s$", re.IGNORECASE)


class Rank(IntEnum):
    """Kinds of description, the best last."""

    NOUN_PHRASE = 1
    ROLE = 2
    PROPER_NAME = 3
    SPEAKER = 4


def rank_of_speaker(label: str) -> Rank:
    """`user` and `Speaker 2` give way to a name that is said."""
    return Rank.ROLE if _ROLE.fullmatch(label) else Rank.SPEAKER


def describe(text: str, tokens: Sequence[str]) -> tuple[Rank, str] | None:
    """Return what a mention could be called by. A pronoun gives nothing.

    >>> describe("Mia's", ["Mia", "'s"]), describe("you two", ["you", "two"])
    ((<Rank.PROPER_NAME: 3>, 'Mia'), None)
    """
    words = [t for t in (token.replace("\u2019", "'") for token in tokens) if re.search(r"\w", t)]
    if text != "US" and all(w.lower() in PRONOUNS or w.lower() in _PRO_FORMS for w in words):
        return None
    content = [word for word in words if word.lower() not in _PARTICLES and word != "'s"]
    is_proper = bool(content) and all(word[0].isupper() for word in content)
    rank = Rank.PROPER_NAME if is_proper else Rank.NOUN_PHRASE
    return rank, " ".join(_POSSESSIVE.sub("", text).split())
