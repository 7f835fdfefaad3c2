"""What CoNLL-U and CoNLL-UA share: rows that are words or empty nodes, and turns in comments."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Flags, Ints, run_starts
from corefbench.errors import Problems, excerpt
from corefbench.formats.conll.brackets import Brackets
from corefbench.formats.conll.outline import Outline
from corefbench.formats.conll.rows import Rows, read_rows
from corefbench.formats.document import Document, mention_table, split_speakers
from corefbench.formats.nodes import empty_node, word_node
from corefbench.schema import MAX_EMPTY_RUN, EmptyNode

_COMMENT = re.compile(
    r"#\s*(newdoc(?:\s+id)?|global\.entity|global\.columns|speaker|turn_id|(?:meta::)?genre"
    r"|empty turn|empty turns after)\s*(?:=(.*))?",
    re.IGNORECASE,
)
_OTHER_ID = re.compile(rb"(\d+)([-.])(\d{1,9})")
_COUNT = re.compile(r"[0-9]{1,4}")


def read_comment(line: bytes) -> tuple[str, str]:
    """Return the key in lower case, and the value. Both are empty if it means nothing to us."""
    found = _COMMENT.fullmatch(line.decode().strip())
    return (found[1].lower(), (found[2] or "").strip()) if found else ("", "")


@dataclass(slots=True)
class _Turns:
    """Of one document so far. Words are counted over the file."""

    genre: str = ""
    starts: list[int] = field(default_factory=list)
    sentence_starts: list[int] = field(default_factory=list)
    speakers: list[list[str]] = field(default_factory=list)
    turn_id: str | None = None
    empty_after: int = 0

    def add_sentence(self, word: int, speakers: list[str], turn_id: str | None) -> None:
        """From the first `turn_id` on, a sentence stays in its turn until another is named."""
        self.sentence_starts.append(word)
        if self.turn_id is not None and turn_id in (None, self.turn_id):
            self.speakers[-1] = [*dict.fromkeys(self.speakers[-1] + speakers)]
        else:
            self.starts.append(word)
            self.speakers.append(speakers)
            self.turn_id = turn_id


class NodeReader:
    """Reads all but the coreference, which a format adds to `brackets` as the rows pass."""

    def __init__(self, path: Path, title: str) -> None:
        self.problems = Problems(f"{path} is not valid {title}")
        self.outline, self.brackets = Outline(), Brackets(path, self.problems)
        self.empty: dict[int, dict[int, EmptyNode]] = defaultdict(dict)
        """For each document, by their numbers."""
        self._empty_rows: list[tuple[int, bool, int, str]] = []
        """Each one's line, whether its id is before any word, its number and its DEPS."""
        self._comments: list[tuple[int, str, str]] = []
        self._breaks = [np.zeros(1, dtype=np.int64)]
        """Lines from which on a new sentence starts."""

    def sections(self, blocks: Iterable[bytes], key: str) -> Iterator[tuple[Rows, str]]:
        """Yield rows, with the value that the latest comment `key` declares for them."""
        declared = ""
        for rows in read_rows(blocks):
            self._breaks.append(rows.blank_lines)
            start = 0
            for line, comment in rows.comments:
                name, value = read_comment(comment)
                if name == key and value != declared:
                    stop = int(np.searchsorted(rows.lines, line))
                    yield rows.select(slice(start, stop)), declared
                    start, declared = stop, value
                elif name:
                    self._comments.append(
                        (line, name.split()[0] if "newdoc" in name else name, value)
                    )
            yield rows.select(slice(start, None)), declared
            if self.problems.is_full:
                break

    def add_nodes(self, rows: Rows, id: int, form: int, deps: int | None) -> tuple[Rows, Flags]:
        """Take the columns of these numbers. Return the words, and mark all that is no range."""
        ids = rows.fields(id)
        is_word = np.fromiter(map(bytes.isdigit, ids), np.bool_, len(ids))
        words, is_node = rows.select(is_word), is_word.copy()
        self.outline.add_words(words.column(form), words.lines)
        self._breaks.append(rows.lines[np.fromiter(map(b"1".__eq__, ids), np.bool_, len(ids))])
        others = rows.select(~is_word)
        parents = others.fields(np.minimum(deps or 0, others.widths - 1))
        for row, line, said in zip(np.flatnonzero(~is_word), others.lines, parents, strict=True):
            if not (found := _OTHER_ID.fullmatch(ids[row])):
                self.problems.add(f"line {line}: {excerpt(ids[row].decode())} is not a word number")
            elif found[2] == b".":
                is_node[row], said = True, said if deps else b"_"
                self._empty_rows.append((line, found[1] == b"0", int(found[3]), said.decode()))
        return words, is_node

    def documents(self) -> list[Document]:
        """Call it once all rows have passed. The documents have no mentions yet."""
        outline, comments = self.outline, self._comments
        opening = [line for line, key, _ in comments if key in ("newdoc", "turn_id")]
        breaks = np.sort(np.concatenate([*self._breaks, opening]).astype(np.int64))
        starts, word_lines = outline.words_before(breaks), outline.word_lines
        starts = starts[run_starts(starts) & (starts < len(word_lines))]
        events = [
            *comments,
            *((line, "sentence", "") for line in word_lines[starts].tolist()),
        ]
        events = sorted(events + [(line, "node", "") for line, *_ in self._empty_rows[:1]])
        turns = self._turns(events, outline.words_before([line for line, *_ in events]).tolist())
        self._number_empty_nodes(breaks)
        self.problems.raise_if_any()
        bounds = pairwise(outline.first_words.tolist())
        return [
            Document(
                name=outline.names[index],
                line=outline.first_lines[index],
                genre=own.genre,
                words=words,
                turn_lengths=[b - a for a, b in pairwise([*own.starts, stop])]
                + [0] * own.empty_after,
                sentence_starts=[word - start for word in own.sentence_starts],
                speakers=own.speakers + [[]] * own.empty_after,
                mentions=mention_table([]),
            )
            for index, (own, words, (start, stop)) in enumerate(
                zip(turns, outline.by_document(outline.words), bounds, strict=True)
            )
        ]

    def _turns(self, events: list[tuple[int, str, str]], words: list[int]) -> list[_Turns]:
        documents: list[_Turns] = []
        waiting: dict[str, str] = {}
        for (line, key, value), word in zip(events, words, strict=True):
            needs_document = key in ("sentence", "node") or key.startswith("empty")
            if key == "newdoc" or (needs_document and not documents):
                self.outline.begin(value if key == "newdoc" else "", line)
                documents.append(_Turns())
            if key in ("speaker", "turn_id"):
                waiting[key] = value
            elif key == "sentence":
                speakers = split_speakers(waiting.pop("speaker", ""))
                documents[-1].add_sentence(word, speakers, waiting.pop("turn_id", None))
            elif key == "empty turn":
                documents[-1].starts.append(word)
                documents[-1].speakers.append([])
            elif key == "empty turns after" and _COUNT.fullmatch(value):
                documents[-1].empty_after = int(value)
            elif key.endswith("genre") and documents:
                documents[-1].genre = documents[-1].genre or value
        return documents

    def _number_empty_nodes(self, breaks: Ints) -> None:
        outline, lines = self.outline, [line for line, *_ in self._empty_rows]
        owners = outline.documents_at(lines)
        sentences = outline.words_before(breaks[np.searchsorted(breaks, lines) - 1])
        places = np.stack([outline.words_before(lines), sentences]) - outline.first_words[owners]
        self._empty_numbers = {}
        for owner, word, sentence, (line, is_first, number, deps) in zip(
            owners.tolist(), *places.tolist(), self._empty_rows, strict=True
        ):
            node = EmptyNode(word, number, word if is_first else sentence, deps)
            own, self._empty_numbers[line] = self.empty[owner], empty_node(node)
            if not 0 < number <= MAX_EMPTY_RUN or empty_node(node) <= next(reversed(own), -1):
                self.problems.add(
                    f"line {line}: the empty nodes after a word must be numbered in order, from "
                    f".1 to at most .{MAX_EMPTY_RUN}"
                )
            own[empty_node(node)] = node

    def nodes_at(self, lines: Ints) -> Ints:
        """The number that the node on each line has in its document."""
        outline = self.outline
        firsts = outline.first_words[outline.documents_at(lines)]
        nodes = word_node(outline.words_before(lines) - firsts)
        is_empty = np.isin(lines, [*self._empty_numbers])
        nodes[is_empty] = [self._empty_numbers[line] for line in lines[is_empty].tolist()]
        return nodes

    @property
    def node_lines(self) -> Ints:
        empty = np.array([*self._empty_numbers], dtype=np.int64)
        return np.insert(self.outline.word_lines, self.outline.words_before(empty), empty)
