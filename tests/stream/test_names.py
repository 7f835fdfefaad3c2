from random import Random

import pytest
from msgspec.structs import replace

from corefbench.baselines.stream import recipe
from corefbench.baselines.stream.augmentation import complete_names
from tests.stream import toys
from tests.training import tiny


def added(labelled, line="Bo: Kim saw Kim=x and the_Kim=y", speaker="Kimberly"):
    evidence = tiny.dialogue([f"{speaker}: {labelled}"], "evidence")
    dialogue = tiny.dialogue([line])
    same, completed = complete_names([evidence, dialogue])
    assert same == evidence
    (before,), (after,) = dialogue.turns, completed.turns
    return [(m.start, m.end, m.entities) for m in after.mentions if m not in before.mentions]


def test_an_unlabelled_name_joins_its_speaker_and_labels_stay():
    assert added("Kim=Kimberly " * 9) == [(0, 1, ["Kimberly"])]


@pytest.mark.parametrize(
    ("labelled", "line", "speaker"),
    [
        pytest.param("Kim=Kimberly " * 4, "Bo: Kim", "Kimberly", id="rare"),
        pytest.param("Kim=Kimberly " * 8 + "Kim=Kimi", "Bo: Kim", "Kimberly", id="ambiguous"),
        pytest.param("Kim=7 " * 9, "Bo: Kim", "7", id="numbered ids"),
        pytest.param("Kim=Kimberly " * 9, "Bo: Kim", "Ann", id="no speaker"),
        pytest.param("Honey=Kimberly " * 9, "Bo: Honey", "Kimberly", id="no name"),
        pytest.param("He=Henry " * 9, "Bo: He", "Henry", id="pronoun"),
    ],
)
def test_an_uncertain_word_stays_unlabelled(labelled, line, speaker):
    assert added(labelled, line, speaker) == []


def test_a_name_is_not_carried_into_another_corpus():
    evidence = tiny.dialogue(["Kimberly: " + "Kim=Kimberly " * 9])
    other = replace(tiny.dialogue(["Bo: Kim"]), corpus="other")
    assert complete_names([evidence, other])[1] == other


@pytest.mark.parametrize(("complete", "mentions"), [(True, 6), (False, 5)])
def test_training_learns_from_the_completed_names(bert, tmp_path, monkeypatch, complete, mentions):
    epochs = []
    monkeypatch.setattr(recipe, "fit", lambda *_, batches, **__: epochs.append(batches(Random(0))))
    train = [tiny.dialogue(["Kimberly: " + "Kim=Kimberly " * 5 + "Kim"])]
    settings = {"complete_names": complete}
    recipe.train(toys.job("stream", bert, tmp_path, train=train, settings=settings))
    (((passage,),),) = epochs
    assert len(passage.entities[0]) == mentions
