import hashlib
import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import torch
import transformers
from safetensors.torch import load_file

from corefbench.baselines.pieces import MAX_PIECES_PER_TOKEN
from corefbench.baselines.settings import choose_settings
from corefbench.baselines.span.settings import presets
from corefbench.baselines.training.encoders import training_encoder
from corefbench.errors import CorefbenchError, CorefbenchWarning
from tests.training import tiny


def load(folder, **settings):
    job = tiny.job("span-sr", folder, folder, settings=settings)
    return training_encoder(job, choose_settings(job, presets("span-sr")))


def cut(encoder, token):
    return encoder.tokenizer.convert_ids_to_tokens(encoder.pieces.of_token(token))


def test_every_token_gets_a_few_ordinary_pieces(bert):
    encoder = load(bert)
    assert cut(encoder, "cats") == ["cat", "##s"]
    assert cut(encoder, "[SEP]") == ["[", "S", "##E", "##P", "]"]
    assert cut(encoder, "\u200b") == ["[UNK]"]
    assert len(cut(encoder, "\ud800")) == 1
    assert len(cut(encoder, "x" * 50)) == MAX_PIECES_PER_TOKEN
    assert encoder.pieces.of_tokens(["I", "cats", "no"])[1] == [0, 1, 3, 4]


def test_roberta_marks_word_starts_and_has_two_positions_fewer(bert, tmp_path):
    roberta = load(tiny.save_roberta(tmp_path))
    assert cut(roberta, "I") == ["ĠI"]
    assert (load(bert).max_pieces, roberta.max_pieces) == (66, 64)


@pytest.fixture
def bare(bert, tmp_path):
    for name in ["config.json", "model.safetensors"]:
        shutil.copy(bert / name, tmp_path)
    return tmp_path


def test_a_cased_vocabulary_without_settings_keeps_case_as_spanbert_needs(bare):
    (bare / "vocab.txt").write_text("\n".join(tiny.vocabulary()))
    assert cut(load(bare), "Kim") == ["Kim"]


def test_an_encoder_without_a_tokenizer_is_refused(bare):
    with pytest.raises(CorefbenchError, match="cannot load the encoder"):
        load(bare)


def test_freezing_and_attention_dropout(bert):
    network = load(bert, frozen_layers=1, attention_dropout=False).network
    trained = [name for name, p in network.named_parameters() if p.requires_grad]
    assert trained
    assert all(name.startswith("encoder.layer.1.") for name in trained)
    assert network.config.attention_probs_dropout_prob == 0
    network = load(bert, freeze_embeddings=True).network
    frozen = [name for name, p in network.named_parameters() if not p.requires_grad]
    assert frozen == ["embeddings.word_embeddings.weight"]


def test_layers_that_share_their_weights_stay_trainable(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "albert")
    sizes = {"embedding_size": 8, "hidden_size": 16, "intermediate_size": 16}
    config = transformers.AlbertConfig(num_hidden_layers=3, num_attention_heads=2, **sizes)
    transformers.AlbertModel(config).save_pretrained(folder)
    with pytest.warns(CorefbenchWarning, match="freezes only its embeddings"):
        network = load(folder, frozen_layers=1).network
    for name, parameter in network.named_parameters():
        assert parameter.requires_grad != name.startswith("embeddings."), name


def test_an_encoder_that_lacks_weights_is_refused(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "deeper")
    transformers.BertConfig.from_pretrained(bert, num_hidden_layers=3).save_pretrained(folder)
    with pytest.raises(CorefbenchError, match=r"lacks 16 weights, the first encoder\.layer\.2"):
        load(folder)


COMMIT = "a" * 40
LOAD_FROM_HUB = """
from transformers import modeling_utils
from corefbench.baselines.training.encoders import pretrained_encoder

assert modeling_utils.auto_conversion
modeling_utils.auto_conversion = lambda *_, **__: print("asked for a conversion")
pretrained_encoder("a/b")
"""


class Hub(BaseHTTPRequestHandler):
    """Serves the server's `folder` as any model, and notes each request."""

    def do_GET(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        content = file.read_bytes() if file.is_file() else b""
        if self.path == "/api/models/a/b":
            content = json.dumps({"id": "a/b", "sha": COMMIT}).encode()
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        if not content:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET


def test_the_hub_is_asked_for_no_conversion_and_offline_for_nothing(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "served")
    torch.save(load_file(bert / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.folder, server.requests = folder, []
    Thread(target=server.serve_forever, daemon=True).start()
    variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": tmp_path}
    variables |= {"DISABLE_SAFETENSORS_CONVERSION": "0"}

    def loaded(offline):
        server.requests.clear()
        env = os.environ | variables | {"COREFBENCH_OFFLINE": offline}
        return subprocess.run([sys.executable, "-c", LOAD_FROM_HUB], env=env, capture_output=True)

    with server:
        assert b"COREFBENCH_OFFLINE is set" in loaded("1").stderr
        assert server.requests == []
        online = loaded("0")
        assert (online.returncode, online.stdout) == (0, b""), online.stderr.decode()
        assert any(path.endswith("pytorch_model.bin") for path in server.requests)
        assert loaded("1").returncode == 0
        assert server.requests == []
        server.shutdown()
