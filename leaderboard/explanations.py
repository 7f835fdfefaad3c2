"""What the page and the Markdown tell a newcomer."""

import re

HOW_TO_READ = (
    "Every ranked score was computed again from its prediction file. Only scores in one table can "
    "be compared. A range of ranks is a tie: the paired bootstrap cannot separate those systems "
    "at 5%, after Holm's correction. That a system was online, its training data and its latency "
    "are its authors' word."
)
TERMS = {
    "Online": "The system sees one turn at a time, says at once what each mention refers to, and "
    "may not take it back. An offline system reads the whole dialogue first, and is ranked apart.",
    "CoNLL F1": "The mean F1 of three metrics: MUC, B-cubed and CEAF-e. 100 is perfect. A ± gives "
    "the standard deviation over several trainings with other seeds, whose mean is shown.",
    "Lumped": "Friends labels some mentions #GENERAL# or #OTHER#, which name no character. In "
    "friends each is an entity of its own, as the corpus's authors intend. In friends-lumped each "
    "label is one entity for the whole scene. The same predictions are scored on both.",
    "Speaker names": "Yes if the system reads who is speaking by name, which tells it whom "
    '"Ross!" addresses. No if it only tells speakers apart, as Xu and Choi\'s models do.',
    "Plurals": 'Mentions such as "we", which refer to several entities. They are left out, except '
    "in a table whose title names a rule for them.",
}
OVERALL = (
    "CoNLL F1 of the online systems that have a test result on each of these corpora. The mean "
    "weighs the corpora alike. A system may use another model for each: see its training data."
)
_PARTIAL_FILE = re.compile(r"(?<=--train )\S*friends-partial-train\.json")


def public_command(command: str) -> str | None:
    """The same recipe on the official Friends split, if `command` needs the partial set."""
    public, count = _PARTIAL_FILE.subn("friends", command)
    return public if count else None
