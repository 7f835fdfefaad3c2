"""The exported graphs compute what torch does, for a model of any size."""

import copy
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

import corefbench
from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream import onnx_building
from corefbench.baselines.stream.onnx_model import GRAPHS, OnnxModel
from corefbench.errors import CorefbenchError
from scripts.export_graphs import export_graphs
from tests.stream import toys

TURNS = toys.utterances(toys.AWKWARD)
ADAPTED = {"adapter_rank": 2, "frozen_layers": 1, "standardise": True, "head_size": 10}


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained("stream"), tmp_path / "model")


def outputs(resolver, monkeypatch):
    """All that the head computes on the awkward dialogue."""
    run, found = resolver._model.run, []

    def recorded(part, *arrays):
        result = run(part, *arrays)
        if part in ("detector", "describer", "linker"):
            found.extend(map(np.array, [result] if part == "detector" else result))
        return result

    monkeypatch.setattr(resolver._model, "run", recorded)
    toys.answers(resolver, toys.utterances(toys.AWKWARD, gold_mentions=True))
    return np.concatenate([array.ravel() for array in found])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("kind", "settings"), [("bert", {}), ("roberta", ADAPTED)])
def test_both_runtimes_give_the_same_scores(kind, settings, request, tmp_path, monkeypatch):
    train_model(toys.job("stream", request.getfixturevalue(kind), tmp_path, settings=settings))
    onnx, in_torch = load_model(tmp_path, {"device": "cpu"}), toys.in_torch(tmp_path)
    assert isinstance(onnx._model, OnnxModel)
    np.testing.assert_allclose(*(outputs(r, monkeypatch) for r in (onnx, in_torch)), atol=2e-3)


def test_graphs_that_are_exported_anew_compute_what_the_shipped_ones_do(
    folder, tmp_path, monkeypatch
):
    shipped = outputs(load_model(shutil.copytree(folder, tmp_path / "copy")), monkeypatch)
    export_graphs(tmp_path)
    assert {p.name for p in tmp_path.glob("*.onnx")} == {p.name for p in GRAPHS.glob("*.onnx")}
    monkeypatch.setattr(onnx_building, "GRAPHS", tmp_path)
    np.testing.assert_allclose(outputs(load_model(folder), monkeypatch), shipped, atol=1e-5)


def test_8_bits_change_the_scores_a_little_and_never_by_the_batch(folder, monkeypatch):
    monkeypatch.setattr(onnx_building, "_MIN_INT8_SIZE", 0)
    rounded, plain = (load_model(folder, {"packed": packed}) for packed in ("true", "false"))
    one, other = (outputs(resolver, monkeypatch) for resolver in (rounded, plain))
    assert 1e-4 < np.linalg.norm(one - other) / np.linalg.norm(other) < 0.05
    alone = toys.answers(rounded, TURNS)
    beside = zip(TURNS, toys.utterances(toys.chatter(len(TURNS), speakers=3)), strict=True)
    assert [rounded.step_batch({0: other, 1: own})[1] for own, other in beside] == alone


def test_a_trained_model_runs_where_torch_cannot_be_imported(folder):
    program = (
        "import sys; sys.modules.update(torch=None, transformers=None, accelerate=None)\n"
        "import corefbench\n"
        "print(corefbench.load_conversation(sys.argv[1]).say('A', 'I saw Kim today.')[1].text)\n"
        "corefbench.load_system(sys.argv[1], {'device': 'cuda'})"
    )
    done = subprocess.run([sys.executable, "-c", program, folder], capture_output=True, text=True)
    assert done.stdout == "Kim\n"
    assert "the device cuda needs torch. Install corefbench with its `baselines`" in done.stderr


def test_the_cache_is_used_until_the_weights_change(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("COREFBENCH_CACHE", str(tmp_path / "cache"))
    before = toys.answers(load_model(folder), TURNS)
    with monkeypatch.context() as patch:
        patch.delattr(onnx_building, "build")
        assert toys.answers(load_model(folder), TURNS) == before
    weights = load_file(folder / "model.safetensors")
    weights["detector.score.1.bias"] -= 100
    save_file(weights, folder / "model.safetensors")
    assert any(before)
    assert not any(toys.answers(load_model(folder), TURNS))
    assert len([*tmp_path.glob("cache/stream/*/*")]) == 1


@pytest.mark.parametrize("name", ["linker.onnx", "words.npy"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_damaged_cache_is_derived_again(folder, tmp_path, monkeypatch, name, damage):
    monkeypatch.setenv("COREFBENCH_CACHE", str(tmp_path / "cache"))
    before = toys.answers(load_model(folder), TURNS)
    damage(*tmp_path.glob(f"cache/stream/*/*/{name}"))
    assert toys.answers(load_model(folder), TURNS) == before


def test_a_deep_copy_goes_on_with_the_dialogue(folder):
    system = corefbench.load_system(folder)
    toys.answers(system, TURNS[:3])
    assert [*map(copy.deepcopy(system).step, TURNS[3:])] == [*map(system.step, TURNS[3:])]


def test_a_pickle_takes_a_copy_of_its_files_and_no_others(folder, trained, monkeypatch):
    monkeypatch.setattr("corefbench.systems.code._READ_WHOLE", 50_000)
    monkeypatch.chdir(folder.parent)
    system = corefbench.load_system(folder.name)
    pickled = pickle.dumps(system)
    monkeypatch.chdir(folder)
    shutil.copy(trained("stream") / "model.safetensors", folder)
    assert any(toys.answers(pickle.loads(pickled), TURNS))
    shutil.copy(trained("stream-anon") / "model.safetensors", folder)
    with pytest.raises(CorefbenchError, match="another version"):
        pickle.loads(pickled)
    monkeypatch.chdir(folder.parent)
    with pytest.raises(CorefbenchError, match="have changed or moved"):
        pickle.dumps(system)


def test_a_cache_that_cannot_be_written_only_costs_time(folder, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COREFBENCH_CACHE", str(tmp_path / "file"))
    assert any(toys.answers(load_model(folder), TURNS))


@pytest.mark.parametrize(
    "name", ["model.safetensors", "encoder/config.json", "encoder/tokenizer.json"]
)
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_text("{")
    with pytest.raises(CorefbenchError, match=r"damaged|cannot load the (encoder|tokenizer)"):
        load_model(folder)


def test_weights_of_another_shape_are_refused(folder):
    weights = load_file(folder / "model.safetensors")
    weights["linker.product.weight"] = np.zeros((3, 5), np.float32)
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(CorefbenchError, match="do not fit at linker"):
        load_model(folder)


def test_an_encoder_that_the_graphs_do_not_describe_runs_on_torch(folder):
    path = folder / "encoder" / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"hidden_act": "relu"}))
    assert isinstance(load_model(folder)._model, torch.nn.Module)
    with pytest.raises(CorefbenchError, match="activation gelu"):
        load_model(folder, {"runtime": "onnx"})


def test_a_loaded_model_pickles_as_its_description_and_a_conversation_with_its_turns(folder):
    system = corefbench.load_system(folder, {"new_entity_bias": "0.5"})
    assert len(pickled := pickle.dumps(system)) < 2000
    assert toys.answers(pickle.loads(pickled), TURNS) == toys.answers(system, TURNS)
    conversation = corefbench.Conversation(system)
    conversation.say("A", "I saw Kim today.")
    assert pickle.loads(pickle.dumps(conversation)).say("B", "did you call her?")[1].name == "Kim"
