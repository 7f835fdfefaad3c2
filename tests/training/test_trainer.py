import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import checkpoint_path, load_model, train_model
from corefbench.baselines.settings import choose_settings
from corefbench.baselines.span.learning import SpanModel
from corefbench.baselines.span.settings import presets
from corefbench.baselines.training import processes, trainer
from corefbench.baselines.training.cpu_arithmetic import bf16_linears
from corefbench.baselines.training.encoders import training_encoder
from corefbench.baselines.training.trainer import MovingAverage
from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import data_fingerprint
from tests.stream import toys
from tests.training import tiny


def weights(folder):
    return load_file(folder / "model.safetensors")


def interrupt(job, monkeypatch, after_batches):
    forward, calls = SpanModel.forward, iter(range(after_batches))

    def dying(model, batch):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return forward(model, batch)

    with monkeypatch.context() as patch:
        patch.setattr(SpanModel, "forward", dying)
        with pytest.raises(KeyboardInterrupt):
            train_model(job)


def fake_validation(monkeypatch, scores):
    scores = iter(scores)

    def run(*_, **__):
        metrics = {"mentions": SimpleNamespace(recall=0.5)}
        found = SimpleNamespace(headline=next(scores), metrics=metrics)
        return SimpleNamespace(evaluation=SimpleNamespace(scores=found))

    monkeypatch.setattr(trainer.runner, "run", run)


@pytest.mark.parametrize("after_batches", [0, 3, 7])
def test_a_resumed_run_equals_an_unbroken_one(bert, tmp_path, monkeypatch, after_batches):
    settings = {"ema_decay": 0.9, "checkpoint_minutes": 0, "validate_every": 3}
    job = tiny.job("span-sr", bert, tmp_path / "whole", epochs=3, settings=settings)
    whole = train_model(job)
    job = replace(job, output=tmp_path / "broken")
    interrupt(job, monkeypatch, after_batches)
    with pytest.raises(CorefbenchError, match="resume"):
        load_model(job.output)
    less_room = {**job.settings, "cache_megabytes": "0"}
    resumed = train_model(replace(job, resume=True, settings=less_room))
    torch.testing.assert_close(weights(job.output), weights(tmp_path / "whole"), rtol=0, atol=0)
    losses = [[epoch["loss"] for epoch in m.training["epochs"]] for m in (whole, resumed)]
    assert losses[0] == losses[1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "whole"]


def test_an_unfinished_run_is_neither_lost_nor_mixed_with_another(bert, tmp_path, monkeypatch):
    job = tiny.job("span-sr", bert, tmp_path / "m")
    interrupt(job, monkeypatch, 4)
    with pytest.raises(CorefbenchError, match="unfinished run"):
        train_model(job)
    with pytest.raises(CorefbenchError, match="seed was 0 and is now 1"):
        train_model(replace(job, resume=True, seed=1))
    with pytest.raises(CorefbenchError, match="training data was"):
        train_model(replace(job, resume=True, train=job.train[:2]))
    path = checkpoint_path(job.output)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(CorefbenchError, match="damaged"):
        train_model(replace(job, resume=True))
    train_model(job, overwrite=True)
    assert not path.exists()


def test_the_best_epoch_is_saved_even_across_a_resume(bert, tmp_path, monkeypatch):
    job = tiny.job("span-sr", bert, tmp_path / "m", epochs=3)
    job = replace(job, settings={**job.settings, "validate_every": "1"})
    fake_validation(monkeypatch, [0.2, 0.9, 0.5])
    interrupt(job, monkeypatch, 6)
    second_epoch = torch.load(checkpoint_path(job.output))["state"]["model"]
    training = train_model(replace(job, resume=True)).training
    assert (training["best_epoch"], training["validation_conll_f1"]) == (2, 0.9)
    torch.testing.assert_close(weights(job.output), dict(second_epoch), rtol=0, atol=0)


def test_another_seed_gives_another_model(bert, tmp_path):
    for seed in (0, 1):
        train_model(tiny.job("span-sr", bert, tmp_path / str(seed), seed=seed, epochs=1))
    name = "encoder.encoder.layer.0.output.dense.weight"
    assert not torch.equal(weights(tmp_path / "0")[name], weights(tmp_path / "1")[name])


