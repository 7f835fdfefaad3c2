"""`load_dataset`, and `prepare` as plain `datasets` sees it."""

from pathlib import Path

import datasets
import msgspec
import pytest

from corefbench import load_dataset, prepare
from corefbench.errors import CorefbenchError, CorefbenchWarning
from corefbench.loaders import CORPORA, MissingDataError, load_dialogues, load_gold
from corefbench.loaders.card import Section, render_card
from corefbench.schema import SPLITS, Dialogue, Turn
from tests.loaders.sources import COREF, friends_file, mudoco_files, turns_of, write
from tests.loaders.test_ontonotes import concatenated

pytestmark = pytest.mark.slow
ignore_our_warnings = pytest.mark.filterwarnings("ignore::corefbench.errors.CorefbenchWarning")


@pytest.fixture(autouse=True)
def _datasets_stays_here(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.mktemp("datasets"))


def files_in(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def test_a_row_is_a_turn_or_a_dialogue():
    gold = load_gold("sample")
    turns = load_dataset("sample", split="test")
    assert isinstance(turns, datasets.Dataset)
    assert turns.column_names == list(Turn.__struct_fields__)
    assert msgspec.convert(list(turns), list[Turn]) == turns_of(gold)
    assert turns.info.license == "Apache-2.0"
    dialogues = load_dataset("sample", split="test", rows="dialogues")
    assert msgspec.convert(list(dialogues), list[Dialogue]) == gold.dialogues
    with pytest.raises(CorefbenchError, match="rows is 'scenes'"):
        load_dataset("sample", rows="scenes")


def test_without_a_split_and_streaming():
    whole = load_dataset("sample", domains=["chat"])
    streamed = load_dataset("sample", domains=["chat"], streaming=True)
    assert isinstance(whole, datasets.DatasetDict)
    assert isinstance(streamed, datasets.IterableDatasetDict)
    assert tuple(whole) == tuple(streamed) == SPLITS
    assert list(streamed["test"]) == list(whole["test"])
    assert set(whole["train"]["domain"]) == {"chat"}


def test_an_absent_split_is_left_out_aloud_and_all_absent_is_an_error(tmp_path):
    with pytest.raises(MissingDataError):
        load_dataset("friends", data_dir=tmp_path)
    write(tmp_path / "character-identification-tst.json", friends_file())
    with pytest.warns(CorefbenchWarning) as caught:
        assert list(load_dataset("friends", data_dir=tmp_path)) == ["test"]
    assert sum("split is left out" in str(warning.message) for warning in caught) == 2
    with pytest.raises(MissingDataError, match="character-identification-trn"):
        load_dataset("friends", split="train", data_dir=tmp_path)


@ignore_our_warnings
def test_all_corpora_have_identical_features(tmp_path, real_data):
    write(tmp_path / "character-identification-tst.json", friends_file())
    write(tmp_path / "mudoco_news.json", mudoco_files()["news"])
    concatenated(tmp_path)
    write(tmp_path / "SMS_ENG_1.coref", COREF)
    loaded = [
        load_dataset("friends", "test", data_dir=tmp_path),
        load_dataset("mudoco", "dev", data_dir=tmp_path, domains=["news"]),
        load_dataset("ontonotes-conv", "test", data_dir=tmp_path),
        load_dataset("bolt", "train", data_dir=tmp_path),
        load_dataset("gum", "test", data_dir=real_data("gum"), domains=["court"]),
        datasets.load_dataset(prepare("sample"), split="test"),
    ]
    assert all(dataset.features == loaded[0].features for dataset in loaded)
    assert len(datasets.concatenate_datasets(loaded)) == sum(map(len, loaded))


def test_a_prepared_folder_can_be_moved_and_read_without_us(tmp_path):
    own = write(tmp_path / "My scenes [2].json", friends_file())
    folder = Path(prepare(["sample", own], tmp_path / "out")).rename(tmp_path / "moved")
    plain = datasets.load_dataset(str(folder), "sample")
    assert {s: list(d) for s, d in plain.items()} == {
        s: list(d) for s, d in load_dataset("sample").items()
    }
    streamed = datasets.load_dataset(str(folder), "My-scenes-2-dialogues", streaming=True)
    assert msgspec.convert(list(streamed["train"]), list[Dialogue]) == load_dialogues(own)


@ignore_our_warnings
def test_the_card_has_licence_citation_and_what_is_left_out(tmp_path):
    concatenated(tmp_path)
    card = Path(prepare("ontonotes-conv", data_dir=tmp_path, domains=["bc"]), "README.md")
    for text in ["LDC2013T19", "does not let you publish", "@inproceedings", "only bc; altered"]:
        assert text in card.read_text()


@pytest.mark.parametrize("output", [None, "out"])
def test_changed_sources_are_never_served_stale(tmp_path, output):
    content = friends_file()
    for name in ("before", "after_"):
        content["episodes"][0]["scenes"][0]["scene_id"] = name
        source = write(tmp_path / "scenes.json", content)
        folder = prepare(source, output and tmp_path / output, overwrite=True)
        assert datasets.load_dataset(folder, "scenes", split="train")[0]["dialogue_id"] == name
        assert load_dataset(source)["train"][0]["dialogue_id"] == name
        assert len(files_in(folder)) == 3


def test_a_damaged_prepared_file_is_written_again():
    path = min(Path(prepare("sample")).rglob("*.parquet"))
    content = path.read_bytes()
    path.write_bytes(content[:100])
    prepare("sample")
    assert path.read_bytes() == content


def test_nothing_is_overwritten_unasked(tmp_path):
    write(tmp_path / "notes.txt", "mine")
    before = files_in(prepare("sample", tmp_path))
    assert files_in(prepare("sample", tmp_path)) == before
    with pytest.raises(CorefbenchError, match="overwrite=True"):
        prepare("sample", tmp_path, domains=["chat"])
    assert files_in(tmp_path) == before
    assert "notes.txt" in files_in(prepare("sample", tmp_path, domains=["chat"], overwrite=True))

    write(tmp_path / "README.md", "My project")
    with pytest.raises(CorefbenchError, match="not a card that prepare wrote"):
        prepare("sample", tmp_path, overwrite=True)
    with pytest.raises(CorefbenchError, match="is a file"):
        prepare("sample", tmp_path / "notes.txt")


@pytest.mark.posix
def test_files_that_replace_private_ones_are_private(tmp_path):
    for path in Path(prepare("sample", tmp_path)).rglob("*.parquet"):
        path.chmod(0o600)
    prepare("sample", tmp_path, domains=["chat"], overwrite=True)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*.parquet")} == {0o600}


def test_two_corpora_of_one_name_are_refused(tmp_path):
    with pytest.raises(CorefbenchError, match="would be the config sample"):
        prepare(["sample", write(tmp_path / "sample.json", friends_file())])


def test_a_card_names_and_links_a_licence_that_the_hub_does_not_list():
    gold = load_gold("sample")
    others = [corpus for corpus in CORPORA.values() if corpus.licence_id == "other"]
    assert len(others) == 3
    for corpus in others:
        card = render_card([Section(corpus.name, corpus, [gold])], {})
        assert f"license_name: {corpus.name}-terms\nlicense_link: https://" in card
        assert card.count("author = {") == card.count("\n@") > 1
    assert "license_name" not in render_card([Section("sample", CORPORA["sample"], [gold])], {})
