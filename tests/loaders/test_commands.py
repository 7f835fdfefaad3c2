import json

from corefbench.loaders import CORPORA
from tests.loaders.sources import friends_file, mudoco_files, write


def test_corpora(cli, tmp_path, monkeypatch):
    write(tmp_path / "friends/character-identification-tst.json", friends_file())
    write(tmp_path / "mudoco/mudoco_news.json", mudoco_files()["news"])
    monkeypatch.setenv("COREFBENCH_DATA", str(tmp_path))
    listed = json.loads(cli("corpora", "--json").out)
    assert list(listed) == list(CORPORA)
    assert listed["friends"]["on_disk"] == {"test": ["sitcom"]}
    assert listed["bolt"]["on_disk"] == {}
    rows = {line.split()[0]: line for line in cli("corpora").out.splitlines()}
    assert "train, validation, test (only news)" in rows["mudoco"]
    assert "CC BY-NC 4.0" in rows["mudoco"]
    assert "downloaded on first use" in rows["gum"]
    assert "bring your own copy" in rows["bolt"]


def test_stats_of_an_own_file(cli, tmp_path):
    result = cli("stats", write(tmp_path / "scenes.json", friends_file()), "--json")
    assert json.loads(result.out) == {
        "all": {
            "dialogues": 1,
            "turns": 2,
            "tokens": 13,
            "mentions": 5,
            "plural_mentions": 1,
            "entities": 4,
            "scored_mentions": 2,
            "scored_entities": 1,
        }
    }


def test_stats_by_split(cli):
    assert list(json.loads(cli("stats", "sample", "--split", "dev", "--json").out)) == [
        "validation"
    ]
    lines = [line.split() for line in cli("stats", "sample").out.splitlines()]
    assert lines[0] == ["sample", "train", "validation", "test"]
    assert lines[2] == ["dialogues", "16", "6", "8"]


def test_stats_names_the_splits_that_it_leaves_out(cli, tmp_path):
    absent = cli("stats", "friends", "--data-dir", tmp_path, "--json")
    assert (absent.status, absent.out) == (1, "")
    write(tmp_path / "character-identification-tst.json", friends_file())
    result = cli("stats", "friends", "--data-dir", tmp_path, "--json")
    assert (result.status, list(json.loads(result.out))) == (0, ["test"])
    assert "The train split is left out" in result.err


def test_prepare_prints_its_folder(cli, tmp_path):
    assert cli("prepare", "sample", "-o", tmp_path).out == f"{tmp_path}\n"
    other = ["prepare", "sample", "-o", tmp_path, "--domain", "chat"]
    assert (cli(*other).status, cli(*other, "--overwrite").status) == (1, 0)
