"""MuDoCo's `pairs` task: which pairs of given mentions corefer?"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import comb
from typing import Any, Protocol, TypeAlias, runtime_checkable

import msgspec

from corefbench.errors import CorefbenchError, counted, excerpt, warn
from corefbench.formats import Document, PredictionFile
from corefbench.formats.predictions import Row
from corefbench.harness.answers import checked_answer, integer
from corefbench.harness.calls import call
from corefbench.harness.command import CommandResolver
from corefbench.harness.coref import place_of
from corefbench.harness.task import Conditions
from corefbench.metrics.scores import Counts, Scores
from corefbench.protocols import Resolver
from corefbench.schema import Dialogue, Gold, Utterance
from corefbench.scoring.claims import gold_fingerprint
from corefbench.scoring.coverage import Coverage
from corefbench.scoring.evaluation import Evaluation, Signature
from corefbench.tasks.checks import Strays, check_system, checked_header
from corefbench.tasks.subsets import FULL_SUBSET, Place, Subset, entities_by_place

__all__ = ["PairSystem", "PairsTask"]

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

    name = "pairs"
    row_type = PairsPrediction
    gives_mentions = True

    def __post_init__(self) -> None:
        Subset.named(self.subset)

    def row_count(self, dialogue: Dialogue) -> int:
        return len(dialogue.turns) if Subset.named(self.subset).covers(dialogue) else 0

    def is_online(self, system: object, conditions: Conditions) -> bool:
        fits = isinstance(system, PairSystem | Resolver)
        check_system(self, system, conditions, None if fits else "`reset()` and `link(turn)`")
        own = getattr(system, "subset", None)
        if isinstance(own, str) and own != self.subset:
            raise CorefbenchError(
                f"this system is for the subset {own}, not {self.subset}. Pass --subset {own}."
            )
        return True

    def predict(
        self, system: object, dialogues: Sequence[Dialogue], conditions: Conditions
    ) -> Iterator[tuple[Dialogue, list[PairsPrediction]]]:
        subset, linker = Subset.named(self.subset), _as_pair_system(system)
        for dialogue in dialogues:
            covered = subset.covers(dialogue)
            yield dialogue, _rows(linker, subset.apply(dialogue), conditions) if covered else []

    def evaluate(
        self, files: Sequence[PredictionFile], gold: Gold, *, allow_missing: bool = False
    ) -> Evaluation:
        subset = Subset.named(self.subset)
        documents = [Document.of(dialogue) for dialogue in gold.dialogues]
        dialogues = [subset.apply(dialogue) for dialogue in gold.dialogues]
        keys = [entities_by_place(dialogue) for dialogue in dialogues]
        coreferent = [sum(comb(size, 2) for size in Counter(key.values()).values()) for key in keys]
        header = checked_header(self, files, gold, documents)
        if not any(coreferent):
            raise CorefbenchError(
                f"{gold.label} has no coreferent pairs in the subset {self.subset}. --task pairs "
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
        )


class _Program:
    def __init__(self, program: CommandResolver) -> None:
        self.reset: Callable[[], None] = program.reset
        self._program = program

    def link(self, turn: Utterance) -> Any:
        return self._program.ask(turn, "pairs", turn=turn.turn)


class _Clusters:
    """Lets a coreference resolver enter: the given mentions of each of its entities are paired."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._members: dict[str, list[Place]] = {}

    def reset(self) -> None:
        self._resolver.reset()
        self._members = {}

    def link(self, turn: Utterance) -> list[Pair]:
        unplaced = {(mention.start, mention.end) for mention in turn.mentions or []}
        number, length = turn.turn, len(turn.tokens)
        pairs = []
        for mention in checked_answer(self._resolver.step(turn), length):
            if (mention.start, mention.end) in unplaced:
                unplaced.remove((mention.start, mention.end))
                place = Place(number, mention.start, mention.end)
                members = self._members.setdefault(str(mention.entity), [])
                pairs += [(member, place) for member in members]
                members.append(place)
        return pairs


def _as_pair_system(system: Any) -> Any:
    if isinstance(system, CommandResolver):
        return _Program(system)
    return system if isinstance(system, PairSystem) else _Clusters(system)


def _rows(system: PairSystem, dialogue: Dialogue, conditions: Conditions) -> list[PairsPrediction]:
    shown: set[Place] = set()

    def link(utterance: Utterance) -> list[Pair]:
        pairs = _checked_pairs(system.link(utterance))
        for pair in pairs:
            if fault := _fault(pair, utterance.turn, shown):
                raise CorefbenchError(f"{fault}.")
        return pairs

    rows = []
    for turn in dialogue.turns:
        if turn.turn == 0:
            call(system.reset, place_of(turn), conditions.timeout)
        shown.update(Place(turn.turn, mention.start, mention.end) for mention in turn.mentions)
        action = partial(link, Utterance.of(turn, gold_mentions=True))
        pairs, ms = call(action, place_of(turn), conditions.timeout)
        rows.append(
            PairsPrediction(dialogue_id=turn.dialogue_id, turn=turn.turn, pairs=pairs, ms=ms)
        )
    return rows


def _checked_pairs(answer: object) -> list[Pair]:
    if isinstance(answer, str | bytes | Mapping) or not isinstance(answer, Iterable):
        raise CorefbenchError(f"the answer must be a list of pairs, not {excerpt(answer)}.")
    pairs = [_pair(item) for item in islice(answer, MAX_PAIRS + 1)]
    if len(pairs) > MAX_PAIRS:
        raise CorefbenchError(f"the answer has more pairs than the limit of {MAX_PAIRS:,}.")
    return pairs


def _pair(item: Any) -> Pair:
    try:
        earlier, later = sorted(Place(*map(integer, end)) for end in item)
    except (TypeError, ValueError):
        raise CorefbenchError(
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
        "--subset, or from mentions without a label?"
    )
    strays, repeats, present = Strays(), [], set()
    for file in files:
        for index, row, place in coverage.rows(file, PairsPrediction):
            present.add(index)
            for pair in map(_pair, row.pairs):
                if fault := _fault(pair, row.turn, keys[index]):
                    coverage.problems.add(f"{place}: {fault}")
                    for end in (end for end in pair if end not in keys[index]):
                        strays.add(
                            end, keys[index], outside if end in all_mentions[index] else None
                        )
                elif pair in predicted[index]:
                    repeats.append(place)
                else:
                    predicted[index].add(pair)
    strays.explain(coverage.problems)
    # A dialogue outside the subset's domains needs no lines.
    for index in range(len(keys)):
        if index not in covered and index not in present:
            coverage.claim_dialogue(index, "no line")
    if repeats and not coverage.problems.count:
        warn(
            f"{coverage.name}: {counted(len(repeats), 'repeated pair')} kept once, the first on "
            f"{repeats[0]}."
        )
    return predicted


def _annotation(dialogue: Dialogue, key: Mapping[Place, int]) -> bytes:
    labels = [(m.entity_types, m.reference_types) for turn in dialogue.turns for m in turn.mentions]
    return msgspec.json.encode([list(key.items()), labels])
