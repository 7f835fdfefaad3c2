"""Time the turns of several systems, each perhaps with another checkout's code, in one run.

python benchmarks/stream_latency.py stream@../other-checkout stream stream,size=small

A system is NAME[,OPTION=VALUE...][@CHECKOUT]. Times are CPU time on one thread. The systems take
turns by dialogue, so that a busy spell of the machine meets them all. Each turn counts with its
best time over the rounds.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import product
from statistics import mean, median

import corefbench
from corefbench.schema import Utterance


def serve(system: str, corpus: str, domains: list[str] | None) -> None:
    """For each number on stdin, print the milliseconds of that dialogue's turns."""
    name, *options = system.split(",")
    chosen = {"device": "cpu"} | dict(option.split("=", 1) for option in options)
    resolver = corefbench.load_system(name, chosen)
    assert isinstance(resolver, corefbench.Resolver)
    dialogues = corefbench.load_gold(corpus, "validation", domains=domains).dialogues
    for line in sys.stdin:
        resolver.reset()
        times = []
        for turn in map(Utterance.of, dialogues[int(line)].turns):
            start = time.process_time()
            resolver.step(turn)
            times.append(1000 * (time.process_time() - start))
        print(json.dumps(times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--corpus", default="friends")
    parser.add_argument("--domain", action="append")
    parser.add_argument("--dialogues", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if min(args.rounds, args.dialogues) < 1:
        parser.error("--rounds and --dialogues must be at least 1")
    if args.serve:
        return serve(args.systems[0], args.corpus, args.domain)
    total = len(corefbench.load_gold(args.corpus, "validation", domains=args.domain).dialogues)
    times: dict[str, list[float]] = {system: [] for system in args.systems}
    with ExitStack() as stack:
        workers = {}
        for system in times:
            name, _, checkout = system.partition("@")
            env = (
                os.environ
                | {"OMP_NUM_THREADS": "1"}
                | ({"PYTHONPATH": checkout} if checkout else {})
            )
            command = [sys.executable, __file__, name, "--corpus", args.corpus, "--serve"]
            command += [f"--domain={domain}" for domain in args.domain or ()]
            pipe = subprocess.PIPE
            worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env)
            workers[system] = stack.enter_context(worker)
        count = min(args.dialogues, total)
        for _, index in product(range(args.rounds), range(count)):
            for system, worker in workers.items():
                assert worker.stdin and worker.stdout  # noqa: PT018
                print(index * total // count, file=worker.stdin, flush=True)
                times[system] += json.loads(worker.stdout.readline())
    for system, own in times.items():
        turns = len(own) // args.rounds
        times[system] = [min(own[turn::turns]) for turn in range(turns)]
    first = median(times[args.systems[0]])
    for system, own in times.items():
        print(
            f"{system}: median {median(own):.1f} ms ({median(own) / first:.2f}x), "
            f"mean {mean(own):.1f} ms, {len(own)} turns"
        )


if __name__ == "__main__":
    main()
