from math import log

import pytest

from corefbench.baselines.pair import features, plus_features
from corefbench.baselines.pair.features import candidates
from corefbench.baselines.pair.inputs import _floats
from tests.builders import marked, utterances

TALK = marked(
    "user: I=u/Pp want the=1/d third=2/o song=s/Ec by Ann_Lee=a/P on my=u/Pp list=l/Ec",
    "system: I=y/Pp found these=3/m Songs=s/Ec by Lee=a/P , shall she=a/Pp sing for you=u/Pp ?",
    "user: that=s/m is Blue=s/E , Bleu=s/E",
    "system:",
    "user: we=w/Pp saw him=b/Pp over there=t/Ll with a song=z/Ec",
)
MENTIONS = [mention for turn in utterances(TALK) for mention in candidates(turn)]
NAMES = (
    "I the third song Ann_Lee my list I2 these Songs Lee she you that Blue Bleu we him there song2"
)
AT = {name: index for index, name in enumerate(NAMES.split())}


def mention(name):
    return MENTIONS[AT[name]]


def pair(module, names):
    return module.pair_features(MENTIONS, *(AT[name] for name in names.split()))


def test_the_embedded_words():
    assert features.word_features(mention("Ann_Lee")) == {
        "start": ("Ann",),
        "end": ("Lee",),
        "window": ("want", "the", "third", "song", "by", "on", "my", "list"),
    }
    assert features.word_features(mention("I"))["window"] == ("want", "the", "third", "song", "by")


@pytest.mark.parametrize(
    ("name", "animacy", "plurality", "pronominality", "person"),
    [
        ("I", True, False, True, 1),
        ("we", True, True, True, 1),
        ("you", True, False, True, 2),
        ("Ann_Lee", True, False, False, 3),
        ("these", False, True, True, 3),
        ("Songs", False, False, False, 3),
        ("there", False, False, True, 3),
        ("the", False, False, False, 3),
    ],
)
def test_the_mention_features_of_the_paper(name, animacy, plurality, pronominality, person):
    assert tuple(features.mention_features(mention(name)).values()) == (
        animacy,
        plurality,
        pronominality,
        person,
    )


@pytest.mark.parametrize(
    ("name", "holds", "fails"),
    [
        ("type_compatibility", "Ann_Lee she", "song she"),
        ("exact_match", "song song2", "song Songs"),
        ("partial_match", "Ann_Lee Lee", "Ann_Lee she"),
        ("partial_match", "song Songs", "Blue Bleu"),
        ("certainly_coreferent", "I my", "I I2"),
        ("certainly_not_coreferent", "I2 you", "I you"),
        ("certainly_not_coreferent", "I Ann_Lee", "I my"),
    ],
)
def test_the_pair_features_of_the_paper(name, holds, fails):
    assert pair(features, holds)[name] is True
    assert pair(features, fails)[name] is False


def test_the_bins_of_the_paper():
    turns = utterances(marked(*["user: it=x/p"] * 13))
    mentions = [mention for turn in turns for mention in candidates(turn)]
    pairs = [features.pair_features(mentions, 0, later) for later in range(1, 13)]
    assert [p["turn_difference"].index(True) for p in pairs[:7]] == [1, 2, 2, 2, 2, 3, 3]
    assert [p["intervening_mentions"].index(True) for p in pairs] == [0, 1, *[2] * 4, *[3] * 5, 4]
    assert pair(features, "I my")["turn_difference"] == (True, False, False, False)
    assert _floats(pairs).shape[1] == 5 + 4 + 5


def test_phrases_are_runs_of_reference_mentions():
    assert [m.to_head for m in MENTIONS[:7]] == [0, 2, 1, 0, 0, 1, 0]
    assert [mention(name).phrase for name in ("the", "song", "Ann_Lee")] == [(2, 5), (2, 5), (6, 8)]


