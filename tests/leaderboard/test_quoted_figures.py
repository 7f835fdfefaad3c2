"""The figures that the README and the manual quote are those of the submissions."""

import tomllib
from pathlib import Path
from statistics import mean

import pytest

ROOT = Path(__file__).parents[2]
FRIENDS = ["friends", "friends-lumped"]
CORPORA = [*FRIENDS, "gum", "mudoco"]


def figure(system, corpus):
    """The mean over a system's seeds, rounded once."""
    folders = ROOT / "leaderboard" / "submissions"
    scores = [
        result["scores"]["conll_f1"]
        for folder in [folders / system, *folders.glob(f"{system}-seed?")]
        for result in tomllib.loads((folder / "submission.toml").read_text("utf-8"))["results"]
        if result["corpus"] == corpus and result["file"].endswith("-test.jsonl.gz")
        if result["task"] == "coref"
    ]
    return f"{100 * mean(scores):.1f}"


@pytest.mark.parametrize(
    ("page", "label", "system", "corpora"),
    [
        ("README.md", "[`stream` on roberta-base]", "stream-base", CORPORA[:3]),
        ("README.md", "[`stream` on MiniLM]", "stream", CORPORA),
        ("README.md", "[`stream`, ready to use]", "stream-ready", CORPORA),
        ("README.md", "[`rules`]", "rules", CORPORA),
        ("README.md", "[`stream-anon` on roberta-base]", "stream-anon-base", FRIENDS),
        ("README.md", "[`span-sr`]", "span-sr", CORPORA[:3]),
        ("docs/stream-model.md", "`stream`, base", "stream-base", FRIENDS),
        ("docs/stream-model.md", "`stream`, small", "stream", FRIENDS),
        ("docs/stream-model.md", "`stream-anon`, base", "stream-anon-base", FRIENDS),
        ("docs/stream-model.md", "`stream-anon`, small", "stream-anon", FRIENDS),
        ("docs/stream-model.md", "`gum` | Base", "stream-base", ["gum"]),
        ("docs/stream-model.md", "`gum` | Small", "stream", ["gum"]),
        ("docs/span-model.md", "`span-sr-4-epochs`", "span-sr-4-epochs", FRIENDS),
        ("docs/span-model.md", "`span-or-sg-sa-window-256`", "span-or-sg-sa-window-256", FRIENDS),
        ("docs/ready-model.md", "`friends` |", "stream-ready", ["friends"]),
        ("docs/ready-model.md", "`gum` |", "stream-ready", ["gum"]),
        ("docs/ready-model.md", "`mudoco`:", "stream-ready", ["mudoco"]),
    ],
)
def test_a_row_has_its_submissions_figures(page, label, system, corpora):
    lines = (ROOT / page).read_text("utf-8").replace("**", "").splitlines()
    (row,) = [line for line in lines if line.startswith(f"| {label}")]
    assert f"| {' | '.join(figure(system, corpus) for corpus in corpora)} |" in row
