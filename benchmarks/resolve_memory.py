"""Compare the peak memory of `corefbench resolve` with `rules` on 10,000 and on 100,000 turns.

python benchmarks/resolve_memory.py [FORMAT...]
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import corefbench

TURNS = 5
"""In each dialogue. Short ones make what grows with their number show."""
SIZES = (10_000, 100_000)
FORMATS = ("chats", "array", "csv", "parquet", "transcript", "turns", "folder")


def conversations(turns: int) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    sample = corefbench.load_dialogues("sample")
    said = cycle((turn.speakers[0], turn.text) for d in sample for turn in d.turns)
    return ((f"chat-{number}", [*islice(said, TURNS)]) for number in range(turns // TURNS))


def write(path: Path, format: str, turns: int) -> None:
    chats = conversations(turns)
    rows = (
        {"dialogue_id": name, "turn": number, "speaker": speaker, "text": text}
        for name, said in chats
        for number, (speaker, text) in enumerate(said)
    )
    logs = (
        {"id": name, "messages": [{"role": "user", "name": s, "content": t} for s, t in said]}
        for name, said in chats
    )
    transcripts = (f"== {name}\n" + "".join(f"{s}: {t}\n" for s, t in said) for name, said in chats)
    if format == "folder":
        path.mkdir()
        for number, transcript in enumerate(transcripts):
            (path / f"{number}.txt").write_text(transcript)
    elif format == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.Table.from_pylist([*rows]), path)
    elif format == "csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, ["dialogue_id", "turn", "speaker", "text"])
            writer.writeheader()
            writer.writerows(rows)
    elif format == "array":
        path.write_text(json.dumps([*logs], indent=1))
    elif format == "transcript":
        path.write_text("".join(transcripts))
    else:
        records = logs if format == "chats" else ({**r, "speakers": [r["speaker"]]} for r in rows)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))


def peak_mib(format: str, turns: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        chats, output = Path(folder, "chats"), Path(folder, "resolved.jsonl")
        # A child starts with its parent's peak, so the parent must never hold the data.
        subprocess.run([sys.executable, __file__, format, "--write", chats, str(turns)], check=True)
        command = [sys.executable, "-m", "corefbench", "resolve", str(chats), "--system", "rules"]
        child = os.spawnv(os.P_NOWAIT, sys.executable, [*command, "-o", str(output)])
        _, status, usage = os.wait4(child, 0)
        with output.open() as lines:
            if status or sum(1 for _ in lines) != turns:
                raise SystemExit(f"resolve did not write {turns:,} turns")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS, help=", ".join(FORMATS))
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.formats) - set(FORMATS):
        parser.error(f"unknown format {min(unknown)}")
    for format in args.formats:
        if args.write:
            write(Path(args.write[0]), format, int(args.write[1]))
            continue
        small, large = (peak_mib(format, turns) for turns in SIZES)
        print(f"{format}: {small:.0f} MiB, then {large:.0f} MiB, a ratio of {large / small:.2f}")


if __name__ == "__main__":
    main()
