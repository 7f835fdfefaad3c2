"""A folder as corpus, gold or response; a gold that is partly labelled; outputs that would harm."""

import errno
import os

import pytest

import corefbench
from corefbench import (
    CorefbenchError,
    CorefbenchWarning,
    CorpusSpec,
    corpus_stats,
    evaluate,
    export,
    load_gold,
    prepare,
    run,
)
from corefbench.formats import stream_dialogues
from tests.builders import TOY, dialogue, perfect_rows, save, save_turns

KITCHEN, STREET = TOY.dialogues
UNLABELLED = dialogue("later", ("Ed", "I lost my key", []))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "gold/deep").mkdir(parents=True)
    save_turns(tmp_path / "gold/a.jsonl", KITCHEN)
    export([STREET], tmp_path / "gold/deep/b.jsonl.gz", format="jsonlines")
    for name in "README.md", ".DS_Store", "a.jsonl~":
        save(tmp_path / "gold" / name, b"\0")
    return tmp_path / "gold"


def test_a_folder_is_a_corpus_a_gold_and_a_response(folder, tmp_path):
    assert [d.dialogue_id for d in load_gold(folder).dialogues] == ["kitchen", "street"]
    assert [d.dialogue_id for d in stream_dialogues(folder)] == ["kitchen", "street"]
    (response := tmp_path / "response").mkdir()
    save(response / "1.jsonl", perfect_rows()[:4])
    save(response / "2.jsonl", perfect_rows()[4:])
    assert evaluate(response, folder).scores.conll_f1 == 1
    save(response / "3.jsonl", perfect_rows()[:1])
    with pytest.raises(CorefbenchError, match=r"3.jsonl line 1: kitchen turn 0 is repeated"):
        evaluate(response, folder)


def test_a_file_that_does_not_belong_is_named(folder):
    save_turns(folder / "copy.jsonl", KITCHEN)
    with pytest.raises(CorefbenchError, match=r"copy.jsonl: .* kitchen is also in .*a.jsonl"):
        load_gold(folder)
    save(folder / "copy.jsonl", b"\0")
    with pytest.raises(CorefbenchError, match=r"copy.jsonl holds NUL"):
        load_gold(folder)


def test_nameless_documents_are_named_after_their_files(tmp_path):
    for name in "a.conll", "b.v2.conll":
        save(tmp_path / name, "#begin document\nI (1)\n#end document\n")
    assert [d.dialogue_id for d in load_gold(tmp_path).dialogues] == ["a_1", "b.v2_1"]


@pytest.mark.slow
def test_a_prepared_folder_has_its_splits(tmp_path):
    prepare("sample", tmp_path / "one")
    assert corpus_stats(tmp_path / "one") == corpus_stats("sample")
    run("rules", CorpusSpec(tmp_path / "one", "validation"), tmp_path / "pred.jsonl")
    assert evaluate(tmp_path / "pred.jsonl").scores.dialogues == 6
    prepare(["sample", save_turns(tmp_path / "toy.jsonl", KITCHEN)], tmp_path / "two")
    with pytest.raises(CorefbenchError, match=r"several corpora.*data/toy"):
        load_gold(tmp_path / "two")
    assert len(load_gold(tmp_path / "two/data/toy").dialogues) == 1


def test_unlabelled_dialogues_are_refused_until_the_user_chooses(tmp_path):
    labelled = save_turns(tmp_path / "labelled.jsonl", KITCHEN, STREET)
    mixed = save_turns(tmp_path / "mixed.jsonl", KITCHEN, UNLABELLED, STREET)
    output = tmp_path / "pred.jsonl"
    for refused in (
        lambda: run("rules", CorpusSpec(mixed), output),
        lambda: run("rules", load_gold(mixed)),
        lambda: evaluate(mixed, mixed),
        lambda: corefbench.benchmark(["rules"], [mixed], output=tmp_path / "runs"),
        lambda: corefbench.train("reg", labelled, tmp_path / "model", train=[mixed]),
    ):
        with pytest.raises(CorefbenchError, match=r"no label at all in 1 of its 3 .* 'later'"):
            refused()
    assert not output.exists()
    diluted = run("rules", CorpusSpec(mixed), output, keep_unlabelled=True).evaluation
    assert evaluate(output).scores.conll_f1 == diluted.scores.conll_f1
    right = run("rules", CorpusSpec(labelled)).evaluation.scores.conll_f1
    assert diluted.scores.conll_f1 < right
    for gold in None, mixed:
        result = evaluate(output, gold, singletons="drop", skip_unlabelled=True)
        assert result.scores.conll_f1 == right
        assert "labelled-only" in str(result.signature)
    run("rules", CorpusSpec(mixed), output, overwrite=True, skip_unlabelled=True)
    assert evaluate(output).scores.conll_f1 == right


