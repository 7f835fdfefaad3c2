"""Predictions from memory, and the recipes in docs/training-loops.md as they are printed."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from corefbench import CorefbenchError, compare, evaluate, report

MANUAL = Path(__file__).parents[2] / "docs" / "training-loops.md"


def recipe(number):
    names = {}
    exec(re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[number], names)
    return names


def dicts(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def frame(path):
    return pd.read_json(path, lines=True)


def dataset(path):
    from datasets import Dataset

    return Dataset.from_list(dicts(path)[1:])


FORMS = [
    dicts,
    frame,
    lambda path: iter(dicts(path)),
    pytest.param(dataset, marks=pytest.mark.slow),
]


@pytest.mark.parametrize("form", FORMS)
def test_rows_score_as_their_file_does(files, gold, form, tmp_path):
    good, poor = files["good"], files["poor"]
    assert evaluate(form(good), gold).to_dict()["metrics"] == evaluate(good).to_dict()["metrics"]
    expected = compare({"a": [good, poor], "b": poor}, gold)
    found = compare({"a": [form(good), form(poor)], "b": form(poor)}, gold)
    assert found.differences == expected.differences
    assert [s.name for s in compare([form(poor), form(good)], gold).systems] == [
        "system 2",
        "system 1",
    ]
    report(form(good), gold, tmp_path / "r.html")
    assert f'"headline">{100 * evaluate(good).scores.conll_f1:.2f}<' in (
        tmp_path / "r.html"
    ).read_text("utf-8")


def test_tables_may_be_shards_and_paths_may_come_from_a_generator(files, gold):
    rows, whole = frame(files["good"]), evaluate(files["good"]).scores.conll_f1
    assert evaluate([rows[:40], rows[40:]]).scores.conll_f1 == whole
    assert evaluate(files["good"].parent.glob("good.jsonl")).scores.conll_f1 == whole


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (None, "not None"),
        ([], "no prediction"),
        ([[[0, 1], [3, 4]]], "is not an object"),
        ([{"turn": 0}], "no `dialogue_id`"),
        (pd.DataFrame({"text": ["Hi"]}), "no `dialogue_id`"),
    ],
)
def test_what_is_no_predictions_is_refused(gold, rows, message):
    with pytest.raises(CorefbenchError, match=message):
        evaluate(rows, gold)


def test_a_table_is_no_gold(files):
    with pytest.raises(CorefbenchError, match="comes from `load_gold`"):
        evaluate(files["good"], frame(files["good"]))


def test_the_recipe_for_rows(capsys):
    assert recipe(0)["result"].scores.metrics["muc"].precision > 0.9
    assert "first person" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_trainer_keeps_the_checkpoint_with_the_best_conll_f1(tmp_path, monkeypatch):
    pytest.importorskip("accelerate")
    monkeypatch.chdir(tmp_path)
    trainer = recipe(1)["trainer"]
    by_rule = recipe(0)["result"].scores.conll_f1
    assert trainer.evaluate()["eval_conll_f1"] == trainer.state.best_metric > 0.8 * by_rule
