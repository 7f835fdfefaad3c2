import random

from msgspec.structs import replace

from corefbench.baselines.stream.augmentation import Augmenter, without_punctuation, word_lists
from corefbench.baselines.stream.settings import CPU
from tests.stream import toys
from tests.training import tiny

EVIDENCE = tiny.dialogue(["Quilla: " + "Quilla=Quilla Qui=Quilla she=Quilla " * 5])
SCENE = tiny.dialogue(["Bo: Qui=Quilla , is it Quilla ?", "Quilla: I=Quilla saw Kim=k ."])


def varied(seed, **changes):
    augmenter = Augmenter([EVIDENCE, SCENE], toys.override(CPU, changes))
    return augmenter.vary(SCENE, random.Random(seed)).turns


def test_by_default_nothing_changes():
    assert varied(0) == SCENE.turns


def test_a_regular_speaker_gets_another_name_of_their_gender_everywhere():
    names = set()
    for seed in range(5):
        first, second = varied(seed, renaming=1)
        (name,) = second.speakers
        assert name in word_lists()["female"]
        assert name.startswith(first.tokens[0])
        assert first.tokens[4] == name
        assert first.mentions[0].entities == second.mentions[0].entities == [name]
        assert second.tokens == SCENE.turns[1].tokens
        names.add(name)
    assert len(names) > 1


def test_a_namesake_in_another_corpus_does_not_stop_the_renaming():
    novel = replace(tiny.dialogue(["A: " + "Quilla=1 " * 5]), corpus="novel")
    augmenter = Augmenter([EVIDENCE, SCENE, novel], toys.override(CPU, {"renaming": 1}))
    assert "Quilla" not in augmenter.vary(SCENE, random.Random(0)).turns[0].tokens
    assert augmenter.vary(novel, random.Random(0)) == novel


def test_casual_speakers_drop_capitals_and_often_punctuation():
    texts = {" ".join(varied(seed, casual_typing=1)[1].tokens) for seed in range(30)}
    assert texts == {"I saw Kim .", "i saw kim .", "i saw kim"}


def test_mentions_keep_their_words_when_punctuation_goes():
    (turn,) = tiny.dialogue(["A: ... hey , Kim_,_the_vet=k !=x you=k ?"]).turns
    bare = without_punctuation(turn)
    assert [bare.tokens[m.start : m.end] for m in bare.mentions] == [["Kim", "the", "vet"], ["you"]]
