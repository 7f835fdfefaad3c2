"""Checks that predictions cover the gold: every turn once, and nothing else."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar, cast

from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt, warn
from corefbench.formats import Document, PredictionFile
from corefbench.formats.ids import base_name, plain_name
from corefbench.formats.json_rows import convert_rows
from corefbench.formats.predictions import Row

AnyRow = TypeVar("AnyRow", bound=Row)


class Placed(NamedTuple, Generic[AnyRow]):
    """A row whose dialogue and turn exist."""

    dialogue: int
    row: AnyRow
    place: str
    """Such as "line 14: s01_e22_c01 turn 13", to start a message with."""


class Coverage:
    """Collects what the files of one run cover, and all that is wrong with them."""

    def __init__(self, files: Sequence[PredictionFile], gold: Sequence[Document], label: str):
        if not files:
            raise CorefbenchError("no prediction file was given.")
        self.gold = gold
        self.several_files = len(files) > 1
        self.name = ", ".join(str(file.path) for file in files)
        self.problems = Problems(f"{self.name} does not match {label}")
        self._index = {document.name: index for index, document in enumerate(gold)}
        self._by_base_name = {base_name(name): index for name, index in self._index.items()}
        self._turns: dict[int, dict[int, str]] = {}
        self._whole: dict[int, str] = {}
        self._unknown: set[str] = set()
        self._past_the_end = False
        self.accepted: list[Row] = []

    @cached_property
    def _by_plain_name(self) -> dict[str, int | None]:
        """None where two of the gold's names differ only in their spelling."""
        found: dict[str, int | None] = {}
        for name, index in self._index.items():
            found[plain_name(name)] = None if plain_name(name) in found else index
        return found

    def line(self, path: Path, number: int) -> str:
        return f"{path} line {number}" if self.several_files else f"line {number}"

    def find(self, name: str, line: str) -> int | None:
        """Return the position in the gold of the dialogue `name`, or note it as unknown."""
        index = self._index.get(name)
        if index is None:
            index = self._by_base_name.get(base_name(name), self._by_base_name.get(name))
        if index is None:
            index = self._index.get(base_name(name))
        if index is None:
            index = self._by_plain_name.get(plain_name(name))
        if index is None and name not in self._unknown:
            self._unknown.add(name)
            self.problems.add(f"{line}: the dialogue {excerpt(name)} is not in the gold")
        return index

    def cover_dialogue(self, index: int, line: str) -> bool:
        earlier = self._whole.get(index) or next(iter(self._turns.get(index, {}).values()), None)
        if earlier:
            self.problems.add(f"{line}: {self.gold[index].name} is repeated (first on {earlier})")
        self._whole[index] = earlier or line
        return not earlier

    def rows(
        self, file: PredictionFile, row_type: type[AnyRow], *, one_per_turn: bool = True
    ) -> Iterator[Placed[AnyRow]]:
        """Yield the rows of `file` that name a real turn, and note the others as problems."""
        kinds = {row.__struct_fields__ for row in file.answers}
        if not all({*fields} <= {*row_type.__struct_fields__} for fields in kinds):
            raise CorefbenchError(f"{file.path} holds the rows of another {argument('task')}.")
        read = convert_rows(file.path, file.rows, row_type)
        answers = enumerate(cast(Sequence[AnyRow], file.answers), 1)
        for number, row in chain(read, answers):
            if self.problems.is_full:
                self._raise_problems()
            line = f"row {number}" if file.answers else self.line(file.path, number)
            index = self.find(str(row.dialogue_id), line)
            if index is None:
                continue
            place = f"{line}: {row.dialogue_id} turn {row.turn}"
            turn_count = len(self.gold[index].turn_lengths)
            seen = self._turns.setdefault(index, {})
            earlier = self._whole.get(index) or seen.get(row.turn)
            if not 0 <= row.turn < turn_count:
                self.problems.add(f"{place} does not exist; the last is turn {turn_count - 1}")
                self._past_the_end |= row.turn == turn_count
            elif earlier and one_per_turn:
                self.problems.add(f"{place} is repeated (first on {earlier})")
            else:
                seen[row.turn] = line
                self.accepted.append(row)
                yield Placed(index, row, place)

    @property
    def counts_turns_from_one(self) -> bool:
        return self._past_the_end and not any(0 in seen for seen in self._turns.values())

    def finish(self, *, allow_missing: bool) -> int:
        """Raise an error with all problems, if there are any. Return how many turns are missing."""
        absent, gaps = [], []
        for index, document in enumerate(self.gold):
            if index in self._turns:
                seen = self._turns[index]
                turns = range(len(document.turn_lengths))
                gaps += [f"{document.name} turn {turn}" for turn in turns if turn not in seen]
            elif index not in self._whole and document.turn_lengths:
                absent.append(document)
        missing = [
            f"{counted(len(names), noun)} {'is' if len(names) == 1 else 'are'} missing, "
            f"the first {names[0]}."
            for noun, names in [("dialogue", [d.name for d in absent]), ("turn", gaps)]
            if names
        ]
        self.conclude(missing, "empty", allow_missing=allow_missing)
        return len(gaps) + sum(len(document.turn_lengths) for document in absent)

    def conclude(self, missing: Sequence[str], stand_in: str, *, allow_missing: bool) -> None:
        """Raise all problems. What is `missing` is one, unless it may be scored as `stand_in`."""
        for message in () if allow_missing else missing:
            advice = f"Pass {argument('allow_missing', True)} to score them as {stand_in}."
            self.problems.add(f"{message} {advice}", always_shown=True)
        self._raise_problems()
        for message in missing:
            warn(f"{self.name}: {message} Scored as {stand_in}.")

    def _raise_problems(self) -> None:
        if self.counts_turns_from_one:
            self.problems.hint("No dialogue has a turn 0. Are turns counted from 1, not from 0?")
        if len(self._unknown) > len(self._turns) + len(self._whole):
            self.problems.hint(
                "Most of these dialogues are not in the gold, whose first is "
                f"{excerpt(self.gold[0].name)}. Is this the wrong split, corpus or domain?"
            )
        self.problems.raise_if_any()
