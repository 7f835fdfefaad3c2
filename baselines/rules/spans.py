"""Finds the spans that may refer to a person."""

from collections.abc import Callable, Iterator

from corefbench.baselines.rules import lexicon
from corefbench.baselines.spans import is_set_off
from corefbench.language.pronouns import PRONOUNS
from corefbench.schema import Utterance


def find_spans(turn: Utterance, is_known_name: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    """Yield singular pronouns, names and terms of address. Other nouns lower the score."""
    words = [token.lower() for token in turn.tokens]
    sentence_starts = set(turn.sentence_starts)
    start = 0
    while start < len(words):
        end = start + 1
        if words[start] in PRONOUNS:
            if _is_one_person(words, start):
                yield start, end
        elif _is_name(turn, start) and (
            is_known_name(words[start]) or _looks_new(turn, start, start in sentence_starts)
        ):
            while end < len(words) and _is_name(turn, end):
                end += 1
            yield start, end
        elif words[start] in lexicon.TERMS_OF_ADDRESS and is_vocative(turn, start, end):
            yield start, end
        start = end


def is_vocative(turn: Utterance, start: int, end: int) -> bool:
    return is_set_off(turn.tokens, start, end, lexicon.GREETINGS)


def _is_one_person(words: list[str], index: int) -> bool:
    pronoun = PRONOUNS[words[index]]
    following = words[index + 1 : index + 3]
    if pronoun.number == "plural" or pronoun.gender == "neuter":
        return False
    if pronoun.person == 2 and lexicon.GROUP_WORDS.intersection(following[:1]):
        return False
    return not (words[index] == "my" and following[:1] in (["god"], ["gosh"], ["goodness"]))


def _is_name(turn: Utterance, index: int) -> bool:
    token = turn.tokens[index]
    word = token.lower()
    return token.istitle() and not (
        word in PRONOUNS
        or word in lexicon.NOT_NAMES
        or word in lexicon.TITLES
        or word in lexicon.TERMS_OF_ADDRESS
    )


def _looks_new(turn: Utterance, index: int, starts_sentence: bool) -> bool:
    """Any word has a capital at the start of a sentence, so there a name needs a verb after it."""
    before = turn.tokens[index - 1].lower() if index else ""
    if starts_sentence or before in ('"', "...", "-", "--", ":"):
        following = "".join(turn.tokens[index + 1 : index + 2])
        return following in lexicon.VERBS or (following.islower() and following.endswith("ed"))
    return before not in ("the", "a", "in", "at")
