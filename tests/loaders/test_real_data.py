"""The counts that the corpora are known to have."""

import tarfile

import pytest
from msgspec.structs import astuple

from corefbench.formats.fingerprints import data_fingerprint
from corefbench.loaders import MissingDataError, count_corpus, load_gold
from tests.loaders.sources import MUDOCO_AT_HAND, check_schema, load_noting, turns_of


@pytest.mark.parametrize(
    ("corpus", "split", "counts", "scored", "fingerprint"),
    [
        ("friends", "validation", (122, 2142, 28523, 3932), (3150, 396), "4abed810b9ff"),
        ("friends", "test", (192, 3597, 50232, 7050), (5796, 726), "7ba5f5b8bdfa"),
        ("friends-lumped", "test", (192, 3597, 50232, 7050), (6193, 815), "e072848652c7"),
        ("mudoco", "train", (1569, 8540, 77045, 25752), (15546, 5344), "86a6530a790d"),
        ("mudoco", "validation", (170, 966, 8453, 2826), (1693, 590), "eecfca32fb5e"),
        ("mudoco", "test", (187, 1024, 9163, 3011), (1856, 646), "511ab4285397"),
        ("gum", "train", (48, 4264, 56658, 9003 - 3), (8997, 1857), "bd33e936354b"),
        ("gum", "validation", (10, 753, 10039, 1613), (1613, 342), "aa22e0aca3f7"),
        ("gum", "test", (10, 506, 9384, 1412), (1412, 307), "b7b1b93ad674"),
    ],
)
def test_open_corpora(real_data, corpus, split, counts, scored, fingerprint):
    gold, notes = load_noting(
        corpus,
        split,
        data_dir=real_data(corpus.removesuffix("-lumped")),
        domains=MUDOCO_AT_HAND if corpus == "mudoco" else None,
    )
    check_schema(gold)
    found = astuple(count_corpus(gold.dialogues))
    assert (found[:4], found[-2:]) == (counts, scored)
    assert gold.variant == ""
    repeated = 3 if (corpus, split) == ("gum", "train") else 0
    assert len(notes.splitlines()) == notes.count("1 repeated span") == repeated
    # Users' prediction files and signatures hold fingerprints: a change here breaks them.
    assert data_fingerprint(gold.dialogues) == fingerprint

    if (corpus, split) == ("mudoco", "train"):
        assert sum(len({turn.domain for turn in d.turns}) > 1 for d in gold.dialogues) == 8
        assert sum(int(d.turns[-1].source_id) != len(d.turns) for d in gold.dialogues) == 127


def test_a_file_in_the_layout_of_friends(real_extra):
    gold = load_gold(real_extra("friends-partial-train/friends-partial-train.json"))
    check_schema(gold)
    counts = count_corpus(gold.dialogues)
    assert (counts.dialogues, counts.turns, counts.mentions) == (342, 7149, 12137)


def test_absent_mudoco_domains_are_named(real_data):
    with pytest.raises(MissingDataError, match=r"calling, messaging.* domains=\['music', 'news'"):
        load_gold("mudoco", data_dir=real_data("mudoco"))


def test_gum_by_genre(real_data):
    gold = load_gold("gum", data_dir=real_data("gum"), domains=["vlog", "court"])
    assert gold.domains == ("court", "vlog")
    assert [d.turns[0].domain for d in gold.dialogues] == ["court", "court", "vlog", "vlog"]


@pytest.fixture(scope="module")
def skeleton(real_extra, tmp_path_factory):
    folder = tmp_path_factory.mktemp("skeleton")
    with tarfile.open(real_extra("ontonotes-skeleton.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize(
    ("split", "counts"),
    [("validation", (100, 4660, 57536, 6855 - 1)), ("test", (95, 4332, 62409, 7683))],
)
def test_ontonotes_skeleton(skeleton, split, counts):
    gold, notes = load_noting("ontonotes-conv", split, data_dir=skeleton)
    check_schema(gold)
    assert astuple(count_corpus(gold.dialogues))[:4] == counts
    assert gold.variant == "masked-words"
    assert "are masked" in notes
    assert {turn.domain for turn in turns_of(gold)} == {"bc", "tc", "wb"}


def test_both_test_folders_of_v12_hold_the_same_split(skeleton):
    (data,) = skeleton.glob("*/data")
    small, _ = load_noting("ontonotes-conv", data_dir=data / "conll-2012-test")
    large, _ = load_noting("ontonotes-conv", data_dir=data / "test/data/english")
    assert (small == large, small != large) == (True, False)
    assert small.dialogues[0].dialogue_id == "bc/cctv/00/cctv_0005_0"
