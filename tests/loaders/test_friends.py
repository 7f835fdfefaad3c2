import pytest

from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import input_fingerprint
from corefbench.loaders import load_gold
from tests.loaders.sources import (
    check_schema,
    friends_file,
    load_noting,
    mentions_of,
    turns_of,
    write,
)


def test_a_scene_becomes_turns(tmp_path):
    gold = load_gold(write(tmp_path / "scenes.json", friends_file()))
    check_schema(gold)
    first, second = turns_of(gold)
    assert first.text == "Well, I won. We beat some guy."
    assert first.sentence_starts == [0, 4]
    assert [(m.start, m.end) for m in first.mentions] == [(1, 2), (4, 5), (7, 8)]
    assert first.mentions[1].entities == ["Ann Lee", "Bo Ray"]
    assert (second.turn, second.source_id) == (1, "s09_e01_c01_u004")
    assert (second.speakers, second.domain) == (["Bo Ray", "Cy Fox"], "sitcom")


def test_lumping_changes_the_gold_and_not_the_input(tmp_path):
    write(tmp_path / "character-identification-tst.json", friends_file())
    apart, _ = load_noting("friends", data_dir=tmp_path)
    lumped, _ = load_noting("friends-lumped", data_dir=tmp_path)
    assert mentions_of(apart)[2::2] == [("guy", "#OTHER#1"), ("him", "#OTHER#2")]
    assert mentions_of(lumped)[2::2] == [("guy", "#OTHER#"), ("him", "#OTHER#")]
    assert len({input_fingerprint(g.dialogues, gold_mentions=True) for g in (apart, lumped)}) == 1


@pytest.mark.parametrize(
    ("field", "value", "note", "mentions"),
    [
        ("character_entities", [[[0, 9, "A"], [1, 2], [0, 1, "A"]]], "mentions left out: 2", 4),
        ("character_entities", [[], [[0, 1, "A"]]], "mentions left out: 1", 3),
        ("character_entities", [[[0, 1, "A"], [0, 1, "B"]]], "repeated spans kept once: 1", 4),
        ("character_entities", None, "malformed turns left out: 1", 3),
        ("tokens", [["You", "", "him"]], "blank token left out: 1", 3),
        ("transcript", "Something else", "replaced by their tokens: 1", 5),
    ],
)
def test_a_bad_record_costs_a_counted_warning(tmp_path, field, value, note, mentions):
    content = friends_file()
    content["episodes"][0]["scenes"][0]["utterances"][1][field] = value
    gold, notes = load_noting(write(tmp_path / "scenes.json", content))
    check_schema(gold)
    assert f"{note} (first: s09_e01_c01" in notes
    assert len(mentions_of(gold)) == mentions


def test_a_repeated_scene_is_refused(tmp_path):
    content = {"episodes": friends_file()["episodes"] * 2}
    with pytest.raises(CorefbenchError, match="two scenes have the id 's09_e01_c01'"):
        load_gold(write(tmp_path / "scenes.json", content))
