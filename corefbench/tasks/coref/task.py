"""The coreference task: what does each mention of this turn refer to?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats import PredictionFile
from corefbench.formats.document import documents_of
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.metrics import Scores, Singletons
from corefbench.schema import Dialogue, Gold, PredictedMention, Span, Turn, Utterance
from corefbench.systems.answers import checked_answer
from corefbench.systems.protocols import OfflineResolver, Resolver
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.offset_errors import cause_of_near_misses
from corefbench.tasks.coref.response import read_response
from corefbench.tasks.evaluation import Evaluation, Signature
from corefbench.tasks.headers import checked_header, gold_fingerprint
from corefbench.tasks.protocol import Question


@dataclass(frozen=True)
class CorefTask:
    singletons: Singletons | None = None
    """By default they are dropped for a corpus, and kept for a key."""

    name: ClassVar[str] = "coref"
    title: ClassVar[str] = ""
    headline: ClassVar[str] = "conll_f1"
    row_type: ClassVar[type[Row]] = TurnPrediction
    gives_mentions: ClassVar[bool] = False
    subset = None

    def respondent(self, system: object) -> Any:
        if not isinstance(system, Resolver | OfflineResolver):
            raise CorefbenchError(
                f"{type(system).__name__} is not a coreference resolver: it needs `reset()` and "
                f"`step(turn)`. A system for another task needs {argument('task')}."
            )
        return system

    def questions(self, dialogue: Dialogue, *, gold_mentions: bool) -> Iterator[Question]:
        for turn in dialogue.turns:
            yield Question(
                turn, Utterance.of(turn, gold_mentions=gold_mentions), partial(_row, turn)
            )

    def canonical(self, rows: Sequence[TurnPrediction]) -> list[TurnPrediction]:
        numbers: dict[str, int] = {}

        def renamed(mention: PredictedMention) -> PredictedMention:
            entities = sorted(numbers.setdefault(str(e), len(numbers)) for e in mention.referents)
            return PredictedMention(mention.start, mention.end, entities=entities)

        return [
            replace(row, mentions=[*map(renamed, sorted(row.mentions, key=_span))]) for row in rows
        ]

    def evaluate(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        *,
        allow_missing: bool = False,
        gold_mentions: bool | None = None,
    ) -> Evaluation:
        documents = documents_of(gold.dialogues)
        key = [document.mentions for document in documents]
        if not any(map(len, key)):
            raise CorefbenchError(
                f"{gold.label} has no mentions, so there is nothing to score against."
            )
        header = checked_header(files, gold, documents, task=self.name, gold_mentions=gold_mentions)
        response = read_response(files, documents, gold.label, allow_missing=allow_missing)
        rule = self.singletons or ("keep" if gold.is_key else "drop")
        aligned = Alignment(gold.dialogues, documents, key, response.mentions, rule, response.costs)
        scores = aligned.scores()
        if not scores.counts["mentions"].recall.denominator.any():
            raise CorefbenchError(
                f"{gold.label} has only singletons, and they are dropped. "
                f"Pass {argument('singletons', 'keep')}."
            )
        _warn_of_near_misses(aligned, scores)
        if rule == "keep" and self.singletons is None:
            _warn_of_one_sided_singletons(aligned)
        return Evaluation(
            signature=Signature.of(
                gold,
                task=self.name,
                gold=gold_fingerprint(documents, aligned.annotation()),
                singletons=rule,
                skipped=sum(document.skipped for document in documents),
                skipped_predicted=sum(d.skipped for file in files for d in file.documents),
                gold_mentions=bool(gold_mentions or (header and header.gold_mentions)),
            ),
            scores=scores,
            dialogue_ids=[document.name for document in documents],
            header=header,
            missing_turns=response.missing_turns,
            gold=gold,
            aligned=aligned,
        )


def _span(mention: PredictedMention) -> Span:
    return mention.start, mention.end


def _row(turn: Turn, answer: object) -> TurnPrediction:
    mentions = checked_answer(answer, len(turn.tokens))
    return TurnPrediction(dialogue_id=turn.dialogue_id, turn=turn.turn, mentions=mentions)


def _warn_of_near_misses(aligned: Alignment, scores: Scores) -> None:
    found = scores.counts["mentions"].precision
    if found.numerator.sum() <= found.denominator.sum() / 4:
        matched = int(np.isin(aligned.response.span, aligned.key.span).sum())
        key, response = map(aligned.corpus_spans, (aligned.gold, aligned.predicted))
        if cause := cause_of_near_misses(key, response, matched):
            warn(cause)


def _warn_of_one_sided_singletons(aligned: Alignment) -> None:
    in_key, in_response = aligned.key.singletons, aligned.response.singletons
    if bool(in_key) != bool(in_response):
        side = "gold has" if in_key else "predictions have"
        warn(
            f"only the {side} singletons ({counted(in_key + in_response, 'entity', 'entities')}), "
            f"and they are scored. Pass {argument('singletons', 'drop')} to leave them out."
        )
