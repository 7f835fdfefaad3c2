"""The English words that the rules know. None is the name of anyone in a corpus."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MALE_WORDS = _words(
    "mr mr. sir uncle man guy boy dad daddy father brother son husband boyfriend grandpa "
    "grandfather nephew gentleman"
)
FEMALE_WORDS = _words(
    "mrs mrs. ms ms. miss aunt woman lady girl mom mommy mum mother sister daughter wife "
    "girlfriend grandma grandmother niece"
)
PERSON_NOUNS = MALE_WORDS | FEMALE_WORDS | _words("friend boss neighbor kid baby person roommate")
TITLES = _words("mr mr. mrs mrs. ms ms. miss dr dr. prof prof. aunt uncle")
TERMS_OF_ADDRESS = _words("honey sweetie sweetheart darling dear buddy pal dude sir ma'am man")
GREETINGS = _words("hey hi hello oh okay ok well look listen so bye thanks yeah no please")
GROUP_WORDS = _words("guys two both all people")
"""After "you", these make it plural."""
VERBS = _words("is was has had does did will says said told wants went got left lost sent")
DEFINITE = _words("the this that my your his her our their 's")
NOT_NAMES = GREETINGS | _words(
    "a an the and but or if what why how who where when which that this there yes not do is are "
    "everyone everybody everything someone somebody something nobody nothing "
    "god gosh lord wow ooh ah uh um umm whoa all just now tv "
    "monday tuesday wednesday thursday friday saturday sunday christmas thanksgiving"
)


def gender_of(word: str) -> str | None:
    return "male" if word in MALE_WORDS else "female" if word in FEMALE_WORDS else None
