"""Times `corefbench eval --gold` beside any other scorer, as whole processes.

    python benchmarks/scorer.py --corpus friends --peer 'python scorer.py {key} {response} all'

Without --corpus it invents a test set of the same size.
"""

import argparse
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scorer_inputs import invented, noisy, write_copies

from corefbench import load_dialogues
from corefbench.comparison.tables import Table
from corefbench.formats import Document, documents_of

OURS = f"{shlex.quote(sys.executable)} -m corefbench eval {{response}} --gold {{key}}"
LONG_DOCUMENTS = {
    "errors within groups of 4 entities": {"stray": 0.2, "local": True},
    "20% stray links, one component": {"stray": 0.2},
    "all links at random": {"stray": 1.0},
}
# A child's peak memory starts at its parent's, so a small process starts the one that is measured.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(command: str, key: Path, response: Path) -> Cost:
    """CPU time, which a busy machine disturbs less than it does wall time, and peak memory."""
    arguments = [part.format(key=key, response=response) for part in shlex.split(command)]
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *arguments]
    result = subprocess.run(launcher, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{shlex.join(arguments)} failed:\n{result.stderr[-2000:]}")
    seconds, peak = map(float, result.stdout.split())
    return Cost(seconds, peak / (1024**2 if sys.platform == "darwin" else 1024))


def median_costs(
    commands: Sequence[str], pair: Sequence[Sequence[Document]], copies: int, repeats: int
) -> list[Cost]:
    """Run the commands in turn on one key and response, so that all meet the same load."""
    with tempfile.TemporaryDirectory() as folder:
        key, response = Path(folder, "key.conll"), Path(folder, "response.conll")
        write_copies(key, pair[0], copies)
        write_copies(response, pair[1], copies)
        runs = [[measure(command, key, response) for command in commands] for _ in range(repeats)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", help="copy this corpus's test split")
    parser.add_argument("--peer", help="a command with {key} and {response}")
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 10, 100])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    rng = random.Random(0)
    if args.corpus:
        keys = documents_of(load_dialogues(args.corpus, split="test"))
    else:
        keys = [invented(f"scene{number}", 33, 7, rng) for number in range(192)]
    pair = [keys, [noisy(key, rng, stray=0.2) for key in keys]]
    rows = []
    for copies in args.copies:
        ours, *peers = median_costs([OURS, *filter(None, [args.peer])], pair, copies, args.repeats)
        row = [str(copies), f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}"]
        for peer in peers:
            row += [f"{peer.seconds:.2f}", f"{peer.megabytes:.0f}"]
            row += [f"{peer.seconds / ours.seconds:.1f}x", f"{ours.megabytes / peer.megabytes:.2f}"]
        rows.append(row)
    peer_columns = ["Peer s", "Peer MB", "Speed-up", "Share of memory"] if args.peer else []
    Table.from_rows(["Copies", "CPU s", "MB", *peer_columns], rows).print()

    rows = []
    for title, noise in LONG_DOCUMENTS.items():
        seconds = []
        for mentions in (5_000, 50_000):
            key = invented("long", mentions, mentions // 8, rng)
            response = noisy(key, rng, stray=noise["stray"], local="local" in noise)
            seconds.append(median_costs([OURS], [[key], [response]], 1, args.repeats)[0].seconds)
        rows.append([title, *(f"{s:.2f}" for s in seconds), f"{seconds[1] / seconds[0]:.1f}x"])
    print()
    Table.from_rows(
        ["One document", "5,000 mentions, s", "50,000 mentions, s", "Ratio"], rows
    ).print()


if __name__ == "__main__":
    main()
