import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean, stdev

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from corefbench import CorefbenchError, CorefbenchWarning, compare, evaluate, export
from corefbench.comparison import interval, score_by
from corefbench.comparison.naming import names_of
from corefbench.loaders import load_gold
from tests.builders import marked, save_turns, write_predictions


@pytest.fixture(scope="module")
def gold():
    return load_gold("sample", "train")


@pytest.fixture(scope="module")
def files(gold, tmp_path_factory):
    """Systems that get a known share of the gold's mentions wrong."""
    folder = tmp_path_factory.mktemp("systems")
    noise = {"perfect": 0, "good": 0.15, "good2": 0.15, "good3": 0.15, "poor": 0.6}
    return {
        name: write_predictions(folder / f"{name}.jsonl", gold, share, seed=seed)
        for seed, (name, share) in enumerate(noise.items())
    }


def test_systems_are_ranked_and_those_that_cannot_be_separated_tie(cli, files, gold):
    names = ["poor", "good", "perfect", "good2"]
    result = json.loads(cli("compare", *(files[name] for name in names), "--json").out)
    systems = {system["name"]: system for system in result["systems"]}
    assert {name: s["rank"] for name, s in systems.items()} == {
        "perfect": 1,
        "good": 2,
        "good2": 2,
        "poor": 4,
    }
    assert [*systems][::3] == ["perfect", "poor"]
    assert systems["good"]["better_than"] == ["poor"]
    scored = evaluate(files["good"], gold)
    assert systems["good"]["score"] == scored.scores.conll_f1
    assert result["signature"] == str(scored.signature)
    assert len(result["differences"]) == 6


def test_a_group_is_the_mean_of_its_seeds(cli, files, gold):
    seeds = [files[name] for name in ("good", "good2", "good3")]
    scores = [evaluate(seed, gold).scores.conll_f1 for seed in seeds]
    out = cli("compare", files["poor"], "--group", "mine", *seeds).out
    assert "mine (3 runs)" in out
    assert f"{100 * fmean(scores):.2f} ± {100 * stdev(scores):.2f}" in out
    assert "singletons dropped" in out


def test_a_file_against_itself(cli, files):
    (pair,) = json.loads(cli("compare", files["good"], files["good"], "--json").out)["differences"]
    assert (pair["first"], pair["second"], pair["p_adjusted"]) == ("good", "good (2)", 1)


def test_another_task_is_compared_by_its_own_f1(cli, tmp_path):
    paths = [tmp_path / "rules.jsonl", tmp_path / "speakers.jsonl"]
    speakers = f"{Path(__file__).parents[2]}/examples/speakers.py:Speakers"
    for system, path in zip(["rules", speakers], paths, strict=True):
        cli("run", system, "--corpus", "sample", "--task", "pairs", "-o", path)
    best, _ = json.loads(cli("compare", *paths, "--json").out)["systems"]
    scored = json.loads(cli("eval", paths[0], "--json").out)["metrics"]["pairs"]
    assert {**best["parts"], "f1": best["score"]} == scored
    assert "| Precision | Recall | F1 |" in cli("compare", *paths, "--format", "markdown").out


def test_a_gold_file_keeps_singletons(cli, files, gold, tmp_path):
    with pytest.warns(CorefbenchWarning, match="plural"):
        export(gold.dialogues, tmp_path / "key.conll", format="conll")
    out = cli("compare", files["good"], files["poor"], "--gold", tmp_path / "key.conll").out
    assert "singletons kept" in out


def test_gold_mentions_are_never_compared_with_predicted_ones(cli, files, gold, tmp_path):
    given = write_predictions(tmp_path / "given.jsonl", gold, 0, gold_mentions=True)
    result = cli("compare", files["good"], given)
    assert (result.status, result.out) == (1, "")
    assert "mentions:predicted" in result.err
    assert "mentions:given" in result.err


def test_offline_and_incomplete_systems_are_marked(cli, gold, tmp_path):
    offline = write_predictions(tmp_path / "whole.jsonl", gold, 0, online=False)
    short = tmp_path / "short.jsonl"
    short.write_text("".join(offline.read_text().splitlines(keepends=True)[:-2]))
    assert cli("compare", offline, short).status == 1
    out = cli("compare", offline, short, "--allow-missing").out
    assert "whole (offline)" in out
    assert "short (offline, 2 missing turns)" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the prediction files"),
        (["--group", "mine"], "a name and then files"),
        (["--group", "good", "poor"], "a name and then files"),
        (["--group", "mine", "good", "good"], "lists a file twice"),
        (["good", "poor", "--alpha", "5"], "between 0 and 1"),
        (["good", "poor", "--samples", "3"], "--samples must be"),
        (["good", "poor", "--seed", "-1"], "negative"),
    ],
)
def test_bad_options_are_explained(cli, files, arguments, message):
    result = cli("compare", *(files.get(argument, argument) for argument in arguments))
    assert result.status == 1
    assert message in result.err


def test_too_few_samples_for_the_pairs_are_refused(files, gold):
    with pytest.raises(CorefbenchError, match="none of 10 pairs"):
        compare(files, gold, samples=100)


def test_a_file_listed_twice_is_not_another_seed(files, gold):
    with pytest.raises(CorefbenchError, match="mine lists a file twice"):
        compare({"mine": [files["good"], str(files["good"])]}, gold)


