"""BOLT's genres and splits."""

import pytest

from corefbench.errors import CorefbenchError
from corefbench.schema import SPLITS
from tests.loaders.sources import load_noting, write

TINY = '<DOC>\n<TEXT PARTNO="000">\n<COREF ID="1" TYPE="IDENT">I</COREF> see\n</TEXT>\n</DOC>\n'


def release(folder, forum, sms, other):
    names = [f"bolt-eng-DF-{n}" for n in range(forum)] + [f"SMS_ENG_{n}.0001" for n in range(sms)]
    for name in names + [f"en_{n}" for n in range(other)]:
        write(folder / "data" / f"{name}.coref", TINY)
    return names


def names_of(gold):
    return [dialogue.dialogue_id.removesuffix("_0") for dialogue in gold.dialogues]


@pytest.mark.slow
def test_a_release_of_the_true_size(tmp_path):
    names = release(tmp_path, 700, 477, 207)
    seeded = [load_noting("bolt", split, data_dir=tmp_path) for split in SPLITS]
    assert [len(gold.dialogues) for gold, _ in seeded] == [943, 117, 117]
    assert sorted(name for gold, _ in seeded for name in names_of(gold)) == sorted(names)
    test, notes = seeded[-1]
    assert [d.turns[0].domain for d in test.dialogues].count("en") == 70
    assert test.variant == "seeded-split"
    assert "not the paper's" in notes
    assert "LDC counts" not in notes

    write(tmp_path / "test.txt", "\n".join(names[:117]))
    listed, notes = load_noting("bolt", data_dir=tmp_path)
    assert (names_of(listed), listed.variant) == (sorted(names[:117]), "")
    assert "paper" not in notes


def test_the_seeded_split_is_fixed_and_domains_do_not_move_it(tmp_path):
    release(tmp_path, 20, 5, 1)
    gold, notes = load_noting("bolt", data_dir=tmp_path)
    assert names_of(gold) == ["SMS_ENG_1.0001", "bolt-eng-DF-12", "bolt-eng-DF-6"]
    assert "26 .coref files, 25 of them of the genres en and sm. LDC counts 1,384" in notes
    assert names_of(load_noting("bolt", data_dir=tmp_path, domains=["en"])[0]) == names_of(gold)[1:]


def test_lists_as_people_write_them(tmp_path):
    release(tmp_path, 2, 1, 0)
    write(tmp_path / "sm" / "CHT_1.coref", TINY)
    lines = ["en/bolt-eng-DF-0.coref", "", " bolt-eng-DF-1_0 ", "SMS_ENG_0.0001", "CHT_1"]
    write(tmp_path / "splits" / "dev.txt", "\r\n".join(lines))
    gold, notes = load_noting("bolt", "validation", data_dir=tmp_path)
    assert [d.turns[0].domain for d in gold.dialogues] == ["sm", "sm", "en", "en"]
    assert gold.variant == "own-split"
    assert "lists 4 files, but the paper's validation split has 117" in notes


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"test.txt": "bolt-eng-DF-7"}, "line 1: 'bolt-eng-DF-7' has no .coref file"),
        ({"test.txt": "en_0"}, "'en_0' is of no known genre"),
        ({"test.txt": "bolt-eng-DF-0", "train.txt": "bolt-eng-DF-0"}, "in the test split too"),
        ({"train.txt": "bolt-eng-DF-0"}, "but no test.txt"),
        ({"test.txt": "", "a/test.list": ""}, "both list the test split"),
        ({"test.txt": ""}, "has no dialogue"),
        ({"copy/bolt-eng-DF-0.coref": TINY}, "bolt-eng-DF-0 twice"),
    ],
)
def test_what_does_not_fit_is_an_error(tmp_path, files, message):
    release(tmp_path, 3, 0, 1)
    for name, content in files.items():
        write(tmp_path / name, content)
    with pytest.raises(CorefbenchError, match=message):
        load_noting("bolt", data_dir=tmp_path)


def test_files_of_no_known_genre(tmp_path):
    release(tmp_path, 0, 0, 2)
    with pytest.raises(CorefbenchError, match="a folder named en or sm"):
        load_noting("bolt", data_dir=tmp_path)


@pytest.mark.parametrize("file", ["SMS_ENG_7.0002.coref", "SMS_ENG_7.0002.xml.coref"])
@pytest.mark.parametrize("end", ["", ".xml", ".xml.coref", "_0", ".xml_0"])
def test_a_list_and_a_file_may_differ_in_xml(tmp_path, file, end):
    write(tmp_path / file, TINY)
    write(tmp_path / "test.txt", f"SMS_ENG_7.0002{end}")
    assert len(load_noting("bolt", data_dir=tmp_path)[0].dialogues) == 1
