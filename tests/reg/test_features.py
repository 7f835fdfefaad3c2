import pytest
from hypothesis import given
from hypothesis import strategies as st

from corefbench import get_task, run
from corefbench.baselines.reg.features import (
    CAPITALISED_WORD,
    NO_WORD,
    OTHER_WORD,
    paper_features,
    plus_features,
    word_class,
    word_features,
)
from tests.builders import gold_of, marked


def contexts(*lines):
    """What the harness shows for each item."""
    shown = []

    class Spy:
        def use_pronoun(self, context):
            shown.append(context)
            return True

    run(Spy(), gold_of(marked(*lines)), task=get_task("reg"))
    return shown


def class_of(word):
    return word_class(contexts(f"user: Ann=a/P {word} her=a/Pp")[0].turns[0], 1)


FRESH = contexts("user: play songs by Ann_Lee=a/P for me=u/Pp", "system: songs by her=a/Pp")[-1]
CONTESTED = contexts(
    "user: hello",
    "system: your sister=a/Pc rang",
    "user: did she=a/Pp see Bo=b/P or Cy=c/P in Oslo=o/L ?",
    "system:",
    "user: well , did she=a/Pp see it=x/Ep with Bo=b/P ?",
    "user: so did Ann=a/P",
)[-1]
PAPER = {
    "is_last_mentioned_entity": (True, False),
    "turns_since_mention": (1, 1),
    "entities_in_thread": (1, 3),
    "beginning_of_thread": (1, 5),
    "cluster_size": (1, 3),
    "pronoun_used_before": (False, True),
}
PLUS = {
    "previous_word_class": (class_of("by"), class_of("does")),
    "second_previous_word_class": (OTHER_WORD, class_of("because")),
    "first_word_class": (OTHER_WORD, class_of("because")),
    "before_last_mention_class": (class_of("by"), class_of("does")),
    "after_last_mention_class": (class_of("for"), OTHER_WORD),
    "tokens_into_turn": (2, 2),
    "tokens_since_mention": (4, 7),
    "by_system": (True, False),
    "same_speaker_as_last_mention": (False, True),
    "speaker_has_named": (False, False),
    "speaker_has_used_pronoun": (False, True),
    "last_mention_is_pronoun": (False, True),
    "last_mention_is_capitalised": (True, False),
    "last_mention_length": (2, 1),
    "last_mention_start": (3, 3),
    "tokens_after_last_mention": (2, 5),
    "introduced_by_speaker": (False, False),
    "first_mention_length": (2, 1),
    "first_mention_turn": (0, 1),
    "pronouns_so_far": (0, 3),
    "previous_turn_length": (7, 9),
    "rivals_since_mention": (0, 1),
    "rivals_in_turn_of_mention": (0, 1),
    "follows_question": (False, True),
    "echoed_before_name": (2, 0),
    "echoed_before_pronoun": (0, 1),
    "echoed_share": (1, 0.5),
}


@pytest.mark.parametrize("name", paper_features(FRESH))
def test_each_feature_of_the_paper(name):
    assert tuple(paper_features(c)[name] for c in (FRESH, CONTESTED)) == PAPER[name]


@pytest.mark.parametrize("name", plus_features(FRESH))
def test_each_added_feature(name):
    assert tuple(plus_features(c)[name] for c in (FRESH, CONTESTED)) == PLUS[name]


def test_a_speaker_who_named_the_person():
    features = plus_features(contexts("user: Ann=a/P said she=a/Pp")[0])
    assert (features["speaker_has_named"], features["introduced_by_speaker"]) == (True, True)
    assert (features["before_last_mention_class"], features["previous_turn_length"]) == (NO_WORD, 0)


def test_word_classes():
    assert class_of("By") == class_of("by") != class_of("for")
    assert (class_of("Oslo"), class_of("oslo")) == (CAPITALISED_WORD, OTHER_WORD)


def test_word_features():
    assert word_features(contexts("user: hi Ann=a/P", "system: I told her=a/Pp")[0]) == {
        "previous_word=told",
        "previous_word_and_speaker=told system",
        "second_previous_word=i",
        "previous_two_words=i told",
        "words_of_turn=i",
        "words_of_turn=told",
        "words_of_previous_turn=hi",
        "words_of_previous_turn=ann",
        "words_of_last_mention=ann",
    }


WORDS = [
    "Ann=a/P",
    "she=a/Pp",
    "Bo_Ray=b/P",
    "him=b/Pp",
    "Cy=c/P",
    "I=u/Pp",
    "by",
    "?",
    "song=s/Ec",
]
TEXT = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)
TARGET = st.sampled_from(["her=a/Pp", "Ann=a/P", "the_old_singer=a/PEc"])


@given(TEXT, TEXT, st.lists(st.tuples(TARGET, TEXT, st.lists(TEXT, max_size=2)), min_size=3))
def test_the_target_and_what_follows_change_no_feature(first, before, futures):
    seen = []
    for target, rest, later in futures[:3]:
        lines = [f"user: Ann=a/P {first}", f"system: {before} {target} {rest}"]
        length = len(before.replace("_", " ").split())
        (context,) = (
            context
            for context in contexts(*lines, *(f"user: {text}" for text in later))
            if len(context.turns) == 2 and len(context.turns[1].tokens) == length
        )
        seen.append(
            (context, paper_features(context), plus_features(context), word_features(context))
        )
    assert seen[0] == seen[1] == seen[2]
