import json
import random
import runpy
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from math import prod
from pathlib import Path

import pytest
import torch

from corefbench import CorefbenchError, CorefbenchWarning, get_task, load_system, run
from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.pair import learning
from corefbench.baselines.pair.inputs import all_pairs
from corefbench.baselines.pair.networks import JoinedLinear, chain_probabilities
from corefbench.baselines.recipes import TrainingJob, train_model
from corefbench.tasks.pairs.subsets import FULL_SUBSET, Subset
from tests.builders import gold_of, marked, utterances

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "mudoco_pairs.py"
TALKS = [
    marked(
        f"user: play {song}=s/E by {singer}=a/P for me=u/Pp",
        "system:",
        "system: I=y/Pp found the=1/d song=s/Ec for you=u/Pp",
        "user: is it=s/Ep by her=a/Pp ?",
        name=song + singer,
    )
    for song, singer in product(["Blue", "Rain"], ["Ann", "Eve"])
]
SMALL = {"hidden": 32, "second_hidden": 32, "dropout": 0, "learning_rate": 0.01, "epochs": 50}


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    rng, path = random.Random(0), tmp_path_factory.mktemp("vectors") / "glove.txt"
    words = sorted({token for talk in TALKS for turn in talk.turns for token in turn.tokens})
    path.write_text(
        "".join(" ".join([w, *(str(rng.gauss()) for _ in range(8))]) + "\n" for w in words)
    )
    return path


def train(recipe, folder, **options):
    options = {"train": TALKS * 4, "settings": SMALL} | options
    train_model(TrainingJob(recipe=recipe, validation=gold_of(*TALKS), output=folder, **options))
    return folder


@pytest.fixture(
    scope="module", params=["pair", "pair-plus", "pair-plus in context", "pair-plus twice"]
)
def folder(request, vectors, bert, tmp_path_factory):
    recipe, _, variant = request.param.partition(" ")
    source = {"encoder": str(bert)} if variant == "in context" else {"vectors": vectors}
    settings = SMALL | {"networks": 2 if variant == "twice" else 1}
    return train(recipe, tmp_path_factory.mktemp("pair"), settings=settings, **source)


def test_a_saved_model_has_learnt_its_pairs_and_resolves_given_mentions(folder):
    model = load_system(folder)
    assert run(model, gold_of(*TALKS), task=get_task("pairs")).evaluation.scores.headline == 1
    assert run(model, gold_of(*TALKS), gold_mentions=True).evaluation.scores.conll_f1 == 1
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".safetensors"}


def test_later_turns_and_other_dialogues_change_no_probability(folder):
    resolver = load_system(folder)
    model = resolver.model
    torch.manual_seed(0)
    for parameter in model.network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    online = [p for turn in utterances(TALKS[1]) for p in resolver.probabilities(turn).values()]
    examples = learning.examples_of(TALKS[:2])
    if model.context:
        examples = learning.in_context(examples, model.context, model.settings.context_turns)
    one, other = (example.mentions for example in examples)
    pairs = [*all_pairs(0, len(one)), *all_pairs(len(one), len(one + other))]
    context = [vectors for example in examples for vectors in example.context]
    at_once = model.network(model.inputs(one + other, pairs, context)).sigmoid()
    assert max(online) - min(online) > 0.01
    assert at_once[-len(online) :].tolist() == pytest.approx(online, abs=1e-5)


def test_forks_share_the_weights_and_no_dialogue(folder):
    resolver = load_system(folder)

    def judge(talk):
        fork = resolver.fork()
        assert fork.model is resolver.model
        return [fork.probabilities(turn) for turn in utterances(talk)]

    alone = [judge(talk) for talk in TALKS]
    resolver.probabilities(utterances(TALKS[0])[0])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(judge, TALKS * 3)) == alone * 3


def test_a_task_or_subset_that_does_not_fit(folder, cli):
    def error(*options):
        return cli("run", folder, "--corpus", "sample", *options).err

    assert "Run it with --task pairs, or with --gold-mentions" in error()
    assert "cannot do --task reg" in error("--task", "reg")
    other = ["--task", "pairs", "--subset", "ext-core-core"]
    assert "Pass --subset ext-ext-ext" in error(*other)
    assert error(*other, "--option", "subset=ext-core-core") == ""
    assert "unknown setting 'treshold'" in error("--option", "treshold=1")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", "x"),
        ("vocabulary.json", '["a"]'),
        ("vocabulary.json", "[1]"),
        ("vocabulary.json", "{}"),
    ],
)
def test_a_damaged_folder_is_refused(folder, tmp_path, name, content):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_text(content)
    with pytest.raises(CorefbenchError, match=name):
        load_system(copy)


def test_the_defaults_are_the_papers_and_the_seed_decides_the_weights(vectors, tmp_path):
    folders = [
        train("pair", tmp_path / str(n), vectors=vectors, settings={}, epochs=1, seed=seed)
        for n, seed in enumerate([0, 0, 1])
    ]
    first, same, other = ((folder / "model.safetensors").read_bytes() for folder in folders)
    assert first == same != other
    paper = {"dropout": 0.82, "batch_size": 390, "learning_rate": 0.001, "threshold": 0.5}
    assert paper.items() <= read_manifest(folders[0]).settings.items()
    assert load_system(folders[0]).model.network.rest[2].weight.shape == (997, 695)


