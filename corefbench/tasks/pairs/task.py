"""MuDoCo's `pairs` task: which pairs of given mentions corefer?"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import comb
from types import SimpleNamespace
from typing import Any, ClassVar, Protocol, TypeAlias, runtime_checkable

import msgspec

from corefbench.errors import CorefbenchError, argument, counted, excerpt, warn
from corefbench.formats import PredictionFile, documents_of
from corefbench.formats.predictions import Row
from corefbench.metrics.scores import Counts, Scores
from corefbench.schema import Dialogue, Gold, Place, Turn, Utterance
from corefbench.systems.answers import checked_answer, integer
from corefbench.systems.command import CommandResolver
from corefbench.systems.coroutines import await_if_needed
from corefbench.systems.faults import InvalidAnswer
from corefbench.systems.protocols import Resolver
from corefbench.tasks.coverage import Coverage
from corefbench.tasks.evaluation import AlignedRows, Evaluation, Signature
from corefbench.tasks.headers import checked_header, gold_fingerprint, require_typed_mentions
from corefbench.tasks.pairs.subsets import FULL_SUBSET, Subset, entities_by_place
from corefbench.tasks.protocol import Question, unfit
from corefbench.tasks.unknown_places import UnknownPlaces

MAX_PAIRS = 1_000_000
"""In one turn. It stops a generator that never ends."""

Pair: TypeAlias = tuple[Place, Place]


@runtime_checkable
class PairSystem(Protocol):
    """Sees one turn at a time with its mentions.

    One that is made for a single subset may name it in an attribute `subset`.
    """

    def reset(self) -> None:
        """A new dialogue begins."""

    def link(self, turn: Utterance) -> Iterable[Sequence[Sequence[int]]]:
        """Return the coreferent pairs that end in this turn, each end as `(turn, start, end)`."""


class PairsPrediction(Row, frozen=True, kw_only=True, omit_defaults=True):
    pairs: list[Pair]


@dataclass(frozen=True)
class PairsTask:
    subset: str = FULL_SUBSET

    name: ClassVar[str] = "pairs"
    title: ClassVar[str] = "mention pairs"
    headline: ClassVar[str] = "f1"
    row_type: ClassVar[type[Row]] = PairsPrediction
    gives_mentions: ClassVar[bool] = True

    def __post_init__(self) -> None:
        Subset.named(self.subset)

    def adapt_system(self, system: object) -> Any:
        if not isinstance(system, PairSystem | Resolver):
            raise unfit(system, self, "`reset()` and `link(turn)`")
        own = getattr(system, "subset", None)
        if isinstance(own, str) and own != self.subset:
            raise CorefbenchError(
                f"this system is for the subset {own}, not {self.subset}. "
                f"Pass {argument('subset', own)}."
            )
        if isinstance(system, CommandResolver):
            return SimpleNamespace(
                reset=system.reset, step=lambda turn: system.ask(turn, "pairs", turn=turn.turn)
            )
        linker = system if isinstance(system, PairSystem) else _Clusters(system)
        return SimpleNamespace(reset=linker.reset, step=linker.link)

    def questions(self, dialogue: Dialogue, *, gold_mentions: bool) -> Iterator[Question]:
        subset = Subset.named(self.subset)
        shown: set[Place] = set()
        for turn in subset.apply(dialogue).turns if subset.covers(dialogue) else []:
            shown.update(Place(turn.turn, mention.start, mention.end) for mention in turn.mentions)
            yield Question(turn, Utterance.of(turn, gold_mentions=True), partial(_row, turn, shown))

    def canonical(self, rows: Sequence[PairsPrediction]) -> list[PairsPrediction]:
        return [msgspec.structs.replace(row, pairs=sorted(set(row.pairs))) for row in rows]

    def evaluate(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        *,
        allow_missing: bool = False,
        gold_mentions: bool | None = None,
    ) -> Evaluation:
        require_typed_mentions(files, gold, self.name)
        subset = Subset.named(self.subset)
        documents = documents_of(gold.dialogues)
        dialogues = [subset.apply(dialogue) for dialogue in gold.dialogues]
        keys = [entities_by_place(dialogue) for dialogue in dialogues]
        coreferent = [sum(comb(size, 2) for size in Counter(key.values()).values()) for key in keys]
        header = checked_header(
            files, gold, documents, task=self.name, subset=self.subset, gold_mentions=True
        )
        if not any(coreferent):
            raise CorefbenchError(
                f"{gold.label} has no coreferent pairs in the subset {self.subset}. The task "
                "needs mentions with type labels, and a `core-` subset needs MuDoCo's core domains."
            )
        covered = [index for index, d in enumerate(gold.dialogues) if subset.covers(d)]
        coverage = Coverage(files, documents, f"{gold.label}, subset {self.subset}")
        predicted = _read(files, coverage, gold.dialogues, keys, set(covered))
        missing_turns = coverage.finish(allow_missing=allow_missing)

        counts = Counts.of(
            [sum(keys[i][one] == keys[i][other] for one, other in predicted[i]) for i in covered],
            gold=[coreferent[i] for i in covered],
            predicted=[len(predicted[i]) for i in covered],
        )
        annotation = map(_annotation, dialogues, keys)
        return Evaluation(
            signature=Signature.of(
                gold,
                task=self.name,
                subset=self.subset,
                gold=gold_fingerprint(documents, annotation),
                gold_mentions=True,
            ),
            scores=Scores({"pairs": counts}),
            dialogue_ids=[documents[i].name for i in covered],
            header=header,
            missing_turns=missing_turns,
            gold=gold,
            aligned=AlignedRows(coverage.accepted),
        )


class _Clusters:
    """Lets a coreference resolver enter: the given mentions of each of its entities are paired."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._members: dict[str, list[Place]] = {}

    def reset(self) -> None:
        await_if_needed(self._resolver.reset())
        self._members = {}

    def link(self, turn: Utterance) -> list[Pair]:
        unplaced = {(mention.start, mention.end) for mention in turn.mentions or []}
        number, length = turn.turn, len(turn.tokens)
        pairs = []
        for mention in checked_answer(await_if_needed(self._resolver.step(turn)), length):
            if (mention.start, mention.end) in unplaced and not mention.is_plural:
                unplaced.remove((mention.start, mention.end))
                place = Place(number, mention.start, mention.end)
                members = self._members.setdefault(str(mention.entity), [])
                pairs += [(member, place) for member in members]
                members.append(place)
        return pairs


