"""One model for corpora that mark different things."""

import random

import pytest
import torch
from msgspec.structs import replace

from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.epochs import Epochs
from corefbench.baselines.stream.features import ask
from corefbench.baselines.stream.markables import markables_of
from corefbench.baselines.stream.schemes import schemes_of
from corefbench.errors import CorefbenchError, CorefbenchWarning
from tests.stream import toys
from tests.training import tiny

THINGS = replace(tiny.dialogue(["A: I=a saw the_cat=c", "B: it=c like you=a"]), corpus="things")
PEOPLE = replace(tiny.dialogue(["A: I=a saw the cat", "B: it like you=a"]), corpus="people.json")


@pytest.fixture(scope="module")
def both(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    validation = replace(toys.GOLD, dialogues=[PEOPLE])
    fields = {"train": [THINGS, PEOPLE], "validation": validation, "epochs": 60}
    train_model(toys.job("stream", bert, folder, **fields))
    return folder


def marked(resolver):
    return [len(answer) for answer in toys.answers(resolver, toys.utterances(THINGS))]


def test_a_corpus_that_never_marks_it_marks_people():
    novel = replace(PEOPLE, corpus="litbank.jsonl")
    expected = {"things": "all", "people.json": "people", "litbank.jsonl": "litbank"}
    assert schemes_of([THINGS, PEOPLE, novel]) == expected


def test_files_of_one_stem_have_their_own_schemes_and_training_names_them(bert, tmp_path, capsys):
    train = [replace(THINGS, corpus="chat.things.json"), replace(PEOPLE, corpus="chat.few.json")]
    train_model(toys.job("stream", bert, tmp_path, train=train, epochs=1))
    said = capsys.readouterr().err
    assert "chat.things.json is learnt as the scheme all" in said
    assert "chat.few.json is learnt as the scheme people" in said


@pytest.mark.slow
def test_the_scheme_comes_from_the_user_or_the_corpus_or_the_validation_data(both):
    assert marked(load_model(both)) == [1, 1]
    assert marked(load_model(both).for_corpus("mine", None)) == [1, 1]
    assert marked(load_model(both).for_corpus("gum", "all").fork()) == [2, 2]
    assert marked(load_model(both, {"scheme": "all"}).for_corpus("friends", "people")) == [2, 2]
    with pytest.raises(CorefbenchError, match="It knows people, all"):
        load_model(both, {"scheme": "litbank"})


def test_shares_that_can_have_no_effect_are_pointed_out(bert, tmp_path):
    settings = {"shares": '{"people": 0.5, "people.json": 1, "poeple": 0}'}
    with pytest.warns(CorefbenchWarning, match="'poeple'.*data is people.json") as caught:
        train_model(toys.job("stream", bert, tmp_path, train=[PEOPLE], epochs=1, settings=settings))
    assert sum("shares names" in str(warning.message) for warning in caught) == 1
    with pytest.raises(CorefbenchError, match="shares takes JSON"):
        toys.untrained(bert, shares="people=0.5")


@pytest.mark.parametrize("name", ["people", "people.json"])
def test_an_epoch_draws_its_share_of_a_source_anew(bert, name):
    model = toys.untrained(bert, shares={name: 0.3})
    epochs = Epochs([THINGS] * 10 + [PEOPLE] * 100, model)
    drawn = [
        [passage.turns[0].scheme for batch in epochs.batches(random.Random(n)) for passage in batch]
        for n in range(3)
    ]
    assert [schemes.count(1) for schemes in drawn] == [10] * 3
    assert all(15 < schemes.count(0) < 45 for schemes in drawn)


def test_of_older_entities_only_speakers_and_likely_ones_are_candidates(bert):
    model = toys.untrained(bert, recent_entities=2)
    reader, memory = model.new_reader(), model.new_memory()
    lines = ["A: old_cats=1 he=2 vet=3 Kim=4 Lee=5", "A: the_cat=1 him=2"]
    first, second = tiny.dialogue(lines).turns
    seen = []
    for turn in [first, second]:
        read = reader.read(toys.Utterance.of(turn))
        memory.begin_turn(read)
        for markable in markables_of(read, [(m.start, m.end) for m in turn.mentions]):
            if turn is first:
                memory.add(markable, torch.zeros(1), None)
            elif markable.head != "a":
                seen.append([e.id for e in ask(memory, markable, torch.zeros(1)).candidates])
    assert seen == [[5, 4, 1, 0], [5, 4, 2, 0]]