def test_a_key_may_have_a_few_documents_without_coreference(tmp_path):
    labelled = [dialogue(f"d{n}", ("Ann", "I me", [(0, 1, "a"), (1, 2, "a")])) for n in range(20)]
    key = save_turns(tmp_path / "key.jsonl", *labelled, UNLABELLED)
    assert evaluate(key, key).scores.dialogues == 21
    with pytest.warns(CorefbenchWarning, match="1 of its 21"):
        evaluate(key, load_gold(key))


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("command", ["run rules --corpus", "export", "report pred.jsonl --corpus"])
def test_an_input_is_never_the_output(tmp_path, monkeypatch, cli, command, link):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "pred.jsonl", perfect_rows())
    gold = save_turns(tmp_path / "gold.jsonl", KITCHEN, STREET)
    before = gold.read_bytes()
    if link:
        link(gold, "other")
    result = cli(*command.split(), gold, "-o", "other" if link else "gold.jsonl", "--overwrite")
    assert "is also an input" in result.err
    assert gold.read_bytes() == before


def test_no_output_goes_into_a_folder_that_is_read(folder):
    with pytest.raises(CorefbenchError, match="is inside"):
        run("rules", CorpusSpec(folder), folder / "pred.jsonl")


def test_an_unwritable_folder_is_refused_before_the_system_is_loaded(tmp_path):
    blocked = save(tmp_path / "file", "") / "new" / "pred.jsonl"
    with pytest.raises(CorefbenchError, match=r"cannot write in .*file"):
        run("no-such-system", TOY, blocked)


def test_a_full_disk_names_the_path(tmp_path, monkeypatch, cli):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert f"{tmp_path}/out: No space left" in cli("export", "sample", "-o", tmp_path / "out").err
    assert not [*tmp_path.glob("*out*")]


def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(tmp_path, monkeypatch):
    (tmp_path / "locked").mkdir()
    save(tmp_path / "a.txt", "Ann: Hello.\n")
    listed = os.scandir

    def scandir(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return listed(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(PermissionError):
        load_gold(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ("train.jsonl", "dev.jsonl", "test.jsonl"),
        ("Training/a.jsonl", "valid/a.jsonl", "test/train_ticket.jsonl"),
        ("trainset.jsonl", "sampleDev.jsonl", "eng.testb"),
        ("x_train.2022.jsonl", "x.json.eval.jsonl", "x-tst.jsonl"),
    ],
)
def test_a_folder_of_all_splits_gives_the_one_that_is_asked_for(tmp_path, cli, names):
    folder = tmp_path / "corpus"
    for name, own in zip(names, (KITCHEN, UNLABELLED, STREET), strict=True):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        save_turns(folder / name, own)
    assert {*corefbench.load_dataset(folder, split="test")["dialogue_id"]} == {"street"}
    assert {*corefbench.load_dataset(folder)} == {"train", "validation", "test"}
    assert len(load_gold(folder).dialogues) == 3
    cli("run", "rules", "--corpus", folder, "--split", "train", "-o", tmp_path / "p")
    result = evaluate(tmp_path / "p")
    assert (result.dialogue_ids, result.signature.split) == (["kitchen"], "train")
    save_turns(folder / "more.jsonl", dialogue("more", ("Al", "Hi", [])))
    with pytest.raises(CorefbenchError, match=r"more\.jsonl says none"):
        load_gold(folder, "test")


def test_a_split_that_cannot_be_picked_out_is_refused(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    save_turns(folder / "train.jsonl", KITCHEN)
    with pytest.raises(CorefbenchError, match="no test split, only train"):
        load_gold(folder, "test")
    save_turns(folder / "heldout.jsonl", STREET)
    with pytest.raises(CorefbenchError, match=r"heldout\.jsonl says none"):
        load_gold(folder, "test")
    assert len(load_gold(folder, "train").dialogues) == 2
    corefbench.benchmark(["rules"], [folder], output=tmp_path / "runs")
    [stored] = (tmp_path / "runs").rglob("*.jsonl")
    assert evaluate(stored).scores.dialogues == 2
    rows = [{"dialogue_id": s, "turn": 0, "tokens": ["a"], "split": s} for s in ("train", "test")]
    with pytest.raises(CorefbenchError, match="mixes the splits 'test' and 'train'"):
        load_gold(save(tmp_path / "all", rows), "test")