def test_a_model_folder_stands_alone_and_names_damage(tmp_path):
    encoder = tiny.save_bert(tmp_path / "encoder")
    folder = tmp_path / "m"
    train_model(tiny.job("span-sr", encoder, folder, epochs=1))
    encoder.rename(tmp_path / "gone")
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".safetensors"}
    assert read_manifest(folder).training_data == data_fingerprint(tiny.DIALOGUES)
    load_model(folder)
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(CorefbenchError, match=r"model\.safetensors is missing or damaged"):
        load_model(folder)
    (folder / "encoder" / "tokenizer.json").unlink()
    with pytest.raises(CorefbenchError, match="cannot load the encoder"):
        load_model(folder)


def test_a_warm_start_brings_its_weights_and_must_fit(bert, tmp_path):
    train_model(tiny.job("span-sr", bert, tmp_path / "sr"))
    start = {"warm_start": tmp_path / "sr"}
    with pytest.raises(CorefbenchError, match="same preset and sizes"):
        train_model(tiny.job("span-or", bert, tmp_path / "or", settings={"span_size": 8}, **start))
    with pytest.raises(CorefbenchError, match="its own encoder"):
        train_model(tiny.job("span-or", "other", tmp_path / "or", **start))
    still = {"encoder_lr": 0, "head_lr": 0}
    train_model(tiny.job("span-or", bert, tmp_path / "or", settings=still, **start))
    after = weights(tmp_path / "or")
    del after["speaker_tokens.weight"]
    torch.testing.assert_close(after, weights(tmp_path / "sr"))


def test_a_loss_that_is_not_a_number_stops_the_run(bert, tmp_path, monkeypatch):
    monkeypatch.setattr(SpanModel, "forward", lambda *_: torch.tensor(torch.nan))
    with pytest.raises(CorefbenchError, match="the loss became nan"):
        train_model(tiny.job("span-sr", bert, tmp_path / "m"))


@pytest.mark.parametrize("separate", [False, True])
def test_a_separate_head_has_its_own_clipping_and_no_warm_up_or_decay(bert, tmp_path, separate):
    job = tiny.job("span-sr", bert, tmp_path, settings={"separate_head": separate})
    settings = choose_settings(job, presets(job.recipe))
    encoder = training_encoder(job, settings)
    model = SpanModel(encoder, settings)
    run = trainer.Trainer(job, settings, encoder, model)
    lower, head = model.encoder.embeddings.word_embeddings.weight, model.bilinear.weight
    for parameter, norm in [(lower, 30), (head, 40)]:
        parameter.grad = torch.full_like(parameter, norm / parameter.numel() ** 0.5)
    run._clip_gradients()
    norms = [parameter.grad.norm().item() for parameter in (lower, head)]
    assert norms == pytest.approx([1, 1] if separate else [0.6, 0.8], rel=1e-4)
    run._set_learning_rates(0.01)
    [group] = [g for g in run.optimizer.param_groups if head in set(g["params"])]
    expected = (0.99, 0) if separate else (0.1, 0.01)
    assert (group["lr"] / settings.head_lr, group["weight_decay"]) == pytest.approx(expected)


def test_the_moving_average_is_lent_to_the_model_and_taken_back():
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    average = MovingAverage(model, 0.75)
    for _ in range(30):
        average.update()
    torch.nn.init.ones_(model.weight)
    average.update()
    with average.applied():
        assert model.weight.item() == 0.25
    assert model.weight.item() == 1


@pytest.mark.parametrize(
    ("device", "bf16", "asked", "expected"),
    [
        ("cpu", True, True, "no"),
        ("cuda", True, True, "bf16"),
        ("cuda", False, True, "fp16"),
        ("cuda", True, False, "no"),
    ],
)
def test_a_gpu_gets_the_half_precision_that_it_has(monkeypatch, device, bf16, asked, expected):
    group = SimpleNamespace(device=torch.device(device))
    monkeypatch.setattr(processes, "process_group", lambda: group)
    monkeypatch.setattr(processes, "Accelerator", dict)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bf16)
    assert processes.start_accelerator(mixed_precision=asked)["mixed_precision"] == expected


@pytest.mark.skipif(torch.cuda.is_available(), reason="trains on the CPU")
@pytest.mark.parametrize(("capable", "asked"), [(True, True), (False, True), (True, False)])
def test_a_cpu_trains_in_bf16_only_if_it_can(bert, tmp_path, monkeypatch, capable, asked):
    rounded = set()

    def forward(model, _):
        product = model.pair_scorer.product(torch.randn(40, 256))
        rounded.add(torch.equal(product, product.bfloat16().float()))
        return product.sum()

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: capable)
    monkeypatch.setattr(SpanModel, "forward", forward)
    settings = {"mixed_precision": asked, "span_size": 256, "hidden_size": 256}
    train_model(tiny.job("span-sr", bert, tmp_path / "m", epochs=1, settings=settings))
    assert rounded == {capable and asked}


