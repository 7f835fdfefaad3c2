"""A folder of model format 1 lacks some inputs of the detector and some features of the linker."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.features import VALUES
from corefbench.baselines.stream.markables import Kind
from corefbench.errors import CorefbenchError
from tests.stream import toys

NEWER_SETTINGS = [
    "feature_dropout",
    "vector_dropout",
    "complete_names",
]


@pytest.fixture
def format_1(trained, tmp_path):
    folder = shutil.copytree(trained("stream"), tmp_path / "old")
    weights = load_file(folder / "model.safetensors")
    del weights["detector.words.1.weight"], weights["detector.cases.weight"]
    for table, features in toys.FORMAT_1_FEATURES.items():
        name = f"linker.{table}_features.table.weight"
        weights[name] = torch.cat(
            [k[: features * VALUES] for k in weights[name].chunk(1 + len(Kind))]
        )
    save_file(weights, folder / "model.safetensors")
    manifest = json.loads((folder / "corefbench.json").read_text()) | {"format_version": 1}
    manifest["settings"] |= {"word_masking": 0.1, "late_start": 0.5}
    for key in NEWER_SETTINGS:
        del manifest["settings"][key]
    (folder / "corefbench.json").write_text(json.dumps(manifest))
    return folder


def test_old_weights_keep_their_meaning_and_new_inputs_have_none(format_1):
    model = load_model(format_1, {"device": "cpu"})._model
    saved = load_file(format_1 / "model.safetensors")
    assert not model.detector.words[1].weight.any()
    assert not model.detector.cases.weight.any()
    for table, features in toys.FORMAT_1_FEATURES.items():
        module = getattr(model.linker, f"{table}_features")
        row = tuple(at % VALUES for at in range(module.features))
        old = saved[f"linker.{table}_features.table.weight"].unflatten(0, (-1, features, VALUES))
        expected = sum(old[k, at, row[at]] for k in (0, 1 + Kind.YOU) for at in range(features))
        torch.testing.assert_close(module([row], torch.tensor([Kind.YOU]))[0], expected)


def test_an_old_model_can_be_a_warm_start(bert, format_1, tmp_path):
    job = toys.job("stream", bert, tmp_path / "new", warm_start=format_1, epochs=1)
    manifest = train_model(job)
    assert manifest.format_version == 2
    assert manifest.training["validation_conll_f1"] > 0.7


def test_an_old_table_of_the_wrong_shape_is_named(format_1):
    weights = load_file(format_1 / "model.safetensors")
    weights["linker.pair_features.table.weight"] = torch.zeros(7, 24)
    save_file(weights, format_1 / "model.safetensors")
    with pytest.raises(CorefbenchError, match=r"do not fit at linker\.pair_features"):
        load_model(format_1)
