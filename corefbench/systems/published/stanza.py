"""Stanza's word-level coreference model, which is told who speaks each sentence."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

from corefbench.errors import CorefbenchError
from corefbench.loaders.download import is_offline
from corefbench.schema import Span, Utterance
from corefbench.systems.options import Count, typed_options
from corefbench.systems.prefix import DocumentModel
from corefbench.systems.published.adapters import adapted


@typed_options
def stanza(
    *,
    model: str = "default",
    language: str = "en",
    device: str = "",
    offline: bool = False,
    window: Count | None = None,
    candidates: str = "",
) -> object:
    """Stanza's whole-document resolver, with speakers, made online by the prefix adapter."""
    load = partial(_load, model, language, device or None)
    return adapted(
        "stanza", load, offline=offline, window=window, candidates=candidates, language=language
    )


def _load(model: str, language: str, device: str | None) -> DocumentModel:
    package = import_module("stanza")
    is_file = model.endswith(".pt")
    may_download = not is_offline()
    pipeline = package.Pipeline(
        language,
        processors="tokenize,coref",
        package={"coref": "default" if is_file else model},
        tokenize_pretokenized=True,
        # Otherwise a word that is taken for a zero's head loses its own span.
        coref_use_zeros=False,
        device=device,
        download_method="reuse_resources" if may_download else None,
        logging_level="ERROR",
        **({"coref_model_path": model} if is_file else {}),
    )
    if "coref" not in pipeline.processors:  # Stanza passes over a package that it does not know.
        raise CorefbenchError(f"stanza has no coreference model {model!r} for {language!r}.")
    return partial(_clusters, pipeline)


def _clusters(pipeline: Any, turns: Sequence[Utterance]) -> list[list[Span]]:
    sentences, speakers = [], []
    for turn in turns:
        for start, end in pairwise(sorted({0, *turn.sentence_starts, len(turn.tokens)})):
            sentences.append(turn.tokens[start:end])
            speakers.append(" & ".join(turn.speakers))
    document = pipeline(sentences, processors="tokenize")
    for sentence, speaker in zip(document.sentences, speakers, strict=True):
        sentence.speaker = speaker
    with import_module("torch").no_grad():
        chains = pipeline(document, processors="coref").coref
    offsets = [0, *accumulate(map(len, sentences))]
    return [
        [
            (offsets[m.sentence] + m.start_word, offsets[m.sentence] + m.end_word)
            for m in chain.mentions
        ]
        for chain in chains
    ]
