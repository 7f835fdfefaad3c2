"""What the words of a mention, or a speaker's label, say of who is meant."""

import re
from enum import IntEnum
from typing import NamedTuple

from corefbench.language.pronouns import PRONOUNS
from corefbench.schema import Span, Utterance


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


POSSESSIVES = _words("my your his her its our their")
DETERMINERS = POSSESSIVES | _words("a an the this that these those some one")
_OPENING = re.compile(
    rf"(a (?:few|lot of|couple of)|another|{'|'.join(sorted(DETERMINERS - {'one'}))}) (?!of )", re.I
)
_NO_ONE = _words("no any every each which what someone anyone everyone somebody anybody nobody")
_LITERAL = re.compile(r"[`\"\u201c]|\w\(")
"""Code, a title in quotation marks, or a name such as 401(k). It is not cut."""
_PRO_FORMS = _words(
    "this that these those here there then one ones who whom whose which what both all each "
    "of guys two other 's 'em em im the first second last latter former"
)
_PARTICLES = _words("of the and de del della da di du van von der den la le al el bin")
_RELATIVES = _words("who whom whose which that where when")
_PREPOSITIONS = _words("about at between by for from in near of on to with without like")
_DANGLING = _PREPOSITIONS | DETERMINERS | _words(", as such including")
_LONGEST = 30
_SHORT = 6
"""In words. A longer phrase is cut before a preposition."""
_ROLE = re.compile(
    r"(?:user|assistant|human|gpt|ai|bot|model|system|agent|customer|caller|speaker|spk|"
    r"participant|unknown|)[\W\d_]*|speaker[ _-].|.",
    re.IGNORECASE,
)


class Rank(IntEnum):
    """Kinds of description, the best last."""

    NOUN_PHRASE = 1
    ROLE = 2
    PROPER_NAME = 3
    SPEAKER = 4


class Description(NamedTuple):
    rank: Rank
    text: str
    speakers: tuple[str, ...] = ()
    """Who said it, which tells what its "my" or "your" means."""
    begins_sentence: bool = False
    owner: str | None = None
    """The entity of the possessive that it starts with."""

    @property
    def words(self) -> set[str]:
        """In lower case, without determiners and a plural's ending."""
        words = re.findall(r"\w+", self.text.lower())
        return {word.removesuffix("s") for word in words if word not in DETERMINERS}


def of_speaker(label: str) -> Description:
    """`user` and `Speaker 2` give way to a name that is said."""
    return Description(Rank.ROLE if _ROLE.fullmatch(label) else Rank.SPEAKER, label)


def describe(turn: Utterance, span: Span) -> Description | None:
    """Return what a mention could be called by, in few words. A pronoun gives nothing."""
    start, stop = span[0], min(span[1], span[0] + _LONGEST)
    tokens = [token.replace("\u2019", "'") for token in turn.tokens[start:stop]]
    tokens = tokens[: _short_length(tokens, is_literal=_is_literal(turn, start, stop))]
    # "A cheap place called Royal Spice" goes by its name.
    named = (at + 1 for at, token in enumerate(tokens) if token in ("called", "named"))
    skipped = next((at for at in named if _is_proper(tokens[at : at + 1])), 0)
    start, tokens = start + skipped, tokens[skipped:]
    words = [token for token in tokens if re.search(r"\w", token)]
    if words != ["US"] and all(w.lower() in PRONOUNS or w.lower() in _PRO_FORMS for w in words):
        return None
    if start + len(tokens) == span[0] + _LONGEST or words[0].lower() in _NO_ONE:
        return None
    text = turn.text[slice(*turn.char_span(start, start + len(tokens)))]
    text = text.replace('"', "") if text.count('"') % 2 else text
    rank = Rank.PROPER_NAME if _is_proper(words) else Rank.NOUN_PHRASE
    begins_sentence = start in turn.sentence_starts
    return Description(rank, " ".join(text.split()), tuple(turn.speakers), begins_sentence)


def _is_proper(words: list[str]) -> bool:
    content = [word for word in words if word.lower() not in _PARTICLES and word != "'s"]
    return bool(content) and all(word[0].isupper() for word in content)


def _is_literal(turn: Utterance, start: int, stop: int) -> bool:
    return bool(_LITERAL.search(turn.text[slice(*turn.char_span(start, stop))]))


def _short_length(tokens: list[str], *, is_literal: bool) -> int:
    """Leave out an apposition, a clause, a phrase that holds a pronoun, and a closing 's."""
    cuts = (at for at in range(1, len(tokens)) if not is_literal and _ends_name(tokens, at))
    stop = next(cuts, len(tokens))
    is_title = sum(token.istitle() for token in tokens[:stop]) > stop / 2
    if stop > _SHORT and not (is_literal or is_title):
        stop = next((at for at in range(2, stop) if tokens[at] in _PREPOSITIONS - {"of"}), stop)
    while stop and stop < len(tokens) and tokens[stop - 1] in _DANGLING:
        stop -= 1
    if stop and tokens[stop - 1] in ("and", "or"):  # Half of "Ann and I" is someone else.
        return 0
    return stop - (stop > 1 and tokens[stop - 1].lower() in ("'s", "'"))


def _ends_name(tokens: list[str], at: int) -> bool:
    token, following = tokens[at], "".join(tokens[at + 1 : at + 2])
    if token == ",":  # But not in a list, or between adjectives.
        begins_phrase = not following.islower() or following in DETERMINERS | _RELATIVES
        return begins_phrase and {"and", "or"}.isdisjoint(tokens[at:])
    if token in PRONOUNS or (token == "I" and (following.islower() or tokens[at - 1] == "and")):
        return tokens[at - 1] != "and" or token not in ("his", "her", "its", "their")
    is_dash = token in ("\u2013", "\u2014", "--") and not following.isdigit()
    return is_dash or token in _RELATIVES or token in ("(", ";")


def as_definite(name: Description) -> tuple[str, str]:
    """Split a name into the article or possessive that it now takes, if any, and the rest.

    >>> as_definite(Description(Rank.NOUN_PHRASE, "a lot of kids"))
    ('the', 'kids')
    """
    found = _OPENING.match(name.text)
    # In "I read A Clockwork Orange", the capital shows that the word belongs to the title.
    if not found or not (found[1].islower() or name.begins_sentence or found[1] == "The"):
        return "", name.text
    word = found[1].lower()
    return word if word in POSSESSIVES else "the", name.text[found.end() :]


class Name(NamedTuple):
    """An entity's description, and how sure the links are that lead from it to the last mention."""

    description: Description
    confidence: float = 1.0

    def after(self, new: Description | None, confidence: float, enough: float) -> "Name":
        """Return the name after one more mention, which is linked with that `confidence`."""
        old = self.description
        if new is None:
            return Name(old, min(self.confidence, confidence))
        if new.words >= old.words or new.words <= old.words:
            is_fuller = new.words > old.words and new.rank >= old.rank and confidence >= enough
            # A capital that only began a sentence made no proper name.
            is_plainer = new.text.islower() and new.text == old.text.lower()
            is_better = new.rank > old.rank and new.words != old.words
            return Name(new if is_fuller or is_plainer or is_better else old)
        if new.rank != old.rank:
            return Name(new, confidence) if new.rank > old.rank else self
        # If the two are not one after all, a later pronoun may mean either.
        return Name(old, min(self.confidence, confidence))
