import runpy
import shutil
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.settings import choose_settings
from corefbench.baselines.span import settings
from corefbench.loaders import load_gold, prepare
from corefbench.loaders.registry import SUITES
from tests.training import tiny

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "training.py"


@pytest.fixture
def train(cli, bert, tmp_path):
    def run(*arguments, corpus="sample"):
        small = [f"--set={key}={value}" for key, value in tiny.SMALL.items()]
        flags = {"--preset": "cpu", "--encoder": bert, "--epochs": 1, "-o": tmp_path / "m"}
        fixed = [word for pair in flags.items() if pair[0] not in arguments for word in pair]
        return cli("train", "span-sr", "--corpus", corpus, *fixed, *small, *arguments)

    return run


@pytest.fixture
def turns(tmp_path):
    return tiny.write_turns(tmp_path / "turns.jsonl", tiny.DIALOGUES)


def test_several_sources_train_one_model_that_runs(train, cli, turns, tmp_path):
    result = train("--train", turns, "--train", "sample", "--seed", 7, "--set", "dropout=0.1")
    assert result.status == 0
    assert "validation CoNLL F1" in result.err
    manifest = read_manifest(tmp_path / "m")
    assert manifest.training["dialogues"] == 3 + len(load_gold("sample", "train").dialogues)
    assert manifest.training["validation"] == "sample/validation"
    assert (manifest.training["seed"], manifest.settings["dropout"]) == (7, 0.1)
    output = tmp_path / "offline.jsonl"
    cli("run", tmp_path / "m", "--corpus", turns, "--option", "offline=true", "-o", output)
    assert '"online":false' in output.read_text().replace(" ", "")


def test_a_model_is_replaced_only_when_asked(train, turns, tmp_path):
    (tmp_path / "m").mkdir()
    (tmp_path / "m" / "notes.txt").write_text("mine")
    assert "is not empty" in train("--train", turns).err
    assert train("--train", turns, "--overwrite").status == 0
    assert (tmp_path / "m" / "notes.txt").read_text() == "mine"
    for again in [[], ["--resume"]]:
        assert "holds a finished model" in train(*again).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--preset", "huge"], "Choose from paper, cpu"),
        (["--set", "colour=red"], "unknown setting 'colour'"),
        (["--set", "dropout=2"], "dropout"),
        (["--set", "head_lr=nan"], "head_lr"),
        (["--set", "window=100"], "--set window=66"),
        (["--set", "genres=news"], "genres"),
        (["--subset", "ext-ext-ext"], "no use for --subset"),
        (["--vectors", "glove.txt"], "no use for --vectors"),
        (["--warm-start", "nowhere"], "not a trained model"),
        (["--encoder", "/no/such/folder"], "cannot load the encoder"),
    ],
)
def test_a_bad_option_is_named_and_leaves_nothing_behind(train, tmp_path, arguments, message):
    result = train(*arguments)
    assert result.status == 1
    assert message in result.err
    assert not list(tmp_path.iterdir())


def test_one_file_is_not_both_training_and_validation(train, turns):
    assert "--train" in train(corpus=turns).err
    twice = train("--train", turns, corpus=turns)
    assert twice.status == 1
    assert "every dialogue of" in twice.err


def test_validation_and_test_dialogues_are_left_out_under_any_id(train, tmp_path):
    held_out = [load_gold("sample", split).dialogues[0] for split in ("validation", "test")]
    renamed = [
        replace(d, turns=[replace(turn, dialogue_id=f"copy{n}") for turn in d.turns])
        for n, d in enumerate(held_out)
    ]
    mixed = tiny.write_turns(tmp_path / "mixed.jsonl", [*renamed, *tiny.DIALOGUES])
    assert "left out 2 dialogues of" in train("--train", mixed).err
    assert read_manifest(tmp_path / "m").training["dialogues"] == len(tiny.DIALOGUES)


def test_a_corpus_keeps_its_own_train_split_whole(train, turns, tmp_path):
    folder = tmp_path / "prepared"
    prepare(turns, folder)
    for saved in [*folder.rglob("train*.parquet")]:
        shutil.copy(saved, saved.with_name(saved.name.replace("train", "validation")))
    assert train(corpus=folder).status == 0
    assert read_manifest(tmp_path / "m").training["dialogues"] == len(tiny.DIALOGUES)
    assert "every dialogue of" in train("--train", turns, "--overwrite", corpus=folder).err


def test_data_without_labels_is_refused(train, tmp_path):
    bare = [replace(d, turns=[replace(t, mentions=[]) for t in d.turns]) for d in tiny.DIALOGUES]
    result = train("--train", tiny.write_turns(tmp_path / "bare.jsonl", bare))
    assert result.status == 1
    assert "no mentions" in result.err


@pytest.mark.slow
def test_the_benchmark_times_each_saving(bert, tmp_path, monkeypatch, capsys):
    job = tiny.job("span-or", bert, tmp_path, settings={"frozen_layers": 1})
    small = choose_settings(job, settings.presets(job.recipe))
    monkeypatch.setattr(settings, "presets", lambda *_, **__: {"cpu": small})
    turns = tiny.write_turns(tmp_path / "turns.jsonl", tiny.DIALOGUES)
    monkeypatch.setattr(sys, "argv", ["", str(turns)])
    runpy.run_path(str(BENCHMARK), run_name="__main__")
    rows = [line for line in capsys.readouterr().out.splitlines() if "frozen layers" in line]
    assert len(rows) == 3
    assert rows[0].endswith("1.00")


def test_a_model_says_in_every_table_what_it_has_seen_of_another_corpus(
    train, cli, turns, tmp_path, monkeypatch
):
    monkeypatch.setitem(SUITES, "all", ("sample",))
    seen = tiny.write_turns(tmp_path / "seen.jsonl", load_gold("sample").dialogues[:2])
    assert train("--train", seen, "-o", tmp_path / "first", corpus=turns).status == 0
    assert train("--warm-start", tmp_path / "first").status == 0
    for model in "first", "m":
        output = tmp_path / f"{model}.jsonl"
        result = cli("run", tmp_path / model, "--corpus", "sample", "-o", output)
        assert "trained on 2 of these dialogues" in result.out
    assert "trained on 2 of these" in cli("compare", tmp_path / "first.jsonl", output).out
    table = cli("benchmark", tmp_path / "m", "--corpus", "sample", "-o", tmp_path / "runs").out
    assert "trained on 2 scored dialogues of sample" in table
    assert "trained on" not in cli("run", tmp_path / "m", "--corpus=sample", "--split=dev").out


def test_a_run_says_that_a_corpus_was_not_checked_in_training(train, cli, tmp_path, monkeypatch):
    train()
    monkeypatch.setitem(SUITES, "all", ("sample",))
    assert "it is not known whether" in cli("run", tmp_path / "m", "--corpus", "sample").err


def test_an_option_for_a_training_file_draws_no_warning_from_the_corpus(train, turns):
    assert "no effect" not in train("--train", turns, "--keep-unlabelled").err
