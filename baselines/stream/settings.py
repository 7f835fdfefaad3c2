"""The stream model's settings in training, and its options in use."""

from typing import Annotated, Literal, TypeAlias, get_args

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from corefbench.baselines.settings import Count, NonNegative, Probability, Share, Weight
from corefbench.baselines.training.settings import TrainerSettings
from corefbench.schema import Spans

Scheme: TypeAlias = Literal["people", "all", "other", "chat"]
"""What a corpus marks, which the model is told. `people` is single persons, by their head words.
`all` is whole noun phrases for anything, and `chat` adds generic links and plurals. `other` is for
data that is marked in none of these ways."""
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)
SEES_NAMES = {"stream": True, "stream-anon": False}
WIDEST = 30
Logit = Annotated[float, Meta(ge=-100, le=100)]


class StreamSettings(TrainerSettings, frozen=True, kw_only=True):
    window: Annotated[int, Meta(ge=8)] = 256
    """The most pieces that the encoder attends over."""
    context: NonNegative = 64
    """The most pieces that are encoded again when a full window restarts."""
    context_per_turn: NonNegative = 0
    """Above 0, a restart keeps only so many pieces from the start of each turn, and more turns."""
    adapter_rank: NonNegative = 0
    """Above 0, the encoder stays as it is, and its unfrozen layers get adapters of this rank."""
    encoder_layers: NonNegative = 0
    """Use only so many of the encoder's layers, from the lowest. 0 means all."""
    standardise: bool = False
    """Whether the head reads each of the encoder's dimensions at the same mean and spread."""
    head_size: Count = 128
    dropout: Share = 0.5
    feature_dropout: Share = 0.0
    """The share of the linker's categorical features that training hides."""
    vector_dropout: Share = 0.0
    """The share of mentions that training links without their vectors, by features alone."""
    complete_names: bool = False
    """Whether training labels the speakers' names that its data has left unlabelled."""
    renaming: Probability = 0.0
    """The chance that an epoch reads a dialogue with other names for the regular speakers."""
    casual_typing: Probability = 0.0
    """The same for lower case, and mostly without punctuation."""
    anonymity: Probability = 0.0
    """The same for speakers' numbers in place of their names."""
    shares: dict[str, Probability] = field(default_factory=dict)
    """How much of each named source an epoch draws. Of the others it takes all."""
    source_schemes: dict[str, Scheme] = field(default_factory=dict)
    """The scheme of each named source. Training adds those that the user has left out."""
    schemes: Annotated[tuple[Scheme, ...], Meta(min_length=1)] = ("all",)
    """Set by training: the schemes of its data, first that of the validation data."""
    max_width: Annotated[int, Meta(ge=0, le=WIDEST)] = 0
    """The longest mention that can be found, in tokens. 0 takes it from the training data."""
    max_entities: Count = 64
    """How many entities are remembered besides the speakers."""
    recent_entities: NonNegative = 0
    """Of entities further back, a mention may join only likely ones. With 0, any."""
    topic_entities: NonNegative = 0
    """A third-person pronoun may join so many more: the next latest, and its speaker's own."""
    max_speakers: Count = 20
    pronoun_weight: Weight = 1.0
    """How much the link of a third-person pronoun counts in training, against any other."""
    confidence_slope: Weight | None = 1.0
    confidence_offset: Logit = 0.0
    """These two turn the log odds of a link into those of its confidence. None gives none."""
    english_only: bool = False
    """Whether a user's turns in another language are left without links."""
    passage: Count = 768
    """Training cuts a longer dialogue into passages of about this many pieces at most."""
    batch_pieces: Count = 200
    """A batch takes passages until it has this many pieces."""


class Options(Struct, frozen=True, kw_only=True):
    """What `--option` can change in a trained model."""

    device: str = "auto"
    runtime: Literal["auto", "onnx", "torch"] = "auto"
    """By default ONNX Runtime on a CPU, and torch on anything else."""
    scheme: Scheme | None = None
    """What to mark. By default, what the model's validation data marks."""
    spans: Spans = "phrases"
    """With `heads`, "this song" is answered as "song". Names stay whole."""
    mention_threshold: Logit = 0.0
    """A span is a mention when its logit is above this."""
    new_entity_bias: Logit = 0.0
    """Added to the score of starting an entity. Higher means fewer, surer links."""
    plural_pronouns: bool = False
    """Give members to every "we" and "you guys", in a scheme that was learnt without plurals."""
    packed: bool = True
    """On ONNX Runtime, multiply the encoder's matrices in 8 bits."""


CPU = StreamSettings(
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    epochs=4,
    encoder_lr=2e-4,
    frozen_layers=3,
    head_lr=2e-3,
    ema_decay=0.995,
    freeze_embeddings=True,
    attention_dropout=False,
    feature_dropout=0.1,
    vector_dropout=0.3,
    complete_names=True,
    max_entities=200,
    recent_entities=16,
)
BASE = replace(
    CPU,
    encoder="FacebookAI/roberta-base",
    encoder_lr=6e-4,
    head_lr=1.5e-3,
    adapter_rank=32,
    encoder_layers=10,
    standardise=True,
    window=384,
    dropout=0.3,
    vector_dropout=0.15,
    passage=900,
)
READY = replace(
    BASE,
    window=512,
    context=128,
    context_per_turn=32,
    topic_entities=20,
    pronoun_weight=2,
    max_width=24,
    dropout=0.2,
    vector_dropout=0.1,
    renaming=0.7,
    casual_typing=0.2,
    anonymity=0.2,
    batch_pieces=400,
)
READY_SMALL = replace(
    READY,
    encoder=CPU.encoder,
    encoder_lr=1.5e-3,
    head_lr=2e-3,
    adapter_rank=48,
    encoder_layers=0,
    frozen_layers=2,
    standardise=False,
)
PRESETS = {"cpu": CPU, "ready": READY, "ready-small": READY_SMALL, "base": BASE}
