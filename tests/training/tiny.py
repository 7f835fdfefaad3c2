"""Random encoders and invented dialogues, small enough to train in a test."""

import string

import torch
import transformers
from tokenizers import pre_tokenizers

from corefbench.baselines.recipes import TrainingJob
from corefbench.schema import Gold
from tests.builders import marked, save_turns

# A mention is written word_word=entity.
SCRIPTS = [
    [
        "A: I=a saw Kim=k today .",
        "B: did you=a call her=k ?",
        "A: no , she=k called me=a .",
        "B: I=b like my=b cat .",
    ],
    [
        "A: the_vet=v called .",
        "B: did he=v like me=b ?",
        "C: I=c saw him=v . he=v saw you=b .",
        "B: did you=c call Lee=l ?",
    ],
    [
        "A: call Lee=l today .",
        "B: I=b did . he=l saw my=b cat .",
        "A: did you=b like him=l ?",
    ],
]
SMALL = {
    "window": 48,
    "span_size": 32,
    "hidden_size": 32,
    "frozen_layers": 0,
    "ema_decay": 0,
    "max_width": 3,
    "keep_ratio": 0.6,
    "encoder_lr": 0.003,
    "head_lr": 0.005,
}
_SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 66,
}


def dialogue(lines, name="d"):
    return marked(*lines, name=name, domain="chat", sentences=True)


DIALOGUES = [dialogue(lines, f"d{number}") for number, lines in enumerate(SCRIPTS)]
GOLD = Gold(corpus="toy", split=None, dialogues=DIALOGUES)


def write_turns(path, dialogues):
    return save_turns(path, *dialogues)


def vocabulary():
    words = {token for d in DIALOGUES for turn in d.turns for token in turn.tokens}
    letters = string.ascii_letters + string.digits
    pieces = {*words, *letters, *(f"##{letter}" for letter in letters), "[", "]", "The"}
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(pieces)]


def save_bert(folder):
    vocab = {piece: index for index, piece in enumerate(vocabulary())}
    transformers.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(vocab), **_SIZES)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def save_roberta(folder):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *alphabet, "ĠI"]
    vocab = {piece: index for index, piece in enumerate(pieces)}
    transformers.RobertaTokenizer(vocab=vocab, merges=[("Ġ", "I")]).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.RobertaConfig(vocab_size=len(vocab), **_SIZES)
    transformers.RobertaModel(config).save_pretrained(folder)
    return folder


def job(recipe, encoder, output, *, settings=None, **fields):
    values = {key: str(value) for key, value in (SMALL | (settings or {})).items()}
    defaults = {"train": DIALOGUES, "validation": GOLD, "preset": "cpu", "epochs": 2}
    return TrainingJob(
        recipe=recipe, encoder=str(encoder), output=output, settings=values, **defaults | fields
    )
