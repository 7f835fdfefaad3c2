"""Every form in which people keep OntoNotes gives the same dialogues."""

import json

import datasets
import pytest

from corefbench.errors import CorefbenchError
from corefbench.loaders import MissingDataError
from tests.loaders.sources import check_schema, load_noting, mentions_of, turns_of, write


def sentence(part, speaker, text, *spans):
    return {"part_id": part, "words": text.split(), "speaker": speaker, "coref_spans": [*spans]}


FILES = {
    "bc/tv/00/tv_0005": [
        sentence(0, "Ann_Lee", "My aunt sings /.", [1, 0, 1], [2, 0, 0]),
        sentence(0, None, "Does she /?", [1, 1, 1]),
        sentence(1, "Bo", "Welcome back /-"),
    ],
    "nw/ap/00/ap_0001": [sentence(0, None, "It rose", [0, 0, 0])],
    "wb/p2.5_x/00/p2.5_x_0009": [sentence(0, "cy", "I agree", [1, 0, 0])],
    "wb/sel/00/sel_0001": [sentence(0, None, "No layer here")],
}
RECORDS = [{"document_id": name, "sentences": sentences} for name, sentences in FILES.items()]


def conll(name, *, masked=False):
    text = ""
    for part in sorted({s["part_id"] for s in FILES[name]}):
        text += f"#begin document ({name}); part {part:03}\n"
        for s in (s for s in FILES[name] if s["part_id"] == part):
            for index, word in enumerate(s["words"]):
                cell = "|".join(
                    "(" * (index == first) + str(entity) + ")" * (index == last)
                    for entity, first, last in s["coref_spans"]
                    if index in (first, last)
                )
                word, speaker = "[WORD]" if masked else word, s["speaker"] or "-"
                text += f"{name} {part} {index} {word} NN * - - - {speaker} * {cell or '-'}\n"
            text += "\n"
        text += "#end document\n"
    return text


def tree(root, suffix, language="english", **options):
    for name in FILES:
        write(root / f"data/{language}/annotations/{name}.{suffix}", conll(name, **options))


def v4(folder):
    root = folder / "conll-2012/v4/data/test"
    tree(root, "v4_gold_conll")
    tree(root, "v4_auto_conll", masked=True)
    tree(root, "v4_gold_conll", "chinese", masked=True)


def v12(folder):
    for split in ("test", "conll-2012-test"):
        tree(folder / "data" / split, "gold_skel", masked=True)
        tree(folder / "data" / split, "gold_conll")


def linked(folder):
    tree(folder / ".elsewhere/test", "gold_conll")
    (folder / "link").symlink_to(folder / ".elsewhere")
    (folder / "loop").symlink_to(folder)


def concatenated(folder):
    write(folder / "deep/test.english.v4_gold_conll", "".join(map(conll, reversed(FILES))))
    write(folder / "deep/test.chinese.v4_gold_conll", conll("bc/tv/00/tv_0005", masked=True))


def saved_to_disk(folder):
    saved = datasets.DatasetDict(test=datasets.Dataset.from_list(RECORDS))
    saved.save_to_disk(folder / "english_v12", num_shards={"test": 2})


def parquet(folder):
    datasets.Dataset.from_list(RECORDS).to_parquet(folder / "test-00000-of-00001.parquet")


def json_lines(folder):
    write(folder / "test.jsonl", "\n".join(map(json.dumps, RECORDS)))
    write(folder / "test.scores.json", {"f1": 0.5})


@pytest.mark.parametrize(
    "form", [v4, v12, linked, concatenated, saved_to_disk, parquet, json_lines]
)
def test_forms(tmp_path, form):
    form(tmp_path)
    gold, notes = load_noting("ontonotes-conv", data_dir=tmp_path)
    check_schema(gold)
    assert [(t.dialogue_id, t.domain, t.speakers, t.text) for t in turns_of(gold)] == [
        ("bc/tv/00/tv_0005_0", "bc", ["Ann_Lee"], "My aunt sings ."),
        ("bc/tv/00/tv_0005_0", "bc", [], "Does she ?"),
        ("bc/tv/00/tv_0005_1", "bc", ["Bo"], "Welcome back -"),
        ("wb/p2.5_x/00/p2.5_x_0009_0", "wb", ["cy"], "I agree"),
    ]
    assert mentions_of(gold) == [("My", "2"), ("My aunt", "1"), ("she", "1"), ("I", "1")]
    assert gold.variant == "altered"
    assert "should have 95 dialogues" in notes
    with pytest.raises(MissingDataError):
        load_noting("ontonotes-conv", "train", data_dir=tmp_path)


def test_domains(tmp_path):
    concatenated(tmp_path)
    gold, _ = load_noting("ontonotes-conv", data_dir=tmp_path, domains=["wb"])
    assert (gold.domains, len(gold.dialogues)) == (("wb",), 1)
    with pytest.raises(CorefbenchError, match="no dialogue of tc"):
        load_noting("ontonotes-conv", data_dir=tmp_path, domains=["tc"])


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (RECORDS * 2, "record 5: bc/tv/00/tv_0005 is repeated"),
        ([*RECORDS, {"document_id": "bc/x"}], "record 5: .* `sentences`"),
        ([{"document_id": "bc/x", "sentences": [sentence(0, "A", "Hi", [1, 0, 1])]}], "outside"),
    ],
)
def test_bad_records(tmp_path, records, message):
    write(tmp_path / "test.json", records)
    with pytest.raises(CorefbenchError, match=message):
        load_noting("ontonotes-conv", data_dir=tmp_path)


@pytest.mark.parametrize(("form", "suffix"), [(parquet, "parquet"), (saved_to_disk, "arrow")])
def test_cut_off_records(tmp_path, form, suffix):
    form(tmp_path)
    path = min(tmp_path.rglob(f"*.{suffix}"))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(CorefbenchError, match="cut off or damaged"):
        load_noting("ontonotes-conv", data_dir=tmp_path)


def test_two_copies_in_one_place(tmp_path):
    for version in ("v4", "v12"):
        write(tmp_path / f"{version}-test.json", RECORDS)
    with pytest.raises(CorefbenchError, match="tv_0005_0 twice"):
        load_noting("ontonotes-conv", data_dir=tmp_path)


def test_a_source_called_dev_is_not_the_validation_split(tmp_path):
    name = "bc/tv/00/tv_0005"
    write(tmp_path / "test/wb/dev_09_c2e/00/dev_09_c2e_0009.gold_conll", conll(name))
    assert load_noting("ontonotes-conv", data_dir=tmp_path)[0].dialogues
    with pytest.raises(MissingDataError):
        load_noting("ontonotes-conv", "validation", data_dir=tmp_path)
