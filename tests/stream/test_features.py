import hashlib

import pytest
import torch

from corefbench.baselines.stream.features import VALUES
from corefbench.baselines.stream.passages import make_passages
from corefbench.baselines.stream.traces import Kind, traces_of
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
def lessons(bert):
    model = toys.untrained(bert)

    def follow(dialogue):
        (passage,) = make_passages(dialogue, model.new_reader, 10_000)
        described = [
            [(trace, torch.zeros(1)) for trace in traces_of(turn, entities)]
            for turn, entities in zip(passage.turns, passage.entities, strict=True)
        ]
        return list(model.follow_gold(passage, described))

    return follow


def rows(question):
    return [question.features, *question.entity_features, *(pair[2] for pair in question.pairs)]


def test_a_new_speaker_may_be_whom_the_last_one_addressed(lessons):
    question, choice = [lesson for lesson in lessons(SCENE) if lesson[0].kind is Kind.HEADER][1]
    assert len(question.candidates) == 2  # Bo and the vet, but not the other speaker.
    bo, vet = question.entity_features[choice - 1], question.entity_features[2 - choice]
    assert bo.addressed_by_others
    assert not vet.addressed_by_others
    assert bo.match > vet.match


def test_a_nickname_may_join_a_speaker_who_has_not_said_i(lessons):
    question, choice = [lesson for lesson in lessons(SCENE) if lesson[0].kind is Kind.NAME][1]
    assert choice == 0  # Nothing in the gold says which entity this speaker is.
    annika = max(question.entity_features, key=lambda features: features.match)
    assert question.features.is_vocative
    assert annika.speaking_rank == 2
    assert annika.addressed_speaker


def test_no_value_runs_into_the_next_feature(lessons):
    for dialogue in [SCENE, toys.AWKWARD, toys.chatter(80, speakers=30)]:
        values = {v for question, _ in lessons(dialogue) for row in rows(question) for v in row}
        assert values <= set(range(VALUES))


def test_the_features_are_those_that_saved_models_were_trained_on(lessons):
    """Other features would spoil saved models silently. Raise FORMAT_VERSION with this digest."""
    table = [[*map(int, row)] for question, _ in lessons(SCENE) for row in rows(question)]
    assert hashlib.sha256(str(table).encode()).hexdigest()[:12] == "acec6b64c58a"
