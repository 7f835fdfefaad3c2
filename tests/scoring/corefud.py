"""Writes small CorefUD files, by hand or at random."""

from typing import NamedTuple

from hypothesis import strategies as st

HEADER = "# global.Entity = eid-etype-head-other"


def conllu(*sentences, name="d"):
    """A sentence is cells between spaces: `_` or an Entity value. `~DEPS~` marks an empty node."""
    lines = [f"# newdoc id = {name}", HEADER]
    for sentence in sentences:
        word = empty = 0
        for cell in sentence.split():
            deps = "_"
            if cell.startswith("~"):
                _, deps, cell = cell.split("~")
                empty += 1
            else:
                word, empty = word + 1, 0
            number = f"{word}.{empty}" if empty else word
            misc = "_" if cell == "_" else f"Entity={cell}"
            lines.append(f"{number}\tw\t_\t_\t_\t_\t_\t_\t{deps}\t{misc}")
        lines.append("")
    return "\n".join(lines) + "\n"


class Marked(NamedTuple):
    nodes: frozenset
    head: int
    entity: int


NODES = 9
EMPTY = {2: "~1:nsubj~", 6: "~4:obj~"}
"""The positions of a random sentence's empty nodes."""


@st.composite
def mentions(draw):
    """Mentions of one entity do not interleave, which brackets could not tell apart."""
    found = {}
    for _ in range(draw(st.integers(0, 9))):
        first, entity = draw(st.integers(0, NODES - 1)), draw(st.integers(0, 3))
        gaps = draw(st.sets(st.integers(1, 3), max_size=3))
        nodes = frozenset({first, *(first + gap for gap in gaps if first + gap < NODES)})
        own = [m.nodes for m in found.values() if m.entity == entity]
        if all(max(other) < first or max(nodes) < min(other) for other in own):
            found.setdefault(nodes, Marked(nodes, draw(st.sampled_from(sorted(nodes))), entity))
    return [*found.values()]


def written(marked, name="d", prefix="e"):
    cells = [""] * NODES
    for nodes, head, entity in marked:
        starts = [node for node in sorted(nodes) if node - 1 not in nodes]
        ends = [node for node in sorted(nodes) if node + 1 not in nodes]
        for piece, (start, end) in enumerate(zip(starts, ends, strict=True), 1):
            label = f"{prefix}{entity}" + f"[{piece}/{len(starts)}]" * (len(starts) > 1)
            cells[start] += f"({label}-x-{sorted(nodes).index(head) + 1}" + ")" * (start == end)
            cells[end] = f"{label})" * (start < end) + cells[end]
    return conllu(" ".join(EMPTY.get(i, "") + (c or "_") for i, c in enumerate(cells)), name=name)
