from typing import Literal

import pytest

from corefbench.systems.options import converted


@pytest.mark.parametrize(("words", "meaning"), [("true Yes ON 1", True), ("False no off 0", False)])
def test_a_switch_takes_the_words_that_people_type(words, meaning):
    for word in words.split():
        assert converted("x", word, bool) is converted("x", word, bool | None) is meaning
        assert converted("x", word, Literal["auto", "true", "false"]) == str(meaning).lower()


def test_other_options_keep_those_words():
    assert (converted("x", "1", int), converted("x", "no", str)) == (1, "no")
