"""What a run was made under stays with its predictions, and no copy of the gold is scored."""

import json

import pytest

import corefbench
from corefbench import CorefbenchError, CorpusSpec, evaluate, export_predictions, load_gold, run
from tests.builders import TOY, perfect_rows, save

pytestmark = pytest.mark.filterwarnings("ignore:.*(left out|lost a referent|singletons|no tree)")
FORMATS = ["turns", "conll", "conllu", "conllua", "jsonlines", "marked"]


class Offline:
    def resolve_dialogue(self, turns):
        return [[{"start": 0, "end": 1, "entity": 1}] for _ in turns]


RUNS = {
    "given": ("rules", {"gold_mentions": True}),
    "offline": (Offline(), {}),
    "trial": ("rules", {"max_dialogues": 3}),
    "rules": ("rules", {"singletons": "keep"}),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", RUNS)
def test_conditions_survive_an_export_and_a_second_one(tmp_path, cli, kind, format):
    system, options = RUNS[kind]
    made = run(system, CorpusSpec("sample"), tmp_path / "p", **options).evaluation
    export_predictions(tmp_path / "p", None, tmp_path / "first", format=format)
    assert cli("export", tmp_path / "first", "-o", tmp_path / "second.conll").status == 0
    for name in ("first", "second.conll"):
        again = evaluate(tmp_path / name, CorpusSpec("sample"))
        assert (again.signature, again.scores.conll_f1) == (made.signature, made.scores.conll_f1)
        assert again.header.online == (kind != "offline")


@pytest.mark.parametrize("format", ["conll", "conllu", "conllua"])
def test_conditions_survive_in_the_golds_own_layout(tmp_path, format):
    corefbench.export(TOY.dialogues, key := tmp_path / "key", format=format)
    run("rules", CorpusSpec(key), tmp_path / "p", gold_mentions=True)
    export_predictions(tmp_path / "p", None, tmp_path / "out")
    assert evaluate(tmp_path / "out", key).signature.gold_mentions
    with pytest.raises(CorefbenchError, match="with gold mentions"):
        evaluate(tmp_path / "out", key, gold_mentions=False)


def test_an_ordinary_run_is_exported_without_a_mark(tmp_path):
    run("rules", CorpusSpec("sample"), tmp_path / "p")
    export_predictions(tmp_path / "p", None, tmp_path / "out.conll")
    assert "corefbench" not in (tmp_path / "out.conll").read_text()


def test_a_runs_rules_are_evals_unless_others_are_chosen(tmp_path):
    path, options = tmp_path / "p", {"plurals": "true"}
    made = run("rules", load_gold("sample"), path, options=options, plurals="split-antecedent")
    assert evaluate(path).to_dict() == made.evaluation.to_dict()
    assert evaluate(path, singletons="keep").signature.plurals == "split-antecedent"
    assert evaluate(path, plurals="drop").signature.plurals is None
    assert evaluate(path, convention="conll", plurals="drop").signature.singletons == "keep"
    with pytest.raises(CorefbenchError, match="which conll cannot hold"):
        export_predictions(path, None, tmp_path / "out.conll")


def test_rows_in_memory_keep_their_conditions():
    made = run("rules", TOY, gold_mentions=True, singletons="keep")
    assert evaluate(made.rows, TOY).signature == made.evaluation.signature


RECORD = {"doc_key": "d", "sentences": [[*"abcde"]], "clusters": [[[0, 0], [2, 2]]]}


@pytest.mark.parametrize(
    ("key", "answers"),
    [("predictions", [[[0, 0], [4, 4]]]), ("sys", [[[0, 0], [4, 4]]]), ("predictions", [])],
)
def test_clusters_under_another_key_must_be_chosen(tmp_path, key, answers):
    gold, path = save(tmp_path / "gold", [RECORD]), save(tmp_path / "p", [RECORD | {key: answers}])
    with pytest.raises(CorefbenchError, match=f"`clusters` and '{key}'.*predictions_key='{key}'"):
        evaluate(path, gold)
    assert evaluate(path, gold, predictions_key=key).scores.conll_f1 < 0.5
    assert evaluate(path, gold, predictions_key="clusters").scores.conll_f1 == 1


def test_other_layers_and_a_named_copy_of_the_gold_are_no_answers(tmp_path):
    extras = {
        "ner": [[[0, 0, "PER"]]],
        "gold_clusters": [[[1, 1]]],
        "constituents": [],
        "x": [[0, 1]],
    }
    gold = save(tmp_path / "gold", [RECORD])
    assert evaluate(save(tmp_path / "p", [RECORD | extras]), gold).scores.conll_f1 == 1


def test_mentions_under_another_key_must_be_chosen(tmp_path, cli):
    rows = [row | {"predicted": row["mentions"][:1]} for row in perfect_rows()]
    for predictions in rows, save(tmp_path / "p", rows):
        with pytest.raises(CorefbenchError, match="`mentions` and 'predicted'"):
            evaluate(predictions, TOY)
        assert evaluate(predictions, TOY, predictions_key="predicted").scores.conll_f1 < 0.6
    corefbench.export(TOY.dialogues, tmp_path / "gold")
    flags = "--corpus", tmp_path / "gold", "--predictions-key", "predicted", "--json"
    assert json.loads(cli("eval", tmp_path / "p", *flags).out)["conll_f1"] < 0.6


@pytest.mark.parametrize(
    "extra",
    [
        {"predicted_coreference": [[[0, 0], [4, 4]]]},
        {"coreference_pred": [[[0, 0], [4, 4]]]},
        {"predicted_labels": [0, 0, 0, 0, 1]},
        {"predictions": "[[[0, 0], [4, 4]]]"},
        {"predictions": {"0": [[0, 0, "a"]]}},
        {"mine": [[[0.0, 0.0], [4.0, 4.0]]]},
        {"coreference": [[{"start": 0, "end": 0}]]},
    ],
)
def test_a_second_key_of_any_shape_is_neither_scored_nor_exported_as_the_gold(tmp_path, cli, extra):
    gold, path = save(tmp_path / "gold", [RECORD]), save(tmp_path / "p", [RECORD | extra])
    with pytest.raises(CorefbenchError, match="either may hold the predictions"):
        evaluate(path, gold)
    assert "either may hold" in cli("export", path, "-o", tmp_path / "out.conll").err


def test_jsonlines_is_exported_with_its_predictions(tmp_path, cli):
    path = save(tmp_path / "p", [RECORD | {"predicted_clusters": [[[0, 0], [4, 4]]]}])
    assert cli("export", path, "-o", tmp_path / "out.conll").status == 0
    assert evaluate(tmp_path / "out.conll", save(tmp_path / "g", [RECORD])).scores.conll_f1 < 0.5


def test_conditions_are_neither_shed_in_a_table_nor_left_to_another_run(tmp_path, cli):
    marked = tmp_path / "given.conll"
    run("rules", CorpusSpec("sample"), tmp_path / "given", gold_mentions=True)
    export_predictions(tmp_path / "given", None, marked)
    for convert in (corefbench.load_dataset, lambda p: corefbench.prepare(p, tmp_path / "table")):
        with pytest.raises(CorefbenchError, match="conditions a table would lose"):
            convert(marked)
    run("rules", CorpusSpec("sample"), tmp_path / "plain")
    export_predictions(tmp_path / "plain", CorpusSpec(marked), tmp_path / "onto.conll")
    assert not evaluate(tmp_path / "onto.conll", CorpusSpec("sample")).signature.gold_mentions
    assert cli("export", marked, "--no-labels", "-o", tmp_path / "blind.conll").status == 0
