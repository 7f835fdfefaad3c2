"""Times `corefbench serve` against `Conversation.say`, and takes it through many conversations.

    python benchmarks/service.py [--option size=small] [--conversations 1000]

The conversations are interleaved, far more than the cache holds, and the service is killed and
started again halfway. Each answer is compared with that of `resolve`. Memory is read on Linux.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import corefbench

HISTORY = 20
TURNS = 3
Chat = list[dict[str, str]]


@contextmanager
def running(options: list[str]) -> Iterator[tuple[Callable[[Chat], Any], Callable[[], int]]]:
    """Yield a function that posts a chat, and one that returns the service's MiB."""
    command = [sys.executable, "-m", "corefbench", "serve", "--port=0"]
    command += [f"--option={option}" for option in options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        ports = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in server.stderr or ())
        connection = http.client.HTTPConnection("127.0.0.1", int(next(filter(None, ports))[1]))

        def post(chat: Chat) -> Any:
            connection.request("POST", "/resolve", json.dumps({"messages": chat}).encode())
            return json.load(connection.getresponse())

        def mib() -> int:
            return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) // 256

        with closing(connection):
            try:
                yield post, mib
            finally:
                server.kill()


def chats_of(corpus: str, **which: Any) -> list[Chat]:
    return [
        [{"role": " & ".join(turn.speakers) or "someone", "content": turn.text} for turn in d.turns]
        for d in corefbench.load_dialogues(corpus, **which)
    ]


def latency(options: list[str], system: object) -> None:
    chats = [chat for chat in chats_of("friends", split="validation") if len(chat) >= HISTORY + 10]
    served, said = [], []
    with running(options) as (post, _):
        for chat in chats[:8]:
            conversation = corefbench.Conversation(system)
            for number, message in enumerate(chat[: HISTORY + 10]):
                start = time.perf_counter()
                conversation.say(message["role"].split(" & "), message["content"])
                middle = time.perf_counter()
                post(chat[: number + 1])
                if number >= HISTORY:
                    said.append(middle - start)
                    served.append(time.perf_counter() - middle)
    one, other = (1000 * median(times) for times in (served, said))
    print(f"A median turn: {one:.1f} ms served, {other:.1f} ms said, a ratio of {one / other:.2f}")


def load(options: list[str], system: object, count: int) -> None:
    written = chats_of("assistant-chats", split="train", domains=["written"])
    random.Random(0).shuffle(written)
    chats = [chat[:TURNS] for chat in written if len(chat) >= TURNS][:count]
    rows = corefbench.resolve(chats, system=system)
    asked = [(index, turn) for turn in range(TURNS) for index in range(len(chats))]
    differing = 0
    for half in (asked[: len(asked) // 2], asked[len(asked) // 2 :]):
        with running(options) as (post, mib):
            sizes = []
            for index, turn in half:
                expected = rows[TURNS * index + turn] | {"dialogue_id": "unnamed_1"}
                differing += post(chats[index][: turn + 1]) != expected
                sizes.append(mib())
        print("MiB after each fifth:", *sizes[len(sizes) // 5 - 1 :: len(sizes) // 5])
    print(f"{len(chats):,} conversations: {differing} of {len(asked):,} answers differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--conversations", type=int, default=1000, help="0 leaves that part out")
    args = parser.parse_args()
    system = corefbench.load_system("stream", dict(option.split("=", 1) for option in args.option))
    latency(args.option, system)
    if args.conversations:
        load(args.option, system, args.conversations)


if __name__ == "__main__":
    main()
