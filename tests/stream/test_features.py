import hashlib

import pytest
import torch

from corefbench.baselines.stream.features import FEATURE_COUNTS, VALUES
from corefbench.baselines.stream.inputs import _cases
from corefbench.baselines.stream.markables import Kind, markables_of
from corefbench.baselines.stream.passages import make_passages, teacher_force
from corefbench.baselines.stream.reading import Act
from tests.stream import toys
from tests.training import tiny

SCENE = tiny.dialogue(
    [
        "Annika Ray: hey Bo=b , did you=b see the_new_vet=v ?",
        "Bo: Anni=a , he=v is a_friend=v of mine=b .",
        'Cy: I=c saw the_vet=v . he=v said " you=c won " .',
        "Annika Ray: she=k called you=b , and it=x was Kim=k .",
    ]
)


@pytest.fixture(scope="module")
def examples(bert):
    model = toys.untrained(bert)

    def of(dialogue):
        (passage,) = make_passages(dialogue, model.new_reader, 10_000)
        described = [
            [(markable, torch.zeros(1)) for markable in markables_of(turn, entities)]
            for turn, entities in zip(passage.turns, passage.entities, strict=True)
        ]
        return [example[:2] for example in teacher_force(passage, described, model.new_memory())]

    return of


def rows(question):
    """Yield each table's name with a row of values for it."""
    yield "mention", [*question.features.values()]
    yield from (("entity", [*features.values()]) for features in question.entity_features)
    yield from (("pair", [*features.values()]) for *_, features in question.pairs)


def test_a_new_speaker_may_be_whom_the_last_one_addressed(examples):
    question, choice = [
        example for example in examples(SCENE) if example[0].markable.kind is Kind.HEADER
    ][1]
    assert len(question.candidates) == 2  # Bo and the vet, but not the other speaker.
    bo, vet = question.entity_features[choice - 1], question.entity_features[2 - choice]
    assert bo["addressed_by_others"]
    assert not vet["addressed_by_others"]
    assert bo["match"] > vet["match"]


def test_a_nickname_may_join_a_speaker_who_has_not_said_i(examples):
    question, choice = [
        example for example in examples(SCENE) if example[0].markable.kind is Kind.NAME
    ][1]
    assert choice == 0  # Nothing in the gold says which entity this speaker is.
    annika = max(question.entity_features, key=lambda features: features["match"])
    assert question.features["is_vocative"]
    assert annika["speaking_rank"] == 2
    assert annika["addressed_speaker"]


def test_no_value_runs_into_the_next_feature(examples):
    for dialogue in [SCENE, toys.AWKWARD, toys.chatter(80, speakers=30)]:
        values = {v for question, _ in examples(dialogue) for _, row in rows(question) for v in row}
        assert values <= set(range(VALUES))


def test_two_nouns_are_compared_by_whose_they_are(examples):
    lines = ["A: my=a vet=v called", "B: your=a vet=v ? my=b vet=w called my=b cat=c"]
    nouns = [q for q, _ in examples(tiny.dialogue(lines)) if q.markable.kind is Kind.NOMINAL]
    owners = [
        [f["owners"] for _, other, f in q.pairs if other.markable.head == "vet"] for q in nouns
    ]
    assert owners == [[], [4], [3, 3], [2, 1, 1]]


def test_you_is_told_whose_turn_it_echoes_and_who_asked(examples):
    lines = ["A: Kim called today ?", "B: hi !", "C: you=a called today ."]
    question, _ = examples(tiny.dialogue(lines))[-1]
    seen = [(f["shared_words"], f["ending"], f["act"]) for f in question.entity_features]
    assert seen == [(0, 0, 0), (1, 2, Act.BARE_GREETING), (3, 1, Act.OTHER)]


def test_a_name_is_told_which_speaker_has_used_it_for_another(examples):
    question, _ = examples(tiny.dialogue(["A: Kimberly=k called", "B: no", "C: call Kim=k"]))[-1]
    speakers = [f for f in question.entity_features if f["speaking_rank"]]
    assert [f["called_another_so"] for f in speakers] == [False, False, True]


@pytest.mark.parametrize(
    ("widths", "digest"),
    [
        pytest.param(toys.FORMAT_1_FEATURES, "acec6b64c58a", id="format 1"),
        pytest.param(toys.FORMAT_2_FEATURES, "f50b739261c3", id="format 2"),
        pytest.param(toys.FORMAT_3_FEATURES, "b8673f1b0cec", id="format 3"),
        pytest.param(FEATURE_COUNTS, "48fa518f30df", id="format 4"),
    ],
)
def test_the_features_are_those_that_saved_models_were_trained_on(examples, widths, digest):
    """Other features would spoil saved models silently. They need a new format and a migration."""
    table = [
        [*map(int, row[: widths[name]])]
        for question, _ in examples(SCENE)
        for name, row in rows(question)
    ]
    assert hashlib.sha256(str(table).encode()).hexdigest()[:12] == digest


def test_the_capitals_are_those_that_saved_models_were_trained_on(bert):
    (turn,) = toys.utterances(tiny.dialogue(["A: So I saw TV with Kim"]))
    read = toys.untrained(bert).new_reader().read(turn)
    cases = _cases(read)
    assert len(cases) == len(read.pieces)
    assert [cases[at] for at in [0, *read.bounds[:-1]]] == [0, 3, 2, 1, 4, 1, 5]