def test_negatives_are_subsampled_in_training_only(vectors, tmp_path):
    model = load_system(train("pair", tmp_path, vectors=vectors, settings={}, epochs=1)).model
    examples = learning.examples_of(TALKS)
    (batch,) = learning._balanced_pairs(model, examples, random.Random(0))()
    assert (len(batch.coreferent), batch.coreferent.sum()) == (40, 20)
    assert learning.curve_of(model, examples).precision[-1] == 20 / (4 * 36)


@pytest.mark.parametrize("recipe", ["pair", "pair-plus"])
def test_an_ensemble_averages_networks_that_each_learnt_the_pairs(vectors, tmp_path, recipe):
    train(recipe, tmp_path, vectors=vectors, settings=SMALL | {"networks": 2})
    model = load_system(tmp_path).model
    examples = learning.examples_of(map(Subset.named(FULL_SUBSET).apply, TALKS))
    inputs, coreferent = learning._batch(model, examples)
    one, other = (member(inputs) for member in model.network.members)
    assert (one > 0).tolist() == (other > 0).tolist() == coreferent.tolist()
    assert not torch.allclose(one, other, atol=0.1)
    assert torch.allclose(model.network(inputs), (one + other) / 2)


def test_the_first_layer_is_a_linear_layer_over_the_concatenation():
    layer = JoinedLinear(vector=3, words=2, features=4, outputs=5)
    vectors, words, features = torch.rand(3, 3), torch.tensor([[2, 0], [2, 1]]), torch.rand(2, 4)
    joined = torch.cat([vectors[words].flatten(1), features], dim=1)
    expected = joined @ torch.cat([*layer.weights], dim=1).T + layer.bias
    assert torch.allclose(layer(vectors, words, features), expected, atol=1e-6)


def test_chain_probabilities_equal_the_sum_over_all_choices():
    choices = torch.rand(4, 4, generator=torch.Generator().manual_seed(0)).tril()
    choices /= choices.sum(dim=1, keepdim=True)
    expected = torch.zeros(4, 4)
    for drawn in product(*(range(n + 1) for n in range(4))):
        entities = torch.arange(4)
        for mention, antecedent in enumerate(drawn):
            entities[mention] = entities[antecedent]
        chance = prod(choices[pair] for pair in enumerate(drawn))
        expected += chance * (entities[:, None] == entities)
    assert torch.allclose(chain_probabilities(choices), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "cpu"}, "no use for `preset`"),
        ({"encoder": "bert"}, "Choose one"),
        ({"settings": {"context_turns": "1"}}, "context_turns needs an encoder"),
        ({"subset": "core"}, "unknown subset"),
        ({"train": [marked("user: Ann=a she=a")]}, "training data has no coreferent pairs"),
        ({"settings": {"dropout": "1"}}, "bad setting"),
    ],
)
def test_jobs_that_make_no_sense(vectors, tmp_path, options, message):
    with pytest.raises(CorefbenchError, match=message):
        train("pair", tmp_path, vectors=vectors, **options)


def test_vectors_of_another_language_are_pointed_out(tmp_path):
    (tmp_path / "v.txt").write_text("by 1 2\nhund 3 4\n")
    with pytest.warns(CorefbenchWarning, match="only 12% of the tokens"):
        train("pair", tmp_path / "model", vectors=tmp_path / "v.txt", settings={}, epochs=1)


def test_an_encoders_table_gives_the_vectors_and_the_model_then_stands_alone(
    bert, cli, tmp_path, monkeypatch, capsys
):
    from transformers import AutoModel, AutoTokenizer

    encoder, folder = shutil.copytree(bert, tmp_path / "bert"), tmp_path / "pair-plus-ext-core-core"
    sample = ["--corpus", "sample", "--subset", "ext-core-core"]
    cli("train", "pair-plus", *sample, "--encoder", encoder, "--epochs", 2, "-o", folder)
    shutil.rmtree(encoder)
    pieces = AutoTokenizer.from_pretrained(bert).encode("zebra", add_special_tokens=False)
    table = AutoModel.from_pretrained(bert).get_input_embeddings().weight
    saved = load_system(folder).model.vectors.means([("zebra",)])
    assert len(pieces) > 1
    assert torch.allclose(saved, table[pieces].mean(dim=0), atol=1e-6)

    def f1(split):
        result = cli("run", folder, "--task", "pairs", *sample, "--split", split, "--json")
        return json.loads(result.out)["metrics"]["pairs"]["f1"]

    assert f1("dev") == pytest.approx(read_manifest(folder).training["best_on_validation"]["f1"])
    expected = f"{100 * f1('test'):.2f}"
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), "--recipe", "pair-plus", *sample])
    runpy.run_path(str(BENCHMARK), run_name="__main__")
    assert capsys.readouterr().out.split()[-4:] == [expected, "76.94", "89.06", "82.56"]


def test_more_pairs_than_fit_in_memory_are_refused(folder):
    (turn,) = utterances(marked("user: " + "her=a/Pp " * 448))
    with pytest.raises(CorefbenchError, match="448 mentions give this model 100,128 pairs"):
        load_system(folder).step(turn)
