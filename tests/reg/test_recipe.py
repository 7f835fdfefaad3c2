import json
import runpy
import shutil
from pathlib import Path
from xml.etree import ElementTree

import lightgbm
import numpy as np
import pytest

from corefbench import CorefbenchError, CorefbenchWarning, TextMention, get_task, load_system, run
from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import TrainingJob, train_model
from corefbench.baselines.reg.model import Items, RegSettings, fit
from corefbench.baselines.thresholds import Curve
from corefbench.tasks.live import pronoun_or_name
from tests.builders import gold_of, marked

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "mudoco_reg.py"
ALONE = ("user: did Ann=a/P call ?", "system: yes , she=a/Pp did")
RIVALS = ("user: did Ann=a/P see Bo=b/P ?", "system: yes , Ann=a/P did")
TALKS = [marked(*lines, name=str(n)) for n, lines in enumerate([ALONE, RIVALS] * 20)]


def train(recipe, folder, dialogues=TALKS, **options):
    job = TrainingJob(
        recipe=recipe, train=dialogues, validation=gold_of(*TALKS[:4]), output=folder, **options
    )
    train_model(job)
    return folder


@pytest.fixture(scope="module", params=["reg", "reg-plus"])
def folder(request, tmp_path_factory):
    return train(request.param, tmp_path_factory.mktemp("reg"), settings={"trees": "60"})


def test_a_saved_model_has_learnt_the_rule(folder):
    model = load_system(folder)
    assert run(model, gold_of(*TALKS[:6]), task=get_task("reg")).evaluation.scores.headline == 1
    ann, bo = TextMention(4, 7, "Ann", "a"), TextMention(12, 14, "Bo", "b")
    reply = ("system", "yes,", [])
    assert pronoun_or_name(model, [("user", "did Ann call?", [ann]), reply], "a") == "pronoun"
    assert pronoun_or_name(model, [("user", "did Ann see Bo?", [ann, bo]), reply], "a") == "name"
    assert (
        pronoun_or_name(model.fork(), [("user", "did Ann call?", [ann]), reply], "a") == "pronoun"
    )
    eager = load_system(folder, {"threshold": "0"})
    assert pronoun_or_name(eager, [("user", "did Ann see Bo?", [ann, bo]), reply], "a") == "pronoun"


def test_the_folder_holds_text_trees_importances_and_a_plot(folder):
    assert lightgbm.Booster(model_file=folder / "model.txt").num_trees() > 1
    importances = read_manifest(folder).training["importances"]
    assert sum(importances.values()) == pytest.approx(1)
    assert importances["cluster_size"] == 0
    plot = ElementTree.parse(folder / "precision-recall.svg")
    assert plot.find("{*}polyline").get("points").split() == ["440.0,40.0", "440.0,190.0"]


def test_damage_is_refused_and_other_line_ends_are_not(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    trees = (copy / "model.txt").read_bytes()
    (copy / "model.txt").write_bytes(trees.replace(b"\n", b"\r\n"))
    assert load_system(copy).booster.num_trees() == load_system(folder).booster.num_trees()
    (copy / "model.txt").write_bytes(trees[: len(trees) // 2])
    with pytest.raises(CorefbenchError, match="damaged"):
        load_system(copy)


def test_the_command_line(cli, tmp_path):
    trained = cli("train", "reg", "--corpus", "sample", "-o", tmp_path, "--set", "min_leaf_items=2")
    assert "is_last_mentioned_entity" in trained.err
    result = cli("run", tmp_path, "--task", "reg", "--corpus", "sample", "--split", "dev", "--json")
    recorded = read_manifest(tmp_path).training["validation"]["f1"]
    assert json.loads(result.out)["metrics"]["pronoun"]["f1"] == pytest.approx(recorded)
    assert "--task" in cli("run", tmp_path, "--corpus", "sample").err
    assert (
        "cannot do --task pairs"
        in cli("run", tmp_path, "--corpus", "sample", "--task", "pairs").err
    )


def test_jobs_that_make_no_sense(tmp_path):
    with pytest.raises(CorefbenchError, match="reg has no use for `epochs`"):
        train("reg", tmp_path, epochs=3)
    with pytest.raises(CorefbenchError, match="needs both pronouns and names"):
        train("reg", tmp_path, TALKS[::2])
    with pytest.warns(CorefbenchWarning, match="nothing to split on"):
        train("reg", tmp_path, TALKS[:2])


def test_the_curve_and_its_thresholds():
    curve = Curve.of([0.9, 0.8, 0.6, 0.6, 0.4, 0.2], [True, True, False, False, True, False])
    assert curve.precision.tolist() == [1, 1, 0.5, 0.6, 0.5]
    assert curve.best_threshold(beta=0.5) == pytest.approx(0.7)
    assert curve.best_threshold(beta=2) == pytest.approx(0.3)
    assert curve.at(0.4) == pytest.approx(
        {"threshold": 0.4, "precision": 0.6, "recall": 1, "f1": 0.75}
    )
    assert curve.at(0.95)["f1"] == 0


def test_the_default_threshold_gives_up_recall_for_precision():
    ambiguous = [marked(RIVALS[0], ALONE[1])] * 12
    items = Items.of(TALKS + ambiguous)
    for settings, called in [(RegSettings(), 20), (RegSettings(beta=2), 52)]:
        assert fit(settings, items, items, 0)[0].decide(items).sum() == called


def test_cross_validation_keeps_dialogues_apart():
    benchmark = runpy.run_path(str(BENCHMARK))["out_of_fold"]
    items, judged = Items.of([marked(*ALONE, *RIVALS)] * 20), []

    class Spy:
        def __init__(self, train, tuning):
            self.parts = [set(train.dialogue), set(tuning.dialogue)]

        def decide(self, held_out):
            assert sum(map(len, [*self.parts, set(held_out.dialogue)])) == 20
            judged.extend(held_out.dialogue)
            return held_out.pronoun

    benchmark.__globals__["fit"] = lambda _, train, tuning, seed: (Spy(train, tuning), None)
    assert np.array_equal(benchmark(RegSettings(), items, 0), items.pronoun)
    assert sorted(judged) == items.dialogue.tolist()
