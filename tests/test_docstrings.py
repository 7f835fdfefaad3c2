import doctest
import importlib
from pathlib import Path

import pytest

import corefbench
from tests.builders import write_predictions

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(
        ["corefbench", *path.relative_to(ROOT).with_suffix("").parts[folder == "corefbench" :]]
    )
    for folder in ("corefbench", "baselines", "leaderboard", "loaders")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    """They may use the public names, and these predictions on the sample."""
    monkeypatch.chdir(tmp_path)
    gold = corefbench.load_gold("sample")
    for seed, (stem, noise) in enumerate(
        {"pred": 0, "old": 0.9, "seed1": 0, "seed2": 0.02}.items()
    ):
        write_predictions(f"{stem}.jsonl", gold, noise, seed=seed)
    public = {name: getattr(corefbench, name) for name in corefbench.__all__}
    failed, attempted = doctest.testmod(importlib.import_module(name), extraglobs=public)
    assert (failed, attempted > 0) == (0, True)
