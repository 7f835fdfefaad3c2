"""A folder of an earlier model format lacks some inputs of the network and some features."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from corefbench.baselines.model_folder import FORMAT_VERSION
from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.features import FEATURE_COUNTS, VALUES
from corefbench.baselines.stream.inputs import _entries
from corefbench.baselines.stream.markables import Kind
from corefbench.errors import CorefbenchError
from tests.stream import toys
from tests.stream.toys import read_model

LACKING_IN_2 = [
    "encoder.schemes.weight",
    "detector.wholes.1.weight",
    "detector.schemes.weight",
    "embed_inside.1.weight",
    "linker.similarity.weight",
]
LACKING = {
    1: [*LACKING_IN_2, "detector.words.1.weight", "detector.cases.weight"],
    2: LACKING_IN_2,
    3: [],
}
FEATURES = {1: toys.FORMAT_1_FEATURES, 2: toys.FORMAT_2_FEATURES, 3: toys.FORMAT_3_FEATURES}
A_ROW_SHORTER = ["encoder.schemes.weight", "detector.schemes.weight"]
A_ROW_SHORTER += [
    f"linker.{n}.2.{part}" for n in ("score", "score_new") for part in ("weight", "bias")
]
NEWEST_SETTINGS = [
    "confidence_offset",
    "confidence_slope",
    "context_per_turn",
    "english_only",
    "pronoun_weight",
    "topic_entities",
]
NEWER_SETTINGS = [
    "adapter_rank",
    "encoder_layers",
    "recent_entities",
    "schemes",
    "shares",
    "source_schemes",
    "standardise",
]


@pytest.fixture(params=[1, 2, 3])
def version(request):
    return request.param


@pytest.fixture
def old(version, trained, tmp_path):
    folder = shutil.copytree(trained("stream"), tmp_path / "old")
    weights = load_file(folder / "model.safetensors")
    for name in A_ROW_SHORTER:
        weights[name] = weights[name][:-1]
    for name in LACKING[version]:
        del weights[name]
    for table, features in FEATURES[version].items():
        name = f"linker.{table}_features.table.weight"
        kinds = weights[name].chunk(1 + len(Kind))
        weights[name] = torch.cat([kind[: features * VALUES] for kind in kinds])
    save_file(weights, folder / "model.safetensors")
    manifest = json.loads((folder / "corefbench.json").read_text()) | {"format_version": version}
    manifest["settings"] |= {"word_masking": 0.1, "late_start": 0.5}
    for key in [*NEWEST_SETTINGS, *(NEWER_SETTINGS if version < 3 else [])]:
        del manifest["settings"][key]
    (folder / "corefbench.json").write_text(json.dumps(manifest))
    return folder


def test_old_weights_keep_their_meaning_and_new_inputs_have_none(version, old):
    model = read_model(old)
    saved = load_file(old / "model.safetensors")
    lacking = {name: model.get_parameter(name) for name in LACKING[version]}
    if "detector.wholes.1.weight" in lacking:
        opening, lacking["closing"], lacking["inner"] = lacking.pop(
            "detector.wholes.1.weight"
        ).chunk(3)
        assert opening.any(), "its product with zeros is zero, and can still be trained"
    assert not any(weight.any() for weight in lacking.values())
    for name in set(A_ROW_SHORTER) - set(LACKING[version]):
        assert torch.equal(model.get_parameter(name)[:-1], saved[name])
        assert not model.get_parameter(name)[-1].any()
    assert (model.settings.recent_entities, model.settings.topic_entities) == (
        16 * (version == 3),
        0,
    )
    for table, features in FEATURES[version].items():
        module = getattr(model.linker, f"{table}_features")
        row = tuple(at % VALUES for at in range(FEATURE_COUNTS[table]))
        rows = saved[f"linker.{table}_features.table.weight"].unflatten(0, (-1, features, VALUES))
        expected = sum(rows[k, at, row[at]] for k in (0, 1 + Kind.YOU) for at in range(features))
        torch.testing.assert_close(
            module(torch.tensor(_entries(table, [dict(enumerate(row))], [Kind.YOU])))[0], expected
        )


def test_an_old_model_can_be_a_warm_start(bert, old, tmp_path):
    fields = {"warm_start": old, "epochs": 1, "settings": {"head_lr": 0, "encoder_lr": 0}}
    manifest = train_model(toys.job("stream", bert, tmp_path / "new", **fields))
    assert manifest.format_version == FORMAT_VERSION
    before, after = (read_model(folder).state_dict() for folder in [old, tmp_path / "new"])
    torch.testing.assert_close(after, before)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_model_keeps_to_the_scheme_of_its_data(old):
    resolver = load_model(old)
    assert resolver.for_corpus("gum", "all") is resolver
    with pytest.raises(CorefbenchError, match="It knows other"):
        load_model(old, {"scheme": "all"})


def test_the_scheme_that_was_named_after_a_corpus_is_other(trained, tmp_path):
    path = shutil.copytree(trained("stream"), tmp_path / "old") / "corefbench.json"
    manifest = json.loads(path.read_text())
    manifest["settings"]["schemes"] = ["all", "litbank"]
    path.write_text(json.dumps(manifest))
    assert load_model(path.parent, {"scheme": "other"})._model.new_reader("other").scheme == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "Upgrade corefbench"),
        ({"settings": None}, r"corefbench\.json is damaged"),
        ({"settings": {"schemes": 3}}, r"corefbench\.json is damaged"),
    ],
)
def test_a_later_or_damaged_manifest_is_refused(trained, tmp_path, change, message):
    path = shutil.copytree(trained("stream"), tmp_path / "copy") / "corefbench.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(CorefbenchError, match=message):
        load_model(path.parent)


def test_an_old_table_of_the_wrong_shape_is_named(old):
    weights = load_file(old / "model.safetensors")
    weights["linker.pair_features.table.weight"] = torch.zeros(7, 24)
    save_file(weights, old / "model.safetensors")
    with pytest.raises(CorefbenchError, match=r"do not fit at linker\.pair_features"):
        load_model(old)


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_an_old_folder_gives_the_answers_that_its_release_gave(version, old, runtime):
    """The digests come from the releases that wrote formats 2 and 3, given these very folders."""
    rng = np.random.default_rng(0)
    shapes = sorted((name, w.shape) for name, w in load_file(old / "model.safetensors").items())
    weights = {name: torch.tensor(rng.normal(0, 0.5, shape)).float() for name, shape in shapes}
    save_file(weights, old / "model.safetensors")
    resolver = load_model(old, {"runtime": runtime, "mention_threshold": "-3"})
    answers = toys.answers(resolver, toys.utterances(toys.AWKWARD))
    assert {m.confidence for answer in answers for m in answer} == {None}
    rows = [[(m.start, m.end, m.entity) for m in answer] for answer in answers]
    entities = [entity for row in rows for *_, entity in row]
    assert 1 < len(set(entities)) < len(entities)
    assert (
        hashlib.sha256(str(rows).encode()).hexdigest()[:12]
        == {1: "56f65f497574", 2: "ef84bd1727d4", 3: "5f19f2d19aea"}[version]
    )
