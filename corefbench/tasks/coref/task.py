"""The coreference task: what does each mention of this turn refer to?"""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument
from corefbench.formats import PredictionFile, documents_of
from corefbench.formats.document import Document
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.metrics.rules import (
    Convention,
    Match,
    Plurals,
    Rules,
    Singletons,
    Zeros,
    choose_rules,
)
from corefbench.schema import Dialogue, Gold, PredictedMention, Span, Turn, Utterance
from corefbench.systems.answers import checked_answer
from corefbench.systems.protocols import OfflineResolver, Resolver
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.annotation import annotation
from corefbench.tasks.coref.cautions import (
    refuse_matching_without_heads,
    refuse_near_misses,
    refuse_other_given_plurals,
    refuse_zeros_without_rule,
    warn_of_likely_mistakes,
)
from corefbench.tasks.coref.mentions import Mentions
from corefbench.tasks.coref.response import read_response
from corefbench.tasks.evaluation import Evaluation, Signature
from corefbench.tasks.headers import checked_header, gold_fingerprint
from corefbench.tasks.protocol import Question


@dataclasses.dataclass(frozen=True)
class CorefTask:
    """A rule that is None is the convention's: `online` for a corpus, and `conll` for a key."""

    singletons: Singletons | None = None
    convention: Convention | None = None
    match: Match | None = None
    zeros: Zeros | None = None
    plurals: Plurals | None = None

    name: ClassVar[str] = "coref"
    title: ClassVar[str] = ""
    row_type: ClassVar[type[Row]] = TurnPrediction
    gives_mentions: ClassVar[bool] = False
    subset = None

    def __post_init__(self) -> None:
        self._rules()  # A wrong value is refused before a system runs.

    @property
    def headline(self) -> str:
        return "mean_f1" if self.plurals == "zhou-choi" else "conll_f1"

    def _rules(self, *, is_key: bool = False) -> Rules:
        parts = {name: value for name, value in vars(self).items() if name != "convention"}
        return choose_rules(self.convention or ("conll" if is_key else "online"), **parts)

    def adapt_system(self, system: object) -> Any:
        if not isinstance(system, Resolver | OfflineResolver):
            raise CorefbenchError(
                f"{type(system).__name__} is not a coreference resolver: it needs `reset()` and "
                f"`step(turn)`. A system for another task needs {argument('task')}."
            )
        return system

    def questions(self, dialogue: Dialogue, *, gold_mentions: bool) -> Iterator[Question]:
        plurals = self._rules().plurals != "drop"
        for turn in dialogue.turns:
            shown = Utterance.of(turn, gold_mentions=gold_mentions, plurals=plurals)
            yield Question(turn, shown, partial(_row, turn))

    def canonical(self, rows: Sequence[TurnPrediction]) -> list[TurnPrediction]:
        numbers: dict[str, int] = {}

        def renamed(mention: PredictedMention) -> PredictedMention:
            entities = sorted(numbers.setdefault(str(e), len(numbers)) for e in mention.referents)
            return PredictedMention(mention.start, mention.end, entities=entities)

        return [
            replace(row, mentions=[*map(renamed, sorted(row.mentions, key=_span))]) for row in rows
        ]

    def align(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        *,
        allow_missing: bool = False,
        gold_mentions: bool | None = None,
    ) -> Alignment:
        """Place the predictions on the gold, which need have no mentions."""
        return self._align(files, gold, self._key(gold), allow_missing, gold_mentions)

    def check_gold(self, gold: Gold) -> None:
        if self._rules(is_key=gold.is_key).match != "exact":
            refuse_matching_without_heads(self._key(gold))

    def _key(self, gold: Gold) -> Mentions:
        documents = documents_of(gold.dialogues)
        return Mentions.of(documents, documents, self._rules(is_key=gold.is_key))

    def _align(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        key: Mentions,
        allow_missing: bool,
        gold_mentions: bool | None,
    ) -> Alignment:
        documents = key.documents
        header = checked_header(files, gold, documents, task=self.name, gold_mentions=gold_mentions)
        response = read_response(files, documents, gold.label, allow_missing=allow_missing)
        # In a CoNLL-U file that has heads, one that is left out means the first word.
        has_own = any(d.nodes and d.nodes.has_heads for file in files for d in file.documents)
        takes_heads = key.rules.match == "head" and key.has_heads and not has_own
        predicted = Mentions.of(response.documents, documents, key.rules)
        aligned = Alignment(
            gold.dialogues,
            key,
            dataclasses.replace(predicted, takes_heads=takes_heads),
            response.costs,
            header=header,
            missing_turns=response.missing_turns,
            counts_mor=bool(self.convention or self.match or key.has_heads),
        )
        refuse_zeros_without_rule(aligned)
        refuse_other_given_plurals(aligned, gold)
        return aligned

    def evaluate(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        *,
        allow_missing: bool = False,
        gold_mentions: bool | None = None,
    ) -> Evaluation:
        key = self._key(gold)
        documents, rules = key.documents, key.rules
        if not len(key.table):
            raise CorefbenchError(
                f"{gold.label} has no mentions, so there is nothing to score against."
            )
        refuse_matching_without_heads(key)
        aligned = self._align(files, gold, key, allow_missing, gold_mentions)
        if not aligned.scored[0].any():
            raise CorefbenchError(f"{gold.label} has only {_what_was_dropped(key)}")
        scores, header = aligned.scores(), aligned.header
        refuse_near_misses(aligned, scores)
        warn_of_likely_mistakes(aligned, [name for name, value in vars(self).items() if value])
        return Evaluation(
            signature=Signature.of(
                gold,
                task=self.name,
                gold=gold_fingerprint(_signed(gold, documents), annotation(key)),
                singletons=rules.singletons,
                match=None if rules.match == "exact" else rules.match,
                zeros=rules.zeros,
                plurals=None if rules.plurals == "drop" else rules.plurals,
                lookahead=header.lookahead if header else None,
                takes_heads=aligned.predicted.took_heads,
                skipped=sum(document.skipped for document in documents),
                skipped_predicted=sum(d.skipped for file in files for d in file.documents),
                gold_mentions=bool(gold_mentions or (header and header.gold_mentions)),
            ),
            scores=scores,
            dialogue_ids=[document.name for document in documents],
            header=header,
            missing_turns=aligned.missing_turns,
            gold=gold,
            aligned=aligned,
        )


def _signed(gold: Gold, documents: Sequence[Document]) -> Sequence[Document]:
    if not gold.is_key or "turns" in gold.reading:
        return documents
    return [d.by_sentence() if d.is_signed_by_sentence else d for d in documents]


def _what_was_dropped(key: Mentions) -> str:
    if key.rules.plurals == "drop" and key.is_plural.all():
        return f"plural mentions, and they are dropped. Pass {argument('plurals')}."
    if key.rules.singletons == "keep":
        return f"zeros, and they are dropped. Pass {argument('zeros', 'position')}."
    return f"singletons, and they are dropped. Pass {argument('singletons', 'keep')}."


def _span(mention: PredictedMention) -> Span:
    return mention.start, mention.end


def _row(turn: Turn, answer: object) -> TurnPrediction:
    mentions = checked_answer(answer, len(turn.tokens))
    return TurnPrediction(dialogue_id=turn.dialogue_id, turn=turn.turn, mentions=mentions)
