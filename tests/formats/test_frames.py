"""Predictions that went through a data frame, and JSON in other arrangements."""

import gzip
import json
import tracemalloc

import pytest

from corefbench import CorefbenchError, PredictedMention, evaluate, load_gold, run
from corefbench.formats import predictions_of, read_predictions
from tests.builders import TOY, as_lines, perfect_rows, save


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "pred.jsonl"
    run("rules", load_gold("sample"), path)
    return path


def through_pandas(path):
    import pandas as pd

    return pd.read_json(path, lines=True)


def through_datasets(path):
    import datasets

    return datasets.Dataset.from_json(str(path), cache_dir=str(path.parent / "cache"))


SAVED = {
    "lines": lambda old, new: through_pandas(old).to_json(new, orient="records", lines=True),
    "indented": lambda old, new: through_pandas(old).to_json(new, orient="records", indent=2),
    "columns": lambda old, new: through_pandas(old).to_json(new),
    "parquet": lambda old, new: through_pandas(old).to_parquet(new),
    "nan": lambda old, new: save(new, json.dumps(through_pandas(old).to_dict("records"))),
    "datasets": lambda old, new: through_datasets(old).to_json(new),
    "both": lambda old, new: through_datasets(old).to_pandas().to_json(new, orient="records"),
}
IN_MEMORY = {
    "frame": through_pandas,
    "nullable": lambda path: through_pandas(path).convert_dtypes(),
    "indexed": lambda path: through_pandas(path).set_index(["dialogue_id", "turn"]),
    "dataset": through_datasets,
    "numpy": lambda path: through_datasets(path).with_format("numpy"),
    "arrow": lambda path: through_datasets(path).data.table,
    "batch": lambda path: through_datasets(path)[:],
    "both": lambda path: through_datasets(path).to_pandas(),
}


@pytest.mark.slow
@pytest.mark.parametrize("trip", SAVED)
def test_saved_frames_score_the_same(original, tmp_path, trip):
    SAVED[trip](original, tmp_path / "copy")
    assert evaluate(tmp_path / "copy").to_dict() == evaluate(original).to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("trip", IN_MEMORY)
def test_frames_in_memory_score_the_same(original, trip):
    file = predictions_of(IN_MEMORY[trip](original))
    assert file.header == read_predictions(original).header
    assert evaluate(file).to_dict() == evaluate(original).to_dict()


def test_records_and_columns_of_mentions_are_taken():
    mentions = [{"start": 0, "end": 1, "entity": 7}]
    for given in [PredictedMention(0, 1, 7)], {"start": [0.0], "end": [1], "entity": [7]}:
        [(_, row)] = predictions_of([{"dialogue_id": "d", "turn": 0, "mentions": given}]).rows
        assert row["mentions"] == mentions


@pytest.mark.parametrize(
    ("change", "message"), [({"turn": 0.5}, "turn"), ({"mentions": None}, "mentions")]
)
def test_what_no_frame_makes_is_still_refused(tmp_path, change, message):
    first, *rest = perfect_rows()
    with pytest.raises(CorefbenchError, match=f"line 1: .*{message}"):
        evaluate(save(tmp_path / "p", [first | change, *rest]), TOY)


ARRANGEMENTS = {
    "joined": lambda rows: "".join(map(json.dumps, rows)),
    "indented": lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
    "fenced": lambda rows: f"// exported\n```json\n{as_lines(rows)}# done\n```",
    "commas": lambda rows: ",\n".join(map(json.dumps, rows)) + ",",
    "arrays": lambda rows: as_lines([rows[:2], rows[2:]]),
    "shards": lambda rows: as_lines(rows[:3]).rstrip() + as_lines(rows[3:]),
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_rows_in_any_arrangement(tmp_path, arrangement):
    path = save(tmp_path / "p", ARRANGEMENTS[arrangement](perfect_rows()))
    assert [row for _, row in read_predictions(path).rows] == perfect_rows()


def test_rows_of_a_long_array_keep_their_lines(tmp_path):
    rows = [{"dialogue_id": "d", "turn": turn} for turn in range(100)]
    text = json.dumps(rows, indent=1)
    assert read_predictions(save(tmp_path / "p", text)).rows == [
        *zip(range(2, 400, 4), rows, strict=True)
    ]
    with pytest.raises(CorefbenchError, match="cut off"):
        read_predictions(save(tmp_path / "p", text[:-1]))


def test_rows_under_a_key_are_named(tmp_path):
    with pytest.raises(CorefbenchError, match=r"\['data'\] starts no format"):
        read_predictions(save(tmp_path / "p", [{"data": perfect_rows()}]))


@pytest.mark.parametrize("start", ["", '{"corefbench": {}}\n', '{"doc_key": "d"}\n', "["])
def test_checking_stops_at_a_hundred_problems(tmp_path, start):
    path = save(tmp_path / "p", gzip.compress(start.encode() + b"{}\n" * 5_000_000, 1))
    tracemalloc.start()
    try:
        with pytest.raises(CorefbenchError, match=r"at least 100 problems|starts no format"):
            read_predictions(path)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()