@pytest.mark.parametrize("shape", [(3,), (32,), (5, 9)])
def test_bf16_gives_about_the_same_products_and_gradients(shape):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 256), torch.randn(*shape, 256, requires_grad=True)

    def results():
        product = layer(inputs)
        return product, *torch.autograd.grad(product.square().mean(), [inputs, layer.weight])

    exact = results()
    with bf16_linears(layer):
        for found, wanted in zip(results(), exact, strict=True):
            assert (found - wanted).norm() < 0.02 * wanted.norm()
    torch.testing.assert_close(results(), exact, rtol=0, atol=0)


_TRAIN_THEN_RUN = """
import sys
from pathlib import Path
import torch
from corefbench.baselines.recipes import train_model
from corefbench.cli import main
from tests.stream import toys
from tests.training import tiny

recipe, bert, folder, turns, predictions = sys.argv[1:]
job = toys.job if recipe == "stream" else tiny.job
settings = {"batches_per_step": 2, "mixed_precision": False}
train_model(job(recipe, bert, Path(folder), settings=settings))
assert "datasets" not in sys.modules
backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
assert backend.options._timeout.days >= 1
sys.exit(main(["run", folder, "--corpus", turns, "--gold-mentions", "-o", predictions]))
"""


@pytest.mark.skipif(torch.cuda.is_available(), reason="compares with one process on the CPU")
@pytest.mark.parametrize(("recipe", "job"), [("span-sr", tiny.job), ("stream", toys.job)])
def test_two_processes_train_and_predict_as_one_does(
    recipe, job, bert, tmp_path, cli, pytestconfig
):
    turns = tiny.write_turns(tmp_path / "turns.jsonl", tiny.DIALOGUES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    launch |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    command = [sys.executable, "-c", _TRAIN_THEN_RUN, recipe, bert, tmp_path / "two", turns]
    workers = [
        subprocess.Popen(
            [*command, tmp_path / "two.jsonl"],
            env=os.environ | launch | {"RANK": rank, "LOCAL_RANK": rank},
            cwd=pytestconfig.rootpath,
        )
        for rank in "01"
    ]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()

    # The span model has three batches an epoch, so one process sits out every second step.
    settings = {"batches_per_step": 2, "mixed_precision": False}
    one = train_model(job(recipe, bert, tmp_path / "one", settings=settings))
    two = read_manifest(tmp_path / "two")
    assert two.training["processes"] == 2
    losses = [[epoch["loss"] for epoch in m.training["epochs"]] for m in (one, two)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
    torch.testing.assert_close(
        weights(tmp_path / "two"), weights(tmp_path / "one"), atol=2e-3, rtol=0
    )
    # So short a training finds no mention itself, and would leave nothing to compare.
    alone = cli(
        "run", tmp_path / "two", "--corpus", turns, "--gold-mentions", "-o", tmp_path / "one.jsonl"
    )
    assert alone.status == 0
    assert any(mentions(tmp_path / "one.jsonl").values())
    assert mentions(tmp_path / "two.jsonl") == mentions(tmp_path / "one.jsonl")


def mentions(path):
    rows = map(json.loads, path.read_text().splitlines()[1:])
    return {(row["dialogue_id"], row["turn"]): row["mentions"] for row in rows}


def test_one_process_trains_with_one_precision_after_another(monkeypatch):
    monkeypatch.setattr(
        processes, "process_group", lambda: SimpleNamespace(device=torch.device("cuda"))
    )
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    started = [
        processes.start_accelerator(mixed_precision=asked).mixed_precision
        for asked in (False, True, False)
    ]
    assert started == ["no", "bf16", "no"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({}, "mps"), ({"ACCELERATE_USE_CPU": "1"}, "cpu"), ({"WORLD_SIZE": "2"}, "cpu")],
)
def test_a_mac_gets_its_gpu_for_one_process(monkeypatch, variables, expected):
    def state(cpu, timeout):
        return SimpleNamespace(device=torch.device("cpu" if cpu else "mps"))

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(processes, "PartialState", state)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert processes.choose_device().type == expected
    assert processes.choose_device(mps=False).type == "cpu"
