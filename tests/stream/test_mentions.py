import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corefbench.baselines.stream.inputs import candidate_spans
from corefbench.baselines.stream.markables import Kind, head_span, markables_of
from corefbench.baselines.stream.network import choose_spans
from corefbench.language.tokenizer import make_utterance
from tests.stream import toys


@pytest.fixture(scope="module")
def new_reader(bert):
    return toys.untrained(bert, max_speakers=2).new_reader


def read(reader, text, *speakers):
    return reader.read(make_utterance(text, speakers, turn=0))


def test_candidates_stay_within_a_sentence(new_reader):
    spans = candidate_spans(read(new_reader(), "No. Call Kim"), 2)
    assert spans.tolist() == [[0, 1], [0, 2], [1, 2], [2, 3], [2, 4], [3, 4]]


@given(st.permutations(list(itertools.combinations(range(7), 2))))
def test_the_best_spans_are_chosen_that_do_not_cross(spans):
    expected = []
    for start, end in spans[:12]:
        if not any(s < start < e < end or start < s < end < e for s, e in expected):
            expected.append((start, end))
    assert [*choose_spans(np.array(spans), 12.0 - np.arange(len(spans)), 0)] == expected


def test_vocatives_are_resolved_before_the_you_that_they_explain(new_reader):
    turn = read(new_reader(), "You won. I saw the cat of Lee, Kim. You too, Bo.", "Ann Ray")
    markables = markables_of(turn, [(0, 1), (3, 4), (5, 9), (10, 11), (12, 13), (15, 16)])
    assert [(markable.kind, markable.head) for markable in markables] == [
        (Kind.HEADER, "ann"),
        (Kind.NAME, "kim"),
        (Kind.YOU, "you"),
        (Kind.I, "i"),
        (Kind.NOMINAL, "cat"),
        (Kind.NAME, "bo"),
        (Kind.YOU, "you"),
    ]


def test_the_longest_silent_speaker_gives_up_their_number(new_reader):
    reader = new_reader()
    speakers = [read(reader, "no", name).speaker for name in "ABACAB"]
    assert [speaker.number for speaker in speakers] == [1, 2, 1, 2, 1, 2]
    assert [speaker.is_new for speaker in speakers] == [True, True, False, True, False, True]


@pytest.mark.parametrize(
    ("speakers", "name"),
    [
        (["AnnLee"], ("ann", "lee")),
        (["ANN_LEE"], ("ann", "lee")),
        (["Zoë Ray"], ("zoë", "ray")),
        (["Ann", "Bo"], ()),
        (["?"], ()),
        ([], ()),
    ],
)
def test_names_are_split_into_words(new_reader, speakers, name):
    assert read(new_reader(), "no", *speakers).speaker.name == name


@pytest.mark.parametrize(
    ("phrase", "head"),
    [
        ("this old song", "song"),
        ("the song of the year", "song"),
        ("your dad 's", "dad"),
        ("the band Paper Owls", "Paper Owls"),
        ("The Owls", "The Owls"),
        ("Kim 's", "Kim"),
        ("7 pm", "7 pm"),
        ("her", "her"),
    ],
)
def test_a_phrase_narrows_to_its_head_noun_or_name(phrase, head):
    tokens = ["play", *phrase.split(), "now"]
    assert tokens[slice(*head_span(tokens, (1, len(tokens) - 1)))] == head.split()
