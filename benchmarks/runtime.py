"""Compares `stream` with another checkout's: start-up, memory and words a second in `resolve`.

    python benchmarks/runtime.py CHECKOUT [--option size=small]

Each figure is the best of the rounds, which take turns. Start-up is taken off for words a second,
by subtracting the time for a chat of one turn. It needs two idle cores, and Unix.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import corefbench
from corefbench.comparison.tables import Table


def measure(arguments: list[str], checkout: str | None, folder: str) -> tuple[float, float]:
    """Return the seconds of one command, and its peak memory in MiB."""
    env = os.environ | {"OMP_NUM_THREADS": "1"} | ({"PYTHONPATH": checkout} if checkout else {})
    command = [sys.executable, "-m", "corefbench", "resolve", *arguments]
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2 ** (
        20 if sys.platform == "darwin" else 10
    )


def write_chats(path: Path, count: int) -> int:
    """Return the number of their words."""
    known = corefbench.load_dialogues("assistant-chats", "validation")
    corefbench.export(chats := known[:: max(len(known) // count, 1)], path)
    return sum(len(turn.text.split()) for chat in chats for turn in chat.turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--dialogues", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    other = str(args.checkout.resolve())
    sides = {"Other": (other, []), "This": (None, []), "Two workers": (None, ["--workers=2"])}
    runs: defaultdict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "one.txt").write_text("user: call her\n")
        with ProcessPoolExecutor(1) as pool:  # A command's peak would include this process's.
            words = pool.submit(write_chats, Path(folder, "many.jsonl"), args.dialogues).result()
        for _ in range(args.rounds):
            for side, (checkout, flags) in sides.items():
                for file in ("one.txt", "one.txt", "many.jsonl"):
                    arguments = [file, *flags, *(f"--option={option}" for option in args.option)]
                    runs[side, file].append(measure(arguments, checkout, folder))
    start = {side: min(runs[side, "one.txt"])[0] for side in sides}
    figures = {
        "Seconds to the first answer": start,
        "Peak MiB of a process": {
            side: min(m for _, m in runs[side, "many.jsonl"]) for side in sides
        },
        "Words a second": {s: words / (min(runs[s, "many.jsonl"])[0] - start[s]) for s in sides},
    }
    rows = []
    for title, own in figures.items():
        first, second, third = own.values()
        rows.append(
            [title, *(f"{x:.2f}" for x in (first, second, second / first, third, third / second))]
        )
    print(f"{words:,} words")
    Table.from_rows(["", "Other", "This", "Ratio", "Two workers", "Ratio to this"], rows).print()


if __name__ == "__main__":
    main()
