"""Measure what open conversations hold, and follow the costs of an endless one.

python benchmarks/stream_memory.py [SYSTEM]

The turns are those of a validation split. Times are CPU time on one thread.
"""

import argparse
import gc
import resource
import sys
import time
from itertools import cycle, islice
from statistics import mean, median
from types import FunctionType, ModuleType

import numpy as np

import corefbench
from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.stream.network import Network
from corefbench.schema import Turn

PROBES = 100
EARLY = 500
MIB = 2**20


def holdings(root: object) -> tuple[int, set[int]]:
    """Return the bytes that `root` keeps alive apart from networks, and the networks' ids."""
    seen: set[int] = set()
    networks: set[int] = set()
    sizes: dict[int, int] = {}
    todo = [root]
    while todo:
        item = todo.pop()
        if isinstance(item, Network):
            networks.add(id(item))
        elif id(item) not in seen and not isinstance(
            item, WordPieces | type | ModuleType | FunctionType
        ):
            seen.add(id(item))
            sizes[id(item)] = sys.getsizeof(item)
            if isinstance(item, np.ndarray):
                sizes[id(item)] = item.nbytes
            else:
                todo += gc.get_referents(item)
    return sum(sizes.values()), networks


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10  # In KiB on Linux.


def many(system: object, turns: list[Turn], count: int, length: int) -> None:
    before = peak_mib()
    conversations = [corefbench.Conversation(system) for _ in range(count)]
    script = cycle(turns)
    for conversation in conversations:
        for turn in islice(script, length):
            conversation.say(turn.speakers, turn.text)
    grown = peak_mib() - before
    sizes, networks = zip(*map(holdings, conversations), strict=True)
    print(
        f"{count} conversations of {length} turns: {len(set().union(*networks))} copy of the "
        f"weights, {mean(sizes) / MIB:.2f} MiB each; "
        f"the process grew by {grown:.0f} MiB from {before:.0f}"
    )


def endless(system: object, turns: list[Turn], late: int) -> None:
    """The same turns are heard just before both points of measure."""
    script = list(islice(cycle(turns), late))
    script[late - PROBES :] = script[EARLY - PROBES : EARLY]
    conversation = corefbench.Conversation(system)
    times, sizes = [], []
    for number, turn in enumerate(script, 1):
        start = time.process_time()
        conversation.say(turn.speakers, turn.text)
        times.append(1000 * (time.process_time() - start))
        if EARLY - PROBES < number <= EARLY or number > late - PROBES:
            sizes.append(holdings(conversation)[0] / MIB)
        if number in (EARLY, late):
            print(
                f"turn {number}: median {median(times[-PROBES:]):.1f} ms, "
                f"at most {max(sizes[-PROBES:]):.1f} MiB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", nargs="?", default="stream")
    parser.add_argument("--corpus", default="friends")
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=2, help="of each conversation")
    parser.add_argument("--endless-turns", type=int, default=2000)
    args = parser.parse_args()
    system = corefbench.load_system(args.system, {"device": "cpu"})
    dialogues = corefbench.load_gold(args.corpus, "validation").dialogues
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    many(system, turns, args.conversations, args.turns)
    endless(system, turns, args.endless_turns)


if __name__ == "__main__":
    main()
