import random
import string
import unicodedata

import pytest

from corefbench.loaders.overlap import shared_dialogues, without_shared
from tests.builders import dialogue


def said(name, *lines):
    return dialogue(name, *(("A", line, []) for line in lines))


def prose(seed, words=80):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=4)) for _ in range(words))


def pairs(data, held_out):
    return [(a.dialogue_id, b.dialogue_id) for a, b in shared_dialogues(data, held_out)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Zoë does n't ( ever ) call .", "No ."],
        ["zoë doesn\u2019t (ever) call no"],
        ["Zoë", "does n't -LRB- ever -RRB- call .", "No ."],
        [unicodedata.normalize("NFD", "Zoë doesn't (ever) call."), "No."],
    ],
)
def test_ids_tokens_case_and_turns_do_not_matter(lines):
    test = said("test", "Zoë doesn't (ever) call.", "No.")
    other = said("test", "Zoë does call.")
    assert without_shared([said("copy", *lines), other], [test]) == [other]


def test_a_part_a_whole_and_an_edited_copy_are_found():
    text = prose(0)
    edited = " ".join(word if at % 9 else "um" for at, word in enumerate(text.split()))
    data = [
        said("episode", prose(1, 900), text, prose(2, 900)),
        said("excerpt", text[100:300]),
        said("edited", edited),
        said("quotation", prose(3), text[:60]),
    ]
    found = pairs(data, [said("test", text), said("other", prose(4))])
    assert found == [("episode", "test"), ("excerpt", "test"), ("edited", "test")]


def test_a_greeting_that_all_dialogues_have_is_no_match():
    chats = [said(str(number), prose("greeting", 40), prose(number, 20)) for number in range(40)]
    assert pairs(chats[:21], chats[20:]) == [("20", "20")]


def test_dialogues_without_words_match_nothing():
    assert pairs([said("a", "...")], [said("b", "?")]) == []
