"""`corefbench overlap`, and how a known overlap reaches a run."""

import json

import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, export, load_dialogues, overlap, prepare
from corefbench.baselines.recipes import known_overlap
from corefbench.loaders.leaks import seen_in_training
from corefbench.loaders.registry import SUITES


@pytest.fixture
def leaky(tmp_path):
    """Sample's train split, and two of its held-out dialogues under other ids."""
    copies = [load_dialogues("sample", "test")[1], load_dialogues("sample", "validation")[0]]
    renamed = [
        replace(d, dialogue_id=name, turns=[replace(turn, dialogue_id=name) for turn in d.turns])
        for d, name in zip(copies, ["first-copy", "second-copy"], strict=True)
    ]
    export([*load_dialogues("sample", "train"), *renamed], path := tmp_path / "mine.jsonl")
    return path


def test_it_lists_the_held_out_dialogues_and_writes_the_rest(cli, leaky, tmp_path):
    result = cli("overlap", leaky, "--corpus", "sample", "-o", tmp_path / "clean.jsonl")
    name = load_dialogues("sample", "test")[1].dialogue_id
    assert ["sample", "test", name, "first-copy"] in map(str.split, result.out.splitlines())
    kept = [dialogue.dialogue_id for dialogue in load_dialogues(tmp_path / "clean.jsonl")]
    assert kept == [dialogue.dialogue_id for dialogue in load_dialogues("sample", "train")]
    _, test = json.loads(cli("overlap", leaky, "--corpus", "sample", "--json").out)
    assert (test["dialogues"], test["shared"]) == (8, {name: ["first-copy"]})


def test_a_file_of_your_own_can_be_the_held_out_data(leaky, tmp_path):
    export(load_dialogues("sample", "test"), tmp_path / "check.jsonl")
    (found,) = overlap(leaky, [tmp_path / "check.jsonl"])
    assert [*found.shared.values()] == [["first-copy"]]


def test_no_input_is_replaced_and_no_corpus_is_passed_over_in_silence(cli, leaky):
    with pytest.raises(CorefbenchError, match=r"mine\.jsonl"):
        overlap(leaky, ["sample"], output=leaky, overwrite=True)
    for corpora in [], ["--corpus", "friends"]:
        result = cli("overlap", leaky, *corpora)
        assert (result.status, "friends/validation lacks" in result.err) == (1, True)


def test_mmc_train_holds_friends_scenes_and_the_partial_set_no_test_scene(
    real_data, real_extra, monkeypatch
):
    monkeypatch.setenv("COREFBENCH_DATA", str(real_data()))
    mmc = overlap(real_extra("mmc-rebuilt-train/mmc-rebuilt-train.jsonl.gz"), ["friends"])
    assert [len(found.shared) for found in mmc] == [11, 21]
    partial = real_extra("friends-partial-train/friends-partial-train.json")
    assert overlap(partial, ["friends"])[1].shared == {}
    monkeypatch.setitem(SUITES, "all", ("friends", "mmc"))
    seen = seen_in_training({partial: load_dialogues(partial)})
    assert seen == {corpus: known_overlap("stream")[corpus] for corpus in ("friends", "mmc")}


def test_only_the_built_in_corpus_itself_is_exempt_and_an_absent_one_is_unchecked(monkeypatch):
    monkeypatch.setitem(SUITES, "all", ("sample", "mmc"))
    test = load_dialogues("sample", "test")
    assert seen_in_training({"sample": test}) == {"sample": []}
    assert seen_in_training({"data/sample": test}) == {
        "sample": sorted(d.dialogue_id for d in test)
    }


def test_a_prepared_file_of_your_own_is_checked_though_its_split_is_train(leaky, tmp_path):
    (found,) = overlap(leaky, [prepare(leaky, tmp_path / "prepared")])
    assert len(found.shared) == found.dialogues
