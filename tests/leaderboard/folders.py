"""Makes and spoils submissions on `sample`."""

import gzip
import json
import tomllib

import tomli_w

from corefbench.leaderboard import init_submission
from corefbench.loaders import load_gold
from tests.builders import write_predictions

FILE = "sample-test.jsonl.gz"
METADATA = {
    "description": "Reads the gold, with mistakes.",
    "authors": ["Tester"],
    "parameters": 1_500_000,
    "training_data": "None",
    "speaker_names": False,
    "command": "touch ran",
}


class AlwaysPronoun:
    def use_pronoun(self, context):
        return True


def submit(folder, noise=0.2, *, seed=0, ms=None, **header):
    folder.mkdir(parents=True)
    write_predictions(folder / FILE, load_gold("sample"), noise, seed=seed, **header)
    if ms is not None:
        edit_rows(folder, lambda rows: [row.update(ms=ms) for row in rows[1:]])
    return finish(folder)


def finish(folder):
    init_submission(folder)
    edit(folder, **METADATA)
    return folder


def table(folder):
    return tomllib.loads((folder / "submission.toml").read_text())


def edit(folder, result=(), **metadata):
    changed = table(folder) | metadata
    changed["results"][0].update(result)
    (folder / "submission.toml").write_text(tomli_w.dumps(changed))


def claim_licensed(folder, corpus, **result):
    """Pass the file off as one made on a corpus that is not on disk."""
    edit_rows(folder, lambda rows: rows[0]["corefbench"].update(corpus=corpus))
    signature = table(folder)["results"][0]["signature"].replace("sample", corpus)
    edit(folder, {"corpus": corpus, "signature": signature} | result)


def read_rows(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def edit_rows(folder, change):
    rows = read_rows(folder / FILE)
    change(rows)
    (folder / FILE).write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
