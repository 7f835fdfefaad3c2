import random
from dataclasses import replace

import pytest
import torch
import transformers

from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.passages import make_batches, make_passages
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.errors import CorefbenchError, CorefbenchWarning
from corefbench.harness import runner
from tests.stream import toys
from tests.training import tiny


def passages(model, *dialogues):
    return [p for d in dialogues for p in make_passages(d, model.new_reader, 10_000)]


@pytest.mark.parametrize("recipe", ["stream", "stream-anon"])
def test_a_few_dialogues_are_learnt_by_heart_with_long_and_nested_mentions(trained, recipe):
    assert read_manifest(trained(recipe)).settings["max_width"] == 6
    run = runner.run(load_model(trained(recipe)), toys.GOLD, name=recipe)
    assert run.evaluation.scores.headline == pytest.approx(1)


def test_the_loss_reaches_every_trained_parameter(bert):
    model = toys.untrained(bert, frozen_layers=1).train()
    model(passages(model, toys.AWKWARD)).backward()
    idle = {name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()}
    frozen = ("encoder.network.embeddings", "encoder.network.encoder.layer.0")
    assert idle == {name for name, _ in model.named_parameters() if name.startswith(frozen)}


@pytest.mark.parametrize("lines", [["A:"], ["A: no", "A: no"], [": I=a"]])
def test_a_passage_with_nothing_to_link_has_a_finite_loss(bert, lines):
    model = toys.untrained(bert)
    loss = model(passages(model, tiny.dialogue(lines)))
    loss.backward()
    assert loss.isfinite()


def test_passages_and_batches_keep_every_turn(bert):
    dialogue = toys.chatter(40, speakers=3)
    parts = make_passages(dialogue, toys.untrained(bert).new_reader, 100)
    assert len(parts) > 3
    assert [t.tokens for p in parts for t in p.turns] == [t.tokens for t in dialogue.turns]
    assert all(p.turns[0].speaker.is_new and p.pieces < 115 for p in parts)
    batches = make_batches(parts, 150, random.Random(0))
    assert sorted(id(p) for batch in batches for p in batch) == sorted(map(id, parts))


def test_a_speaker_is_the_entity_of_their_name_or_of_their_i(bert):
    lines = ["Ann: call you=7", "Bo: you=Ann saw me=b", "7: no", "Bo: I=x like my=b cat"]
    (passage,) = passages(toys.untrained(bert), tiny.dialogue(lines))
    assert passage.speakers == ["Ann", "b", None, "b"]


def test_a_resumed_run_equals_an_unbroken_one(bert, tmp_path, monkeypatch):
    noise = ["dropout", "feature_dropout", "vector_dropout"]
    settings = dict.fromkeys(noise, 0.2) | {"checkpoint_minutes": 0, "ema_decay": 0.9}
    fields = {"train": [*toys.DIALOGUES, toys.chatter(30, speakers=2)], "settings": settings}
    train_model(toys.job("stream", bert, tmp_path / "whole", **fields))
    job = toys.job("stream", bert, tmp_path / "broken", **fields)
    forward, calls = StreamModel.forward, iter(range(3))
    with monkeypatch.context() as patch:
        patch.setattr(StreamModel, "forward", lambda *call: (next(calls), forward(*call))[1])
        with pytest.raises(StopIteration):
            train_model(job)
    train_model(replace(job, resume=True))
    whole, broken = ((tmp_path / n / "model.safetensors").read_bytes() for n in ["whole", "broken"])
    assert whole == broken


def test_a_warm_start_may_have_had_mentions_of_other_widths(bert, trained, tmp_path):
    fields = {"train": tiny.DIALOGUES, "warm_start": trained("stream"), "epochs": 1}
    manifest = train_model(toys.job("stream", bert, tmp_path, settings={"head_lr": 0}, **fields))
    assert manifest.settings["max_width"] == 2
    assert manifest.training["validation_conll_f1"] > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 100}, "window.: 66"),
        ({"context": 17}, "context.: 8"),
        ({"max_width": 31}, "<= 30"),
    ],
)
def test_settings_that_cannot_work_are_named(bert, tmp_path, settings, message):
    with pytest.raises(CorefbenchError, match=message):
        train_model(toys.job("stream", bert, tmp_path / "model", settings=settings))


def test_an_encoder_that_cannot_be_cached_is_refused(tmp_path):
    folder = tiny.save_bert(tmp_path)
    config = transformers.DistilBertConfig(
        vocab_size=200, dim=8, n_layers=1, n_heads=1, hidden_dim=8
    )
    transformers.DistilBertModel(config).save_pretrained(folder)
    with pytest.raises(CorefbenchError, match="cannot cache this distilbert encoder"):
        toys.untrained(folder)


def test_mixed_precision_gives_about_the_same_loss(bert):
    model = toys.untrained(bert)
    batch = passages(model, *toys.DIALOGUES)
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(batch)
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(model(batch).item(), rel=0.02)


def test_no_tensor_is_made_on_the_default_device(bert):
    """On a GPU the default device is not the model's. The meta device stands in for that here."""
    model = toys.untrained(bert)
    batch, turns = passages(model, toys.AWKWARD), toys.utterances(toys.AWKWARD, gold_mentions=True)
    resolver = StreamResolver(model, Options())
    expected = model(batch).item(), toys.answers(resolver, turns)
    with torch.device("meta"):
        assert (model(batch).item(), toys.answers(resolver, turns)) == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_model_trained_on_a_gpu_gives_the_same_answers_on_a_cpu(trained):
    assert read_manifest(trained("stream")).training["device"] == "cuda"
    gpu, cpu = (load_model(trained("stream"), {"device": device}) for device in ["cuda", "cpu"])
    for turns in map(toys.utterances, toys.DIALOGUES):
        assert toys.answers(gpu, turns) == toys.answers(cpu, turns)


@pytest.mark.parametrize("noise", ["dropout", "feature_dropout", "vector_dropout"])
def test_dropout_acts_in_training_only(bert, noise):
    model = toys.untrained(bert, **{noise: 0.5})
    batch = passages(model, toys.AWKWARD)
    quiet = model(batch).item()
    assert model(batch).item() == quiet
    model.train().encoder.eval()
    assert model(batch).item() != quiet


@pytest.mark.parametrize(
    "layers", [{"frozen_layers": 2}, {"frozen_layers": 1, "encoder_layers": 1}]
)
def test_an_encoder_that_is_frozen_whole_is_pointed_out(bert, tmp_path, layers):
    with pytest.warns(CorefbenchWarning, match="only the head is trained"):
        train_model(toys.job("stream", bert, tmp_path, epochs=1, settings=layers))
