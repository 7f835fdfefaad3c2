"""One model for corpora that mark different things."""

import json
import random

import pytest
import torch
from msgspec.structs import replace

from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.features import ask
from corefbench.baselines.stream.markables import markables_of
from corefbench.baselines.stream.passages import Epochs
from corefbench.errors import CorefbenchError
from tests.stream import toys
from tests.stream.toys import read_model
from tests.training import tiny

THINGS = replace(tiny.dialogue(["A: I=a saw the_cat=c", "B: it=c like you=a"]), corpus="things")
PEOPLE = replace(tiny.dialogue(["A: I=a saw the cat", "B: it like you=a"]), corpus="people.json")


@pytest.fixture(scope="module")
def both(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    validation = replace(toys.GOLD, dialogues=[PEOPLE], scheme="people")
    fields = {"train": [THINGS, PEOPLE], "validation": validation, "epochs": 60}
    settings = {"source_schemes": '{"things": "all"}'}
    train_model(toys.job("stream", bert, folder, settings=settings, **fields))
    return folder


def marked(resolver):
    return [len(answer) for answer in toys.answers(resolver, toys.utterances(THINGS))]


@pytest.mark.parametrize(
    ("source", "validated", "declared", "expected"),
    [
        pytest.param("friends", "all", {}, "people", id="a built-in corpus has its own"),
        pytest.param("litbank.jsonl", "people", {}, "people", id="a file has the validation's"),
        pytest.param("de.conll", None, {}, "all", id="and all if that has none"),
        pytest.param("de.conll", None, {"toy": "people"}, "people", id="or is given one"),
        pytest.param("a.b.json", "all", {"a": "other"}, "other", id="by a name without suffixes"),
        pytest.param("a.b", "all", {"a.b": "people", "a": "other"}, "people", id="the full name"),
    ],
)
def test_a_scheme_is_declared_and_not_guessed_from_the_words(
    bert, tmp_path, capsys, source, validated, declared, expected
):
    manifest = train_model(
        toys.job(
            "stream",
            bert,
            tmp_path,
            train=[replace(PEOPLE, corpus=source)],
            validation=replace(toys.GOLD, scheme=validated),
            settings={"source_schemes": json.dumps(declared)},
            epochs=1,
        )
    )
    assert manifest.settings["schemes"] == [expected]
    assert f"{source} is learnt as the scheme {expected}" in capsys.readouterr().err


@pytest.mark.slow
def test_the_scheme_comes_from_the_user_or_the_corpus_or_the_validation_data(both):
    assert marked(load_model(both)) == [1, 1]
    assert marked(load_model(both).for_corpus("mine", None)) == [1, 1]
    assert marked(load_model(both).for_corpus("gum", "all").fork()) == [2, 2]
    assert marked(load_model(both, {"scheme": "all"}).for_corpus("friends", "people")) == [2, 2]
    with pytest.raises(CorefbenchError, match="It knows people, all"):
        load_model(both, {"scheme": "other"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shares": '{"people": 0.5, "poeple": 0}'}, "shares names 'poeple'.*data is people.json"),
        ({"source_schemes": '{"poeple": "all"}'}, "source_schemes names 'poeple'"),
        ({"source_schemes": '{"people": "things"}'}, "'things'.*source_schemes"),
        ({"shares": "people=0.5"}, "shares takes JSON"),
    ],
)
def test_a_mistake_in_a_setting_for_each_source_is_named(bert, tmp_path, settings, message):
    with pytest.raises(CorefbenchError, match=message):
        train_model(toys.job("stream", bert, tmp_path, train=[PEOPLE], settings=settings))


@pytest.mark.parametrize("name", ["people", "people.json"])
def test_an_epoch_draws_its_share_of_a_source_anew(bert, tmp_path, name):
    settings = {"shares": json.dumps({name: 0.3}), "source_schemes": '{"people": "people"}'}
    train_model(toys.job("stream", bert, tmp_path, train=[THINGS, PEOPLE], settings=settings))
    model = read_model(tmp_path)
    epochs = Epochs([THINGS] * 10 + [PEOPLE] * 100, model.settings, model.new_reader)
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
