"""Compare a system's time and peak memory on one long turn, and on one ten times as long.

python benchmarks/long_turn.py [SYSTEM...] [--words 20000]

Each turn is answered by a process of its own. Times are CPU time on one thread, without loading.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from itertools import cycle, islice

import corefbench


def measure(system: str, words: int) -> tuple[float, float]:
    """Return the seconds that the turn takes, and the process's peak in MiB."""
    turns = (turn for dialogue in corefbench.load_dialogues("sample") for turn in dialogue.turns)
    text = " ".join(islice(cycle(word for turn in turns for word in turn.text.split()), words))
    conversation = corefbench.load_conversation(system)
    start = time.process_time()
    conversation.say("Ann", text)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", default=["stream", "rules"])
    parser.add_argument("--words", type=int, default=20_000, help="of the shorter turn")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for system in args.systems:
            short, long = (pool.apply(measure, (system, n * args.words)) for n in (1, 10))
            for unit, first, second in zip(("s", "MiB"), short, long, strict=True):
                ratio = f"a ratio of {second / first:.2f}"
                print(f"{system}: {first:.1f} {unit}, then {second:.1f} {unit}, {ratio}")


if __name__ == "__main__":
    main()
