"""Names, splits, domains, the order of look-up, and users' own files."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from corefbench.errors import CorefbenchError
from corefbench.loaders import CORPORA, MissingDataError, is_on_disk, load_dialogues, load_gold
from corefbench.schema import SPLITS
from tests.loaders.sources import check_schema, friends_file, load_noting, turns_of, write

TEST_FILE = "character-identification-tst.json"


def test_sample():
    golds = [load_gold("sample", split) for split in SPLITS]
    assert [len(gold.dialogues) for gold in golds] == [16, 6, 8]
    assert len({d.dialogue_id for gold in golds for d in gold.dialogues}) == 30
    for gold in golds:
        check_schema(gold)
        turns = turns_of(gold)
        assert not any(mark in turn.text for turn in turns for mark in "[|]")
        assert {turn.domain for turn in turns} == {"assistant", "chat"}
        assert any(mention.is_plural for turn in turns for mention in turn.mentions)
    mentions = golds[-1].dialogues[0].turns[1].mentions
    assert [(m.text, *m.entities, *m.entity_types, *m.reference_types) for m in mentions] == [
        ("Your", "Ann", "person", "personal_pronoun"),
        ("Your old flatmate", "Martin", "person", "content_reference"),
        ("I", "Bo", "person", "personal_pronoun"),
        ("he", "Martin", "person", "personal_pronoun"),
        ("Canada", "@canada", "location"),
    ]
    assert [name for name, corpus in CORPORA.items() if not corpus.rankable] == [
        "assistant-chats",
        "sample",
    ]


@pytest.mark.parametrize("alias", ["dev", "eval"])
def test_split_aliases(alias):
    assert load_gold("sample", alias) == load_gold("sample", "validation")


def test_domains_are_named_only_when_some_are_left_out():
    assert load_gold("sample", domains=["chat", "assistant", "chat"]) == load_gold("sample")
    chat = load_gold("sample", domains="chat")
    assert (chat.domains, len(chat.dialogues)) == (("chat",), 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"corpus": "freinds"}, "neither a file nor a built-in corpus .friends, "),
        ({"corpus": "sample", "split": "tst"}, "no split 'tst'. Use train, validation, test"),
        ({"corpus": "mudoco", "domains": ["jazz"]}, "no domain 'jazz'. It has 'calling', "),
        ({"corpus": "friends", "data_dir": "nowhere"}, "nowhere' is not a folder"),
    ],
)
def test_bad_names(arguments, message):
    with pytest.raises(CorefbenchError, match=message):
        load_gold(**arguments)


@pytest.mark.parametrize(
    ("corpus", "catalogue"), [("ontonotes-conv", "LDC2013T19"), ("bolt", "LDC2020T20")]
)
def test_an_absent_licensed_corpus_says_what_to_put_where(tmp_path, corpus, catalogue):
    assert CORPORA[corpus].licensed
    assert not is_on_disk(corpus, data_dir=tmp_path)
    with pytest.raises(MissingDataError) as error:
        load_gold(corpus, data_dir=tmp_path)
    assert catalogue in str(error.value)
    assert f"anywhere under {tmp_path}" in str(error.value)


def test_data_dir_comes_before_the_variable_and_nothing_is_written(tmp_path, monkeypatch):
    for name, folder in [("given", "given"), ("variable", "root/friends")]:
        content = friends_file()
        content["episodes"][0]["scenes"][0]["scene_id"] = name
        write(tmp_path / folder / TEST_FILE, content)
    monkeypatch.setenv("COREFBENCH_DATA", str(tmp_path / "root"))
    before = sorted(tmp_path.rglob("*"))
    for folder, expected in [("given", "given"), ("root", "variable")]:
        gold, _ = load_noting("friends", data_dir=tmp_path / folder)
        assert gold.dialogues[0].dialogue_id == expected
    assert sorted(tmp_path.rglob("*")) == before
    assert [is_on_disk("friends", split) for split in SPLITS] == [False, False, True]


def test_other_files_never_pass_for_the_release(tmp_path):
    write(tmp_path / "json" / TEST_FILE, friends_file())
    gold, notes = load_noting("friends", data_dir=tmp_path)
    assert gold.variant == "altered"
    assert "is not the pinned release" in notes


def test_the_release_is_recognised_however_it_was_saved(real_data, tmp_path):
    name = "character-identification-dev.json"
    resaved = b"\xef\xbb\xbf" + (real_data("friends") / name).read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(resaved, 1))
    assert load_gold("friends", "dev", data_dir=tmp_path).variant == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_own_file_as_editors_save_it(tmp_path, encoding):
    path = write(tmp_path / "scenes.json", friends_file())
    expected = load_gold(path)
    assert (expected.corpus, expected.split) == ("scenes.json", None)
    path.write_text("\n" + json.dumps(friends_file(), indent=4), encoding=encoding, newline="\r\n")
    assert load_gold(str(path), "train") == expected


def test_a_cut_off_own_file(tmp_path):
    with pytest.raises(CorefbenchError, match="cut off"):
        load_gold(write(tmp_path / "scenes.json", json.dumps(friends_file())[:-40]))


TURNS = "".join(
    json.dumps({"dialogue_id": name, "turn": turn, "domain": domain, "tokens": ["Hi"]}) + "\n"
    for name, turn, domain in [("a", 0, "bank"), ("a", 1, "shop"), ("b", 0, "bank")]
)


def test_domains_keep_whole_dialogues_of_an_own_file(tmp_path):
    path = write(tmp_path / "mine.jsonl", TURNS)
    shop = load_gold(path, domains=["shop"])
    assert (shop.domains, [len(d.turns) for d in shop.dialogues]) == (("shop",), [2])
    assert load_gold(path, domains=["bank"]) == load_gold(path)


@pytest.mark.posix
def test_an_own_file_may_be_a_pipe():
    read_end, write_end = os.pipe()
    os.write(write_end, TURNS.encode())
    os.close(write_end)
    assert len(load_dialogues(f"/dev/fd/{read_end}")) == 2
    os.close(read_end)


def test_loading_imports_no_heavy_library():
    program = (
        "import sys, corefbench.cli.prepare, corefbench.loaders as loaders;"
        "loaders.load_gold('sample');"
        "print(sys.modules.keys() & {'datasets', 'pandas', 'pyarrow', 'torch', 'urllib.request'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
