"""The real fastcoref and stanza, on tiny models with random weights. Their extras are not part of
the development set-up, so these tests run only where one is installed."""

import dataclasses
import json
from functools import partial
from importlib.util import find_spec

import pytest

from corefbench import CorefbenchError, Utterance, load_gold, load_system, run
from corefbench.systems.published import fastcoref
from tests.builders import dialogue, gold_of

pytestmark = pytest.mark.slow
SAMPLE = gold_of(*load_gold("sample", "test").dialogues[:2])
TURNS = [Utterance.of(turn) for turn in SAMPLE.dialogues[0].turns]
ODD = gold_of(
    dialogue(
        "odd",
        ("Ann", "", []),
        ("", "I", [(0, 1, "a")]),
        ("Ann\nLee", ["\u200b", "I", "New York", "</s>", "\U0001f600"], [(1, 2, "a")]),
    )
)


def needs(package):
    return pytest.mark.skipif(not find_spec(package), reason=f"needs the extra {package}")


def tiny_encoder(folder, **settings):
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import RobertaConfig, RobertaTokenizerFast

    torch.manual_seed(0)
    pieces = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator([t.text for t in TURNS], vocab_size=400, special_tokens=special)
    pieces.save_model(str(folder))
    RobertaTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    return RobertaConfig(
        vocab_size=400, intermediate_size=16, initializer_range=0.5, **sizes, **settings
    )


def check_runs(name, options):
    for more in ({}, {"candidates": "none", "window": "30"}, {"offline": "true"}):
        rows = run(name, SAMPLE, options=options | more).rows
        assert sum(len(row.mentions) for row in rows) > 5
        assert len(run(name, ODD, options=options | more).rows) == 3
    alone, together = (run(name, SAMPLE, options=options, concurrency=n).rows for n in (1, 2))
    assert [row.mentions for row in alone] == [row.mentions for row in together]


@needs("fastcoref")
def test_fastcoref(tmp_path):
    import torch
    from fastcoref.coref_models.modeling_fcoref import FCorefModel

    head = {"max_span_length": 4, "top_lambda": 0.25, "ffnn_size": 8, "dropout_prob": 0.3}
    config = tiny_encoder(tmp_path, coref_head={**head, "max_segment_len": 64})
    network = fastcoref.network_class(FCorefModel)(config).eval()
    config.save_pretrained(tmp_path)
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    options = {"model": str(tmp_path)}
    check_runs("fastcoref", options)

    # What is loaded answers as the network that was saved.
    loaded = fastcoref._load(str(tmp_path), "cpu")
    clusters = loaded(TURNS)
    loaded.args[0].model = network
    assert clusters == loaded(TURNS) != []

    torch.save(network.roberta.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(CorefbenchError, match="is no F-coref model"):
        load_system("fastcoref", options)


@needs("stanza")
def test_stanza(tmp_path, monkeypatch):
    import stanza
    from stanza.models.coref.config import Config
    from stanza.models.coref.model import CorefModel
    from transformers import RobertaModel

    RobertaModel(tiny_encoder(tmp_path)).save_pretrained(tmp_path)
    settings = dict.fromkeys((field.name for field in dataclasses.fields(Config)), 0)
    settings |= dict.fromkeys(["embedding_size", "hidden_size", "rough_k"], 8)
    settings |= {"bert_model": str(tmp_path), "bert_window_size": 64, "tokenizer_kwargs": {}}
    settings |= {"device": "cpu", "a_scoring_batch_size": 64, "n_hidden_layers": 1}
    settings |= {"sp_embedding_size": 64, "clusters_starts_are_singletons": True, "use_zeros": True}
    CorefModel(config=Config(**settings), build_optimizers=False).save_weights(
        str(tmp_path / "tiny.pt"), save_optimizers=False
    )
    resources = {"en": {"lang_name": "English", "coref": {"default": {}}}}
    (tmp_path / "resources.json").write_text(json.dumps(resources))
    monkeypatch.setattr(stanza, "Pipeline", partial(stanza.Pipeline, dir=str(tmp_path)))
    options = {"model": str(tmp_path / "tiny.pt")}
    check_runs("stanza", options)

    seen = []
    build = CorefModel.build_doc
    monkeypatch.setattr(CorefModel, "build_doc", lambda self, d: seen.append(d) or build(self, d))
    load_system("stanza", options).model(TURNS)
    assert seen[0]["speaker"] == [t.speakers[0] for t in TURNS for _ in t.tokens]
    with pytest.raises(CorefbenchError, match="no coreference model 'absent'"):
        load_system("stanza", {"model": "absent"})
