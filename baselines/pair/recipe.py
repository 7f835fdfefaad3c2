"""Training and loading `pair` and `pair-plus`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import torch
from msgspec import Struct
from tokenizers import Tokenizer

from corefbench.baselines.model_folder import read_settings, saving_model
from corefbench.baselines.pair.context import ContextEncoder
from corefbench.baselines.pair.learning import Example, curve_of, examples_of, fit, in_context
from corefbench.baselines.pair.model import VARIANTS, PairModel
from corefbench.baselines.pair.resolver import PairResolver
from corefbench.baselines.pair.settings import PairSettings
from corefbench.baselines.pair.vectors import WordVectors, read_vectors
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import Probability, choose_settings, override
from corefbench.baselines.training.cpu_arithmetic import flushing_denormals
from corefbench.errors import CorefbenchError, argument, warn
from corefbench.schema import Dialogue
from corefbench.tasks.pairs.subsets import FULL_SUBSET, Subset


class Options(Struct, frozen=True, kw_only=True):
    """What training chooses and `--option` can change."""

    subset: str
    threshold: Probability


def train(job: TrainingJob) -> None:
    variant, uses = VARIANTS[job.recipe], ["encoder", "epochs", "vectors", "subset"]
    settings = choose_settings(job, {job.recipe: variant.settings}, uses=uses)
    if job.vectors and job.encoder:
        raise CorefbenchError(
            f"{argument('vectors')} and {argument('encoder')} both supply the word vectors. "
            "Choose one."
        )
    if job.vectors and "context_turns" in job.settings and settings.context_turns:
        raise CorefbenchError(f"context_turns needs an encoder. Leave out {argument('vectors')}.")
    subset = FULL_SUBSET if job.subset is None else job.subset
    examples = _examples(job.train, subset, "training")
    validation = _examples(job.validation.dialogues, subset, "validation")
    if job.vectors:
        vectors = _file_vectors(job.vectors, settings, [*job.train, *job.validation.dialogues])
        settings, context = msgspec.structs.replace(settings, encoder="", context_turns=0), None
    else:
        vectors, context = _encoder_vectors(settings)
    if context is not None:
        examples = in_context(examples, context, settings.context_turns)
        validation = in_context(validation, context, settings.context_turns)
        context.calibrate(torch.cat([vectors for e in examples for vectors in e.context]))

    torch.manual_seed(job.seed)
    model = PairModel.untrained(variant, settings, vectors, context)
    with flushing_denormals():
        epochs = fit(model, examples, job.seed)
    curve = curve_of(model, validation)
    best = curve.at(curve.best_threshold())
    threshold = variant.threshold or best["threshold"]
    print(
        f"validation F1 is best, {100 * best['f1']:.2f}, at the threshold {best['threshold']:.3f}. "
        f"The model uses {threshold:.3f}.",
        file=sys.stderr,
    )
    saved = msgspec.to_builtins(settings) | {"subset": subset, "threshold": threshold}
    source = job.vectors.name if job.vectors else settings.encoder
    with saving_model(
        job, saved, {"vectors": source, "best_on_validation": best, "epochs": epochs}
    ):
        model.save(job.output)


def load(folder: Path, options: Mapping[str, str]) -> PairResolver:
    chosen = override(read_settings(folder, Options), options)
    Subset.named(chosen.subset)
    return PairResolver(PairModel.load(folder), chosen.subset, chosen.threshold)


def _examples(dialogues: Sequence[Dialogue], subset: str, split: str) -> list[Example]:
    examples = examples_of(map(Subset.named(subset).apply, dialogues))
    if not any(example.has_link for example in examples):
        raise CorefbenchError(
            f"the {split} data has no coreferent pairs in the subset {subset}. It needs mentions "
            "with type labels, and a `core-` subset needs MuDoCo's core domains."
        )
    return examples


def _file_vectors(path: Path, settings: PairSettings, dialogues: Sequence[Dialogue]) -> WordVectors:
    tokens = [token for dialogue in dialogues for turn in dialogue.turns for token in turn.tokens]
    vectors = read_vectors(path, first=settings.vocabulary, needed=set(tokens))
    known = sum(bool(vectors.rows(token)) for token in tokens) / len(tokens)
    if known < 0.5:
        warn(f"{path} has vectors for only {known:.0%} of the tokens. The others count as zeros.")
    return vectors


def _encoder_vectors(settings: PairSettings) -> tuple[WordVectors, ContextEncoder | None]:
    # transformers takes seconds to import, and running a model without context does without it.
    from corefbench.baselines.training.encoders import pretrained_encoder

    encoder = pretrained_encoder(settings.encoder)
    tokenizer = Tokenizer.from_str(encoder.tokenizer.backend_tokenizer.to_str())
    context = ContextEncoder(encoder) if settings.context_turns else None
    return WordVectors(encoder.word_table, tokenizer), context
