import os

import pytest
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from corefbench.baselines.recipes import TrainingJob, train_model
from corefbench.schema import Gold
from tests.training import tiny

# SpanBERT-base has this model's architecture and vocabulary.
ENCODER = "google-bert/bert-base-cased"


def test_the_paper_preset_takes_real_steps(tmp_path, monkeypatch):
    try:
        pretrained = hf_hub_download(ENCODER, "model.safetensors")
    except OSError:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"needs {ENCODER} from Hugging Face")
    monkeypatch.delenv("COREFBENCH_OFFLINE")
    # At this size a checkpoint is 2 GB, and other tests cover them.
    monkeypatch.setattr(
        "corefbench.baselines.training.checkpoints.write_checkpoint", lambda *_: None
    )
    dialogues = tiny.DIALOGUES[2:]
    job = TrainingJob(
        recipe="span-or-sg-sa",
        train=dialogues,
        validation=Gold(corpus="toy", split=None, dialogues=dialogues),
        output=tmp_path,
        encoder=ENCODER,
        epochs=2,
        settings={"validate_every": "2"},
    )
    with pytest.warns(match="`warm_start`"):
        manifest = train_model(job)
    assert (manifest.settings["hidden_size"], manifest.settings["span_size"]) == (3000, 0)
    name = "encoder.layer.0.output.dense.weight"
    with safe_open(pretrained, "pt") as old, safe_open(tmp_path / "model.safetensors", "pt") as new:
        moved = (new.get_tensor(f"encoder.{name}") - old.get_tensor(f"bert.{name}")).abs().max()
    (tmp_path / "model.safetensors").unlink()
    # An Adam step moves a weight by up to about the learning rate.
    assert 1e-5 < moved < 4e-5
