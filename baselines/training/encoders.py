"""Loading a BERT- or RoBERTa-like encoder and its tokenizer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, TokenizersBackend
from transformers.utils import logging

from corefbench.baselines.model_folder import ENCODER_FOLDER, encoder_folder
from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.training.settings import TrainerSettings
from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.loaders.download import is_offline

BERT_TYPES = ("bert", "camembert", "roberta", "xlm-roberta")
"""Their layers are laid out alike, so that a model can run them one by one."""
_ATTENTION_DROPOUT_KEYS = ("attention_probs_dropout_prob", "attention_dropout")


@dataclass(frozen=True)
class Encoder:
    network: PreTrainedModel
    tokenizer: TokenizersBackend
    pieces: WordPieces

    @property
    def max_pieces(self) -> int:
        # RoBERTa numbers its positions from just after the padding index.
        padding = getattr(getattr(self.network, "embeddings", None), "padding_idx", -1)
        return int(self.network.config.max_position_embeddings - padding - 1)

    @property
    def word_table(self) -> torch.Tensor:
        return self.network.get_input_embeddings().get_parameter("weight").detach()

    def save_layout(self, folder: Path) -> None:
        """Put into a model folder all that `saved_encoder` needs."""
        self.network.config.save_pretrained(folder / ENCODER_FOLDER)
        self.tokenizer.save_pretrained(folder / ENCODER_FOLDER)

    def check_window(self, window: int) -> None:
        if window > self.max_pieces:
            raise CorefbenchError(
                f"the window is {window} pieces, and this encoder takes {self.max_pieces}. "
                f"Pass {argument('settings', {'window': self.max_pieces})}."
            )


def training_encoder(job: TrainingJob, settings: TrainerSettings) -> Encoder:
    """Load the encoder that training starts from, and seed torch for the head that is built next.

    With a warm start the weights are not there yet: `fit` loads them along with the head's.
    """
    source = str(job.warm_start / ENCODER_FOLDER) if job.warm_start else settings.encoder
    torch.manual_seed(job.seed)
    encoder = _load(source, weights=not job.warm_start, dropout=settings.attention_dropout)
    encoder.network.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    if settings.frozen_layers:
        _freeze_layers(encoder.network, settings.frozen_layers)
    torch.manual_seed(job.seed)
    return encoder


def _freeze_layers(network: PreTrainedModel, count: int) -> None:
    for name, parameter in network.named_parameters():
        if name.startswith("embeddings."):
            parameter.requires_grad_(False)
    # Encoders name their stack of layers differently.
    for module in network.modules():
        if isinstance(module, nn.ModuleList) and len(module) == network.config.num_hidden_layers:
            module[:count].requires_grad_(False)
            return
    warn(
        f"the layers of this {network.config.model_type} encoder share their weights, so "
        "frozen_layers freezes only its embeddings."
    )


def pretrained_encoder(source: str) -> Encoder:
    """Load a Hugging Face model, or a folder that holds one, for prediction."""
    return _load(source, weights=True, dropout=False)


def empty_encoder(layout: Path) -> Encoder:
    """Build an encoder from its configuration, offline. Its weights come with `load_weights`."""
    return _load(str(layout), weights=False, dropout=True)


def saved_encoder(folder: Path) -> Encoder:
    return empty_encoder(encoder_folder(folder))


def _load(source: str, *, weights: bool, dropout: bool) -> Encoder:
    try:
        place = source if Path(source).is_dir() or not is_offline() else _cached_folder(source)
        with _quiet():
            config = AutoConfig.from_pretrained(place, trust_remote_code=False)
            for key in _ATTENTION_DROPOUT_KEYS:
                if not dropout and hasattr(config, key):
                    setattr(config, key, 0.0)
            tokenizer = _load_tokenizer(place)
            if weights:
                network = _load_pretrained(place, config)
            else:
                network = AutoModel.from_config(config, dtype=torch.float32)
    except (OSError, ValueError, SafetensorError) as error:
        raise CorefbenchError(
            f"cannot load the encoder {source!r}: {str(error).strip().splitlines()[0]}\n"
            f"Name a Hugging Face model or its folder with {argument('encoder')}."
        ) from error
    if hasattr(network, "pooler"):
        network.pooler = None
    pieces = WordPieces(tokenizer.backend_tokenizer.to_str(), tokenizer.special_tokens_map)
    return Encoder(network, tokenizer, pieces)


def _cached_folder(name: str) -> str:
    # Even with `local_files_only`, the Hub's client sends a request of its own.
    if not isinstance(config := try_to_load_from_cache(name, "config.json"), str):
        raise ValueError("it has not been downloaded, and COREFBENCH_OFFLINE is set.")
    return str(Path(config).parent)


def _load_pretrained(source: str, config: Any) -> Any:
    # Or transformers asks the Hub to convert a model without safetensors, such as SpanBERT.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    network, report = AutoModel.from_pretrained(
        source, config=config, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"it lacks {counted(len(missing), 'weight')}, the first {missing[0]}.")
    return network


def _load_tokenizer(source: str) -> TokenizersBackend:
    tokenizer: Any = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    # SpanBERT has a cased vocabulary and no tokenizer settings, and the default is to lower-case.
    if getattr(tokenizer, "do_lower_case", False) and "The" in tokenizer.get_vocab():
        tokenizer = AutoTokenizer.from_pretrained(source, do_lower_case=False)
    special = (tokenizer.cls_token, tokenizer.sep_token, tokenizer.pad_token, tokenizer.unk_token)
    if not isinstance(tokenizer, TokenizersBackend) or None in special:
        raise ValueError("it is not of the BERT or RoBERTa kind.")
    # Without tokenizer files, transformers makes up a vocabulary of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("it has no tokenizer files.")
    return tokenizer


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the report on pre-training heads that a bare encoder does not use."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