def _row(turn: Turn, shown: Container[Place], answer: object) -> PairsPrediction:
    if isinstance(answer, str | bytes | Mapping) or not isinstance(answer, Iterable):
        raise InvalidAnswer(f"the answer must be a list of pairs, not {excerpt(answer)}.")
    pairs = [_pair(item) for item in islice(answer, MAX_PAIRS + 1)]
    if len(pairs) > MAX_PAIRS:
        raise InvalidAnswer(f"the answer has more pairs than the limit of {MAX_PAIRS:,}.")
    for pair in pairs:
        if fault := _fault(pair, turn.turn, shown):
            raise InvalidAnswer(f"{fault}.")
    return PairsPrediction(dialogue_id=turn.dialogue_id, turn=turn.turn, pairs=pairs)


def _pair(item: Any) -> Pair:
    try:
        earlier, later = sorted(Place(*map(integer, end)) for end in item)
    except (TypeError, ValueError):
        raise InvalidAnswer(
            f"{excerpt(item, 100)} is not a pair, which has two ends, each the integers "
            "[turn, start, end]."
        ) from None
    return earlier, later


def _fault(pair: Pair, turn: int, mentions: Container[Place]) -> str | None:
    earlier, later = pair
    for end in pair:
        if end not in mentions:
            return f"{list(end)} is not one of the given mentions"
    if earlier == later:
        return f"{list(earlier)} is paired with itself"
    if later.turn != turn:
        return (
            f"the pair {list(earlier)}, {list(later)} belongs to turn {later.turn}, where it ends"
        )
    return None


def _read(
    files: Sequence[PredictionFile],
    coverage: Coverage,
    dialogues: Sequence[Dialogue],
    keys: Sequence[Container[Place]],
    covered: Container[int],
) -> list[set[Pair]]:
    """Return each dialogue's predicted pairs, and leave all faults with `coverage`."""
    predicted: list[set[Pair]] = [set() for _ in keys]
    all_mentions = [entities_by_place(dialogue) for dialogue in dialogues]
    outside = (
        "Most of these are mentions that the subset leaves out. Was the file made for another "
        "subset, or from mentions without a label?"
    )
    unknown, repeats, present = UnknownPlaces(), [], set()
    for file in files:
        for index, row, place in coverage.rows(file, PairsPrediction):
            present.add(index)
            for pair in map(_pair, row.pairs):
                if fault := _fault(pair, row.turn, keys[index]):
                    coverage.problems.add(f"{place}: {fault}")
                    for end in (end for end in pair if end not in keys[index]):
                        unknown.add(
                            end, keys[index], outside if end in all_mentions[index] else None
                        )
                elif pair in predicted[index]:
                    repeats.append(place)
                else:
                    predicted[index].add(pair)
    unknown.explain(coverage.problems)
    # A dialogue outside the subset's domains needs no lines.
    for index in range(len(keys)):
        if index not in covered and index not in present:
            coverage.cover_dialogue(index, "no line")
    if repeats and not coverage.problems.count:
        warn(
            f"{coverage.name}: {counted(len(repeats), 'repeated pair')} kept once, the first on "
            f"{repeats[0]}."
        )
    return predicted


def _annotation(dialogue: Dialogue, key: Mapping[Place, int]) -> bytes:
    labels = [(m.entity_types, m.reference_types) for turn in dialogue.turns for m in turn.mentions]
    return msgspec.json.encode([list(key.items()), labels])
