"""Scores coreference predictions against a corpus or a gold file."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Ints, pair_keys, renumber
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats import Document, PredictionFile, read_documents
from corefbench.metrics import Singletons
from corefbench.metrics.clusters import score_with_rule
from corefbench.metrics.overlap import Partition
from corefbench.schema import Gold
from corefbench.scoring import slips
from corefbench.scoring.alignment import align
from corefbench.scoring.claims import check_claims, gold_fingerprint
from corefbench.scoring.evaluation import Evaluation, Signature


def evaluate_coref(
    files: Sequence[PredictionFile],
    gold: Gold | Path,
    *,
    singletons: Singletons | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    skip_unsupported: bool = False,
) -> Evaluation:
    """By default singletons are dropped for a corpus, and kept for the path of a gold file."""
    if isinstance(gold, Path):
        documents = read_documents(gold, speakers=False, skip_unsupported=skip_unsupported)
        gold, rule = Gold(corpus=gold.name, split=None, dialogues=[]), singletons or "keep"
    else:
        documents, rule = [Document.of(d) for d in gold.dialogues], singletons or "drop"
    if not any(len(document.mentions) for document in documents):
        raise CorefbenchError(
            f"{gold.label} has no mentions, so there is nothing to score against."
        )
    header = check_claims(files, gold, documents, task="coref", gold_mentions=gold_mentions)
    mentions, missing_turns = align(files, documents, gold.label, allow_missing=allow_missing)

    sizes = np.array([document.token_count for document in documents])
    offsets, longest = np.cumsum(sizes) - sizes, int(sizes.max())
    key, key_spans = _partition([d.mentions for d in documents], offsets, longest)
    response, response_spans = _partition(mentions, offsets, longest)
    scores = score_with_rule(key, response, len(documents), rule)

    if not scores.counts["mentions"].recall.denominator.any():
        raise CorefbenchError(
            f"{gold.label} has only singletons, and they are dropped. Pass --singletons keep."
        )
    found = scores.counts["mentions"].precision
    if found.numerator.sum() <= found.denominator.sum() / 4:
        matched = int(np.isin(response.span, key.span).sum())
        if cause := slips.cause_of_near_misses(key_spans, response_spans, matched):
            warn(cause)
    if rule == "keep" and singletons is None:
        _warn_of_one_sided_singletons(key, response)
    signature = Signature.of(
        gold,
        task="coref",
        gold=gold_fingerprint(documents, _annotation(key, key_spans, offsets)),
        singletons=rule,
        gold_mentions=bool(gold_mentions or (header and header.gold_mentions)),
    )
    return Evaluation(
        signature=signature,
        scores=scores,
        dialogue_ids=[document.name for document in documents],
        header=header,
        missing_turns=missing_turns,
    )


def _partition(mentions: Sequence[Ints], offsets: Ints, longest: int) -> tuple[Partition, Ints]:
    """Also return the spans, counted over the whole corpus."""
    table = np.concatenate(mentions)
    dialogue = np.repeat(np.arange(len(mentions)), [len(rows) for rows in mentions])
    spans = table[:, :2] + offsets[dialogue, None]
    span_ids = spans[:, 0] * (longest + 1) + (spans[:, 1] - spans[:, 0])
    return Partition(dialogue, span_ids, renumber(pair_keys(dialogue, table[:, 2]))), spans


def _annotation(key: Partition, spans: Ints, offsets: Ints) -> list[bytes]:
    """Each document's spans and entities, whatever its place and whatever they were called."""
    bounds = np.searchsorted(key.dialogue, np.arange(len(offsets) + 1))
    entity = key.entity - key.entity[bounds[key.dialogue]]
    table = np.column_stack([spans - offsets[key.dialogue, None], entity]).astype("<i8")
    return [table[start:stop].tobytes() for start, stop in pairwise(bounds.tolist())]


def _warn_of_one_sided_singletons(key: Partition, response: Partition) -> None:
    in_key, in_response = key.singletons, response.singletons
    if bool(in_key) != bool(in_response):
        side = "gold has" if in_key else "predictions have"
        warn(
            f"only the {side} singletons ({counted(in_key + in_response, 'entity', 'entities')}), "
            "and they are scored. Pass --singletons drop to leave them out."
        )
