import shutil

import pytest
import transformers

from corefbench.baselines.settings import choose_settings
from corefbench.baselines.span.settings import presets
from corefbench.baselines.training.encoders import training_encoder
from corefbench.baselines.training.pieces import MAX_PIECES_PER_TOKEN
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