def test_without_gold_the_files_name_their_own(files, gold):
    assert compare([files["good"]]).to_dict() == compare([files["good"]], gold).to_dict()


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.jsonl.gz", "y/b.conll"], ["a", "b"]),
        (["x/test.jsonl", "y/test.jsonl"], ["x", "y"]),
        (["x/a.jsonl", "y/a.jsonl", "y/b.jsonl"], ["x/a", "y/a", "y/b"]),
        (["a.jsonl", "a.conll"], ["a.jsonl", "a.conll"]),
        (["caf\udce9.jsonl"], [r"caf\udce9"]),
    ],
)
def test_names_are_as_short_as_tells_files_apart(paths, names):
    assert names_of([*map(Path, paths)]) == names


def test_csv_and_the_data_frame_hold_the_same_fractions(cli, files, gold):
    pair = [files["poor"], files["good"]]
    rows = list(csv.DictReader(io.StringIO(cli("compare", *pair, "--format", "csv").out)))
    frame = compare(pair, gold).to_pandas()
    assert [row["system"] for row in rows] == list(frame.index) == ["good", "poor"]
    assert float(rows[0]["conll_f1"]) == frame.loc["good", "conll_f1"]
    assert frame.loc["good", "low"] < frame.loc["good", "conll_f1"] < frame.loc["good", "high"]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1", "\r=1"])
def test_a_name_is_no_spreadsheet_formula(files, gold, name):
    _, row = csv.reader(io.StringIO(compare({name: files["good"]}, gold).to_csv()))
    assert row[0] == "'" + name.strip()


def test_a_name_is_no_markdown(files, gold):
    name = r"a|b \| <b>*c*</b> [x](javascript:alert(1)) `d` &amp; ~~e~~ _f_"
    text = compare({name + "\n#": files["good"]}, gold).to_markdown()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert name + " #" in ["".join(child.content for child in cell) for cell in cells]


def test_a_name_is_no_latex(files, gold):
    text = compare({r"\input{x} 5% a_b & $#^~": files["good"]}, gold).to_latex()
    assert (
        r"1 & \textbackslash{}input\{x\} 5\% a\_b \& \$\#\textasciicircum{}\textasciitilde{} & "
    ) in text
    assert r"95\% interval" in text


def test_eval_gives_the_interval_that_compare_gives(cli, files, gold):
    (system,) = compare([files["good"]], gold).systems
    found = json.loads(cli("eval", files["good"], "--interval", "--json").out)["interval"]
    assert found == {"low": system.interval.low, "high": system.interval.high}
    assert f"{100 * found['low']:.2f} to " in cli("eval", files["good"], "--interval").out


def test_a_domain_scores_as_it_does_alone(cli, files, tmp_path):
    result = json.loads(cli("eval", files["good"], "--by", "domain", "--json").out)
    chat = load_gold("sample", "train", domains=["chat"])
    ids = {dialogue.dialogue_id for dialogue in chat.dialogues}
    lines = files["good"].read_text().splitlines(keepends=True)
    part = tmp_path / "chat.jsonl"
    part.write_text("".join(line for line in lines if json.loads(line).get("dialogue_id") in ids))
    assert result["by_domain"]["chat"]["conll_f1"] == pytest.approx(
        evaluate(part, chat).scores.conll_f1
    )


def test_groups_by_speakers_add_up_and_are_not_comparable_with_the_whole(cli, files, gold):
    whole = evaluate(files["good"], gold)
    groups = score_by(whole, gold, "speakers")
    assert groups["2"].dialogue_ids == [
        d.dialogue_id for d in gold.dialogues if len({t.speakers[0] for t in d.turns}) == 2
    ]
    assert sum(g.scores for g in groups.values()).conll_f1 == pytest.approx(whole.scores.conll_f1)
    assert groups["2"].signature != whole.signature
    out = cli("eval", files["good"], "--by", "speakers", "--by", "domain", "--interval").out
    assert f"{100 * groups['2'].scores.conll_f1:.2f}" in out
    assert "assistant" in out


def test_a_group_without_gold_has_no_score(cli, tmp_path):
    linked = marked("user: Ann=a/P", "system: she=a/Pp", name="linked")
    corpus = save_turns(tmp_path / "c.jsonl", linked, marked("user: Bo=b/P", name="alone"))
    cli("run", "rules", "--corpus", corpus, "-o", tmp_path / "p.jsonl")
    arguments = ["eval", tmp_path / "p.jsonl", "--corpus", corpus, "--by", "speakers"]
    assert "no gold" in cli(*arguments).out
    groups = json.loads(cli(*arguments, "--json").out)["by_speakers"]
    assert groups["1"] == {"dialogues": 1, "conll_f1": None, "metrics": None}
    assert groups["2"]["metrics"] is not None


def test_no_domain_and_the_domain_unknown_lose_no_dialogue(files, gold):
    dialogues = [
        replace(d, turns=[replace(turn, domain="unknown" * (n % 2)) for turn in d.turns])
        for n, d in enumerate(gold.dialogues)
    ]
    groups = score_by(evaluate(files["good"], gold), replace(gold, dialogues=dialogues), "domain")
    assert groups["unknown"].scores.dialogues == len(dialogues)


def test_a_name_with_bytes_that_are_no_text(cli, files):
    result = json.loads(cli("compare", "--group", "caf\udce9", files["good"], "--json").out)
    assert result["systems"][0]["name"] == r"caf\udce9"


@pytest.mark.parametrize(("flags", "is_imported"), [([], False), (["--interval"], True)])
def test_eval_imports_the_bootstrap_only_for_an_interval(files, flags, is_imported):
    code = "import sys, corefbench.cli as cli; assert not cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "eval", files["good"], *flags]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert (interval.__module__ in modules) == is_imported
    assert not {"pandas", "datasets", "jinja2"} & {*modules}
