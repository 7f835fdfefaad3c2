"""English personal pronouns and their grammatical features."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Pronoun(NamedTuple):
    person: Literal[1, 2, 3]
    number: Literal["singular", "plural", "either"]
    gender: Literal["male", "female", "neuter"] | None = None


_FORMS = {
    Pronoun(1, "singular"): "i me my mine myself",
    Pronoun(1, "plural"): "we us our ours ourselves",
    Pronoun(2, "either"): "you your yours ya u ur",
    Pronoun(2, "singular"): "yourself",
    Pronoun(2, "plural"): "yourselves y'all",
    Pronoun(3, "singular", "male"): "he him his himself",
    Pronoun(3, "singular", "female"): "she her hers herself",
    Pronoun(3, "singular", "neuter"): "it its itself",
    Pronoun(3, "plural"): "they them their theirs themselves",
}
PRONOUNS = {form: pronoun for pronoun, forms in _FORMS.items() for form in forms.split()}


def pronoun_of(tokens: Sequence[str]) -> Pronoun | None:
    """Return the features of a mention that is one personal pronoun, in any letter case."""
    return PRONOUNS.get(tokens[0].lower()) if len(tokens) == 1 else None
