"""Refuses, or warns of, what would make a score mean something else than its reader thinks."""

from collections.abc import Collection

import numpy as np

from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.metrics import Scores
from corefbench.schema import Gold
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.mentions import Mentions
from corefbench.tasks.coref.offset_errors import cause_of_near_misses


def refuse_zeros_without_rule(aligned: Alignment) -> None:
    if aligned.rules.zeros:
        return
    for side, has in ((aligned.gold, "gold has"), (aligned.predicted, "predictions have")):
        if side.zeros:
            first = aligned.documents[side.dialogue[side.zeros[0]]].name
            raise CorefbenchError(
                f"the {has} {counted(len(side.zeros), 'zero')} (mentions whose head is an empty "
                f"node), the first in {first}. Say how to score them: "
                f"{argument('convention', 'corefud')}, or {argument('zeros')} with dependency, "
                "position or drop."
            )


def refuse_matching_without_heads(gold: Mentions) -> None:
    """Under `partial`, CoNLL-UA needs none: a mention without `Min` must be found whole."""
    if (match := gold.rules.match) == "exact" or gold.has_heads:
        return
    is_ua = any(d.nodes and d.nodes.has_minimal_spans for d in gold.documents[:1])
    if (gold.table[:, 1] - gold.table[:, 0] > 1).any() and not (is_ua and match == "partial"):
        raise CorefbenchError(
            f"the gold has no heads, which {argument('match', match)} needs. Pass "
            f"{argument('match', 'exact')}."
        )


def refuse_other_given_plurals(aligned: Alignment, gold: Gold) -> None:
    """`mentions:given` must mean that a run was given just the mentions that are scored."""
    header, are_scored = aligned.header, aligned.rules.plurals != "drop"
    if header and header.gold_plurals and not are_scored:
        raise CorefbenchError(
            "the system was given the gold's plural mentions too, so they cannot be dropped. Pass "
            f"{argument('plurals', 'split-antecedent')} or {argument('plurals', 'zhou-choi')}."
        )
    # Only a header that `run` wrote has a fingerprint of the input, and is sure to tell.
    if not (header and header.gold_mentions and header.input_fingerprint) or header.gold_plurals:
        return
    turns = (turn for dialogue in gold.dialogues for turn in dialogue.turns)
    if are_scored and any(m.is_plural for turn in turns for m in turn.plain_mentions):
        raise CorefbenchError(
            "the system was given the gold mentions without the plural ones, so these cannot be "
            f"scored. Pass {argument('plurals', 'drop')}, or run it again with "
            f"{argument('plurals', aligned.rules.plurals)}."
        )


def warn_of_likely_mistakes(aligned: Alignment, chosen: Collection[str]) -> None:
    """`chosen` names the options that the user has set. What they chose needs no advice."""
    _stray_heads(aligned)
    if aligned.rules.plurals == "drop" and "plurals" not in chosen:
        _dropped_plurals(aligned)
    if "convention" in chosen:
        return
    if aligned.rules.singletons == "keep" and "singletons" not in chosen:
        _one_sided_singletons(aligned)
    is_ua = any(d.nodes and d.nodes.has_minimal_spans for d in aligned.documents[:1])
    if "match" not in chosen and aligned.gold.has_heads and not is_ua:
        warn(
            "the gold declares heads, and mentions are matched exactly. To match by head, as the "
            f"CorefUD scorer does, pass {argument('convention', 'corefud')}."
        )
    if is_ua and "plurals" not in chosen and (plurals := int(aligned.gold.is_plural.sum())):
        warn(
            f"left out the gold's {counted(plurals, 'plural mention')}. To score their split "
            f"antecedents, as CODI-CRAC does, pass {argument('convention', 'ua')}."
        )


def refuse_near_misses(aligned: Alignment, scores: Scores) -> None:
    found = scores.counts["mentions"].precision
    if found.numerator.sum() <= found.denominator.sum() / 4:
        matched = int(np.isin(aligned.spans[1], aligned.spans[0]).sum())
        key, response = aligned.gold.corpus_spans, aligned.predicted.corpus_spans
        if cause := cause_of_near_misses(key, response, matched):
            raise CorefbenchError(cause)


def _stray_heads(aligned: Alignment) -> None:
    match = aligned.rules.match
    sides = [(aligned.gold, "gold"), (aligned.predicted, "predictions")]
    for side, name in sides[: (match != "exact") + (match == "head")]:
        if strays := sum(d.nodes.stray_heads for d in side.documents if d.nodes):
            warn(f"ignored {counted(strays, 'head')} in the {name} outside their own mention.")


def _dropped_plurals(aligned: Alignment) -> None:
    if aligned.predicted.groups and (count := int(aligned.predicted.is_plural.sum())):
        warn(
            f"the predictions have {counted(count, 'plural mention')}, left out as in the gold. "
            f"To score them, pass {argument('plurals', 'split-antecedent')} or "
            f"{argument('plurals', 'zhou-choi')}."
        )


def _one_sided_singletons(aligned: Alignment) -> None:
    in_key, in_response = map(aligned.singletons, (aligned.gold, aligned.predicted))
    if bool(in_key) != bool(in_response):
        side = "gold has" if in_key else "predictions have"
        warn(
            f"only the {side} singletons ({counted(in_key + in_response, 'entity', 'entities')}), "
            f"and they are scored. Pass {argument('singletons', 'drop')} to leave them out."
        )
