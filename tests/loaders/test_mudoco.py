import pytest

from corefbench.errors import CorefbenchError
from tests.loaders.sources import (
    check_schema,
    load_noting,
    mentions_of,
    mudoco_files,
    span,
    turns_of,
    write,
)


def load(folder, files, split="dev"):
    for domain, content in files.items():
        write(folder / f"mudoco_{domain}.json", content)
    gold, notes = load_noting("mudoco", split, data_dir=folder, domains=list(files))
    check_schema(gold)
    return gold, notes


def test_parts_are_joined_across_domains(tmp_path):
    gold, _ = load(tmp_path, mudoco_files())
    assert [(t.turn, t.source_id, t.domain, *t.speakers) for t in turns_of(gold)] == [
        (0, "1", "music", "user"),
        (1, "2", "news", "system"),
        (2, "4", "music", "system"),
    ]
    assert gold.domains == ("music", "news")


def test_mentions_and_entities(tmp_path):
    gold, _ = load(tmp_path, mudoco_files())
    # "songs" is widened from "song", and the two "it" meet in a turn that is absent.
    assert mentions_of(gold) == [
        ("I", "0"),
        ("Zed", "1"),
        ("songs", "2"),
        ("He", "1"),
        ("it", "3"),
        ("it", "3"),
    ]
    labels = [(m.entity_types, m.reference_types) for t in turns_of(gold) for m in t.mentions]
    assert labels[0] == (["person"], ["personal_pronoun"])
    assert labels[3] == ([], [])


def test_tokens_do_not_depend_on_the_annotation(tmp_path):
    files = mudoco_files()
    annotated, _ = load(tmp_path, files)
    for content in files.values():
        for turn in content["dialogs"]["d"]["turns"]:
            turn.update(named_entities={}, references={}, links=[])
    bare, _ = load(tmp_path, files)
    tokens = [turn.tokens for turn in turns_of(bare)]
    assert tokens == [turn.tokens for turn in turns_of(annotated)]
    assert tokens[:2] == [["I", "'d", "like", "Zed", "songs"], ["He", "is", "n't", "touring"]]


def test_bad_records_cost_counted_warnings(tmp_path):
    files = mudoco_files()
    part = files["news"]["dialogs"]["d"]
    part["turns"][0]["links"] += [
        [span(2, 0, 99), span(2, 2, 3), "He"],
        [{**span(2, 0, 2), "text": "It"}],
    ]
    part["turns"] += [{"number": 1, "utterance": "Again"}, {"number": "five"}]
    part["split"] = "train"
    files["news"]["dialogs"]["e"] = {"split": "nowhere", "turns": []}
    gold, notes = load(tmp_path, files)
    assert len(mentions_of(gold)) == 6
    for note in [
        "cover no text of their turn left out: 2",
        "other text than they name: 1 (first: d: 'It' at 'He')",
        "malformed spans left out: 1",
        "malformed turns left out: 1",
        "malformed dialogues left out: 1",
        "repeated turns kept once: 1",
        "first part: 1",
    ]:
        assert note in notes


def test_a_split_without_dialogues_is_an_error(tmp_path):
    with pytest.raises(CorefbenchError, match="mudoco/test has no dialogue"):
        load(tmp_path, mudoco_files(), "test")


def test_an_own_file_of_several_splits_never_passes_for_one(tmp_path):
    content = mudoco_files()["news"]
    content["dialogs"]["e"] = {**content["dialogs"]["d"], "split": "test"}
    path = write(tmp_path / "mine.json", content)
    gold, _ = load_noting(path, None)
    assert (gold.split, len(gold.dialogues)) == (None, 2)
    with pytest.raises(CorefbenchError, match="mixes the splits test, validation"):
        load_noting(path, "test")
