"""Time `llm` against a slow server that throttles, and measure what its requests share.

python benchmarks/llm.py    # Friends test, 32 dialogues at a time
"""

import argparse
import asyncio
import json
import os
import random
import re
import socket
import time
from dataclasses import dataclass, field
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection

from corefbench import load_gold, run

REPLY_SECONDS = 0.2
THROTTLED = 0.05
RETRY_AFTER_SECONDS = 1
PRONOUN = re.compile(r"(?i)\b(i|me|my|you|your|he|him|his|she|her|we|they)\b")


@dataclass
class SlowServer:
    """Marks pronouns, so that its replies are about as long as a model's."""

    rng: random.Random = field(default_factory=lambda: random.Random(0))
    answered: list[bytes] = field(default_factory=list)
    throttled: int = 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(re.findall(rb"(?i)content-length: *(\d+)", head)[0])
                status, reply = await self.answer(await reader.readexactly(length))
                writer.write(
                    f"HTTP/1.1 {status}\r\nRetry-After: {RETRY_AFTER_SECONDS}\r\nContent-Type: "
                    f"application/json\r\nContent-Length: {len(reply)}\r\n\r\n{reply}".encode()
                )
        except (asyncio.IncompleteReadError, asyncio.CancelledError):
            writer.close()

    async def answer(self, body: bytes) -> tuple[str, str]:
        if self.rng.random() < THROTTLED:
            self.throttled += 1
            return "429 Too Many Requests", "{}"
        await asyncio.sleep(REPLY_SECONDS)
        self.answered.append(body)
        text = json.loads(json.loads(body)["messages"][-1]["content"])["text"]
        content = json.dumps({"marked": PRONOUN.sub(r"[\1|1]", text)})
        return "200 OK", json.dumps({"choices": [{"message": {"content": content}}]})


def serve(listener: socket.socket, pipe: Connection) -> None:
    async def until_told() -> None:
        server = SlowServer()
        await asyncio.start_server(server.serve, sock=listener)
        await asyncio.to_thread(pipe.recv)
        pipe.send((server.answered, server.throttled))

    asyncio.run(until_told())


def repeated_shares(bodies: list[bytes]) -> list[tuple[int, int]]:
    """For each request: the characters that start its dialogue's last one too, and all of them.

    A request's forerunner is the one that ended with its last turn but one. A dialogue's first
    request has none, and counts as repeating nothing.
    """
    by_last_turn: dict[str, list[str]] = {}
    shares = []
    for body in bodies:
        messages = [message["content"] for message in json.loads(body)["messages"]]
        text = "\n".join(messages)
        turns = [str({**json.loads(turn), "entities": None}) for turn in messages[1::2]]
        earlier = by_last_turn.get(turns[-2], []) if len(turns) > 1 else []
        shared = [len(os.path.commonprefix([text, other])) for other in earlier]  # noqa: RUF071
        shares.append((max(shared, default=0), len(text)))
        by_last_turn.setdefault(turns[-1], []).append(text)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="friends")
    parser.add_argument("--split", default="test")
    parser.add_argument("--concurrency", type=int, default=32)
    arguments = parser.parse_args()
    gold = load_gold(arguments.corpus, arguments.split)

    listener = socket.create_server(("127.0.0.1", 0))
    ours, theirs = Pipe()
    Process(target=serve, args=(listener, theirs), daemon=True).start()
    options = {"model": "slow", "base_url": f"http://127.0.0.1:{listener.getsockname()[1]}/v1"}
    start, cpu_start = time.perf_counter(), time.process_time()
    run("llm", gold, options=options, concurrency=arguments.concurrency)
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    ours.send("stop")
    answered, throttled = ours.recv()

    waits = len(answered) * REPLY_SECONDS + throttled * RETRY_AFTER_SECONDS
    ideal = waits / arguments.concurrency
    shares = repeated_shares(answered)
    overall = sum(shared for shared, _ in shares) / sum(size for _, size in shares)
    mean = sum(shared / size for shared, size in shares) / len(shares)
    print(f"{gold.label}: {len(answered):,} replies, {throttled:,} throttled")
    print(f"{wall:.1f} s ({cpu:.1f} s of CPU), ideal {ideal:.1f} s: {wall / ideal:.2f} times")
    print(
        f"repeated from the request before: {overall:.1%} of all characters, {mean:.1%} on average"
    )


if __name__ == "__main__":
    main()
