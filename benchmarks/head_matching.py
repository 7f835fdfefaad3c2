"""Times `corefbench eval --convention corefud` beside the CorefUD scorer, as whole processes.

    python benchmarks/head_matching.py KEY.conllu --peer 'python corefud-scorer.py {key} {response}'

KEY has heads, and `# global.Entity = eid-etype-head-other`. The response is made from it.
"""

import argparse
import random
import re
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from scorer import OURS, Cost, measure

from corefbench.comparison.tables import Table

_BRACKET = re.compile(r"\((\w+)-[^-]*-(\d+)[^()]*(\)?)|(\w+)\)")
_NAME_START = re.compile(r"(?<=_id = )|(?<=newdoc id = )|(?<=[=()<,])(?=(?:d\d+)?e\d+[-)<,[|\n])")
_ANNOTATION = ("Entity=", "Bridge=", "SplitAnte=")


def _mentions(nodes: list[list[str]]) -> Iterator[tuple[int, int, int, str]]:
    """Yield the first node, last node, head and entity of each mention in one piece."""
    unclosed = defaultdict(list)
    for index, row in enumerate(nodes):
        cell = next((part for part in row[9].split("|") if part.startswith("Entity=")), "")
        for opened, head, shut, closed in _BRACKET.findall(cell):
            if opened:
                unclosed[opened].append((index, index + int(head) - 1))
            if (shut or closed) and unclosed[entity := opened or closed]:
                first, head_node = unclosed[entity].pop()
                yield first, index, head_node, entity


def _noisy_sentence(sentence: str, entities: list[str], rng: random.Random) -> str:
    """Drop a tenth of the mentions, move the ends of a third, and mislink a tenth."""
    rows = [line.split("\t") for line in sentence.split("\n")]
    nodes = [row for row in rows if len(row) == 10 and "-" not in row[0]]
    kept: dict[tuple[int, int], tuple[int, str]] = {}
    for first, last, head, entity in _mentions(nodes):
        entities.append(entity)
        if rng.random() < 0.3:
            first = min(max(first + rng.randint(-2, 2), 0), head)
            last = max(min(last + rng.randint(-2, 2), len(nodes) - 1), head)
        entity = rng.choice(entities) if rng.random() < 0.1 else entity
        meets = any(e == entity and a <= last and first <= b for (a, b), (_, e) in kept.items())
        if rng.random() >= 0.1 and not meets:
            kept.setdefault((first, last), (head, entity))
    cells = [""] * len(nodes)
    for (first, last), (head, entity) in sorted(kept.items(), key=lambda m: (m[0][0], -m[0][1])):
        cells[first] += f"({entity}-x-{head - first + 1}{')' * (first == last)}"
        cells[last] = f"{entity})" * (first < last) + cells[last]
    for row, cell in zip(nodes, cells, strict=True):
        others = [part for part in row[9].split("|") if not part.startswith((*_ANNOTATION, "_"))]
        row[9] = "|".join([f"Entity={cell}"] * bool(cell) + others) or "_"
    return "\n".join(map("\t".join, rows))


def noisy(key: str, rng: random.Random) -> str:
    sentences: list[str] = []
    entities: list[str] = []
    for sentence in key.split("\n\n"):
        if "# newdoc" in sentence:
            entities.clear()
        sentences.append(_noisy_sentence(sentence, entities, rng))
    return "\n\n".join(sentences)


def write_inputs(source: Path, folder: str, counts: Iterable[int]) -> None:
    """Write `key.N` and `response.N`: N copies, each with documents and entities of other names."""
    key = source.read_text(encoding="utf-8")
    for side, text in {"key": key, "response": noisy(key, random.Random(0))}.items():
        pieces = _NAME_START.split(text)
        for copies in counts:
            with Path(folder, f"{side}.{copies}").open("w", encoding="utf-8") as file:
                file.writelines(f"c{copy}".join(pieces) for copy in range(copies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", type=Path)
    parser.add_argument("--peer", help="a command with {key} and {response}; run on one copy")
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    ours = f"{OURS} --convention corefud"
    runs = [("corefbench", ours, copies) for copies in args.copies]
    runs += [("Peer", args.peer, 1)] if args.peer else []
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(args.key, folder, {copies for *_, copies in runs})
        for _, command, copies in runs:
            key, response = (Path(folder, f"{side}.{copies}") for side in ("key", "response"))
            repeated = [measure(command, key, response) for _ in range(args.repeats)]
            costs.append(Cost(*map(statistics.median, zip(*repeated, strict=True))))
    first = costs[0]
    Table.from_rows(
        ["Scorer", "Copies", "CPU s", "MB", "CPU, times the first", "Memory, times the first"],
        [
            [
                name,
                str(copies),
                f"{cost.seconds:.2f}",
                f"{cost.megabytes:.0f}",
                f"{cost.seconds / first.seconds:.1f}",
                f"{cost.megabytes / first.megabytes:.1f}",
            ]
            for (name, _, copies), cost in zip(runs, costs, strict=True)
        ],
    ).print()


if __name__ == "__main__":
    main()
