"""`load_dataset`, and `prepare` as plain `datasets` sees it."""

from pathlib import Path

import datasets
import msgspec
import pytest

from corefbench import export, load_dataset, prepare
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


@pytest.mark.parametrize(
    "split",
    [
        "test[:10%]",
        "test[-5:]",
        "test[3:3]",
        "validation+test",
        "train[:50%]+test[10%:]",
        datasets.Split.TEST,
        datasets.ReadInstruction("test", from_=2, to=9, unit="abs"),
        ["test[:3]", "validation"],
    ],
    ids=str,
)
def test_a_split_means_what_it_does_to_datasets(split):
    ours = load_dataset("sample", split=split)
    if str(split) == "test[3:3]":  # `datasets` refuses an empty slice of Parquet files.
        assert len(ours) == 0
        return
    theirs = datasets.load_dataset(prepare("sample"), "sample", split=split)
    pairs = zip(ours, theirs, strict=True) if isinstance(split, list) else [(ours, theirs)]
    assert all(one.to_list() == other.to_list() for one, other in pairs)


def test_all_splits_can_be_joined_and_a_slice_streamed():
    assert len(load_dataset("sample", split="all")) == sum(load_dataset("sample").num_rows.values())
    assert len([*load_dataset("sample", split="dev[:4]", streaming=True)]) == 4


def test_a_slice_needs_no_other_split(real_data):
    assert len(load_dataset("mmc", split="test[:7]", data_dir=real_data("mmc"))) == 7


def test_a_domain_is_a_configuration_and_a_split_may_stand_in_its_place():
    assert {*load_dataset("sample", "chat", split="test")["domain"]} == {"chat"}
    assert {*load_dataset("sample", name="chat")["train"]["domain"]} == {"chat"}
    assert (
        len(load_dataset("sample", "test")) == len(load_dataset("sample", "default")["test"]) == 54
    )


def test_data_files_are_paths_patterns_lists_or_a_dict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dialogues = load_dialogues("sample")
    for name, part in [("a-1", dialogues[:2]), ("a-2", dialogues[2:5]), ("b", dialogues[5:])]:
        export(part, tmp_path / "mine" / f"{name}.jsonl")
    files = {"train": "a-*.jsonl", "held_out": [Path("b.jsonl")]}
    for corpus, folder in ("mine", None), ("json", "mine"):
        both = load_dataset(corpus, data_files=files, data_dir=folder, rows="dialogues")
        assert both.num_rows == {"train": 5, "held_out": 3}
    assert len(load_dataset("mine", data_files=files, split="train[:1]+held_out[:2]")) == 3
    assert [*load_dataset("json", data_files=tmp_path / "mine/b.jsonl")] == ["train"]
    with pytest.raises(CorefbenchError, match="is no folder"):
        load_dataset("mien", data_files="mine/b.jsonl")
    with pytest.raises(CorefbenchError, match="cannot be both validation and test"):
        load_dataset("mine/b.jsonl", split="validation+test")
    export(dialogues[:1], tmp_path / "mine" / "a-3.jsonl")
    with pytest.raises(CorefbenchError, match="is in 2 files of train"):
        load_dataset("mine", data_files=files)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "test[:10"}, "cannot be read"),
        ({"split": "test[:200%]"}, "cannot be read"),
        ({"split": "tst+train"}, "no split 'tst'"),
        ({"data_files": {"my-test": "a.jsonl"}}, "cannot name a split"),
        ({"name": "music"}, "no domain 'music'"),
        ({"name": "chat", "domains": ["chat"]}, "names a domain"),
        ({"data_files": "absent.jsonl"}, "absent.jsonl"),
        ({"data_files": "https://example.org/a.jsonl"}, "local files"),
    ],
)
def test_what_datasets_cannot_take_is_named(arguments, message):
    with pytest.raises(CorefbenchError, match=message):
        load_dataset("sample", **arguments)