def test_the_added_words():
    words = {k: " ".join(v) for k, v in plus_features.word_features(mention("third")).items()}
    assert words == {
        "first": "third",
        "last": "third",
        "before_phrase": "want",
        "two_before_phrase": "I",
        "after_phrase": "by",
        "left_window": "I want",
        "right_window": "by Ann Lee on my",
        "phrase_head": "song",
        "phrase_start": "the",
    }
    assert plus_features.word_features(mention("I"))["two_before_phrase"] == ()


PLUS_MENTION = {
    "speaker": {"my": True, "you": False},
    "addressee": {"you": True, "I": False},
    "third_person": {"she": True, "Lee": False},
    "gendered": {"him": True, "we": False},
    "plural": {"Songs": True, "these": True, "we": True, "song": False, "you": False},
    "is_head": {"song": True, "third": False},
    "has_modifier": {"song": True, "the": False},
    "by_system": {"I2": True, "I": False},
    "in_first_turn": {"I": True, "I2": False},
    "in_question": {"she": True, "him": False},
    "capitalised": {"Lee": True, "I": False, "song": False},
    "length": {"Ann_Lee": log(2), "Lee": 0},
    "turn": {"I": 0, "that": log(3) / 2},
    "position": {"Blue": 2 / 5},
    "labels": {"there": (0, 1, 0, 0, 0, 1, 0, 0, 0, 0)},
}
PLUS_PAIR = {
    "same_speaker": {"I that": True, "I I2": False},
    "same_participant": {"I my": True, "I you": True, "I I2": False, "I Ann_Lee": False},
    "other_participant": {"I I2": True, "I2 you": True, "I you": False, "I she": False},
    "exact_match": {"I I2": True, "the song2": False},
    "same_phrase": {"the song": True, "song list": False},
    "nested": {"the third": False, "you that": False},
    "head_match": {"the song2": True, "song Songs": False},
    "stem_match": {"third these": True, "song list": False},
    "contained": {"Ann_Lee Lee": True, "song Songs": False},
    "shared_words": {"Ann_Lee Lee": 1 / 2, "Blue Bleu": 0},
    "spelling": {"Blue Bleu": 1 / 7},
    "same_types": {"the Blue": True, "song that": False},
    "shared_type": {"Lee she": True, "that that": False},
    "same_number": {"song Blue": True, "song Songs": False},
    "gender_clash": {"she him": True, "Lee him": False},
    "same_word_before": {"Ann_Lee Lee": True, "Lee she": False},
    "same_word_after": {"song Songs": True, "Ann_Lee Lee": False},
    "shared_context": {"Blue Bleu": 1 / 3},
    "earlier_in_context": {"Ann_Lee Songs": True, "Ann_Lee Blue": False},
    "later_in_context": {"song Lee": True, "song she": False},
    "side_by_side": {"Blue Bleu": True, "that Blue": False, "the song": False},
    "copula_between": {"that Blue": True, "Blue Bleu": False},
    "rivals_of_earlier": {"song Songs": 1 / 3, "Blue Bleu": 0},
    "rivals_of_later": {"song Lee": 1 / 3, "song she": 2 / 3},
    "repeated_between": {"song song2": True, "song Songs": False},
    "distances": {"song Lee": (0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0)},
}


@pytest.mark.parametrize("name", plus_features.mention_features(mention("I")))
def test_each_added_mention_feature(name):
    for key, value in PLUS_MENTION[name].items():
        assert plus_features.mention_features(mention(key))[name] == pytest.approx(value)


@pytest.mark.parametrize("name", pair(plus_features, "I my"))
def test_each_added_pair_feature(name):
    found = {key: pair(plus_features, key)[name] for key in PLUS_PAIR[name]}
    assert found == PLUS_PAIR[name]


def test_nested_mentions():
    (turn,) = utterances(marked("user: my_old_list=l/E"))
    turn.mentions.append(type(turn.mentions[0])(0, 1))
    assert plus_features.pair_features(candidates(turn), 0, 1)["nested"]
