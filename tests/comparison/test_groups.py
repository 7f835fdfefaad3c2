"""What papers print beside the headline: groups, every metric over seeds, and cost."""

import csv
import io
import json
from statistics import fmean, stdev

import pytest

from corefbench import CorefbenchError, Summary, compare, evaluate
from tests.builders import save
from tests.comparison.toy import predicted, toy


def test_links_by_kind_and_distance(tmp_path):
    tables = Summary(evaluate(*toy(tmp_path)), by="mention").to_dict()["by_mention"]
    assert tables["kind"]["second person"] == {"links": 2, "precision": 0, "recall": 0, "f1": 0}
    assert tables["kind"]["other"] == {"links": 0, "precision": None, "recall": None, "f1": None}
    lines = ["I/a/1 saw Bo/b/2 and he/b/2", "he/b/1 saw me/a/1", "I/a/1"]
    result = evaluate(*predicted(tmp_path / "p.jsonl", {"d": lines}))
    table = Summary(result, by=["mention"]).to_pandas()
    assert table.loc["kind", "recall"].dropna().to_dict() == {
        "first person": 0.5,
        "third person": 0.5,
        "all": 0.5,
    }
    assert table.loc["distance", "precision"].dropna().to_dict() == {
        "same turn": 0.5,
        "1 turn": 0.5,
    }
    assert table.loc["distance", "recall"].dropna().to_dict() == {"same turn": 1, "1 turn": 1 / 3}


def test_each_dialogue_scores_as_it_does_alone_also_against_a_key(cli, files, gold, tmp_path):
    scores = evaluate(files["poor"], gold).scores
    table = json.loads(cli("eval", files["poor"], "--by", "dialogue", "--json").out)["by_dialogue"]
    assert [*table] == [d.dialogue_id for d in gold.dialogues]
    assert [*table.values()][2] == scores.select([2]).to_dict()
    cli("export", "sample", "--format", "conll", "-o", key := tmp_path / "key.conll")
    out = cli("eval", files["poor"], "--gold", key, "--by", "dialogue", "--by", "mention").out
    assert gold.dialogues[2].dialogue_id in out
    assert "third person" in out


def test_compare_gives_each_group_what_eval_gives(cli, files):
    flags = [word for by in ("domain", "speakers", "dialogue", "mention") for word in ("--by", by)]
    together = json.loads(cli("compare", files["good"], files["poor"], *flags, "--json").out)
    alone = json.loads(cli("eval", files["poor"], *flags, "--interval", "--json").out)
    tables = [(together[n], alone[n], "conll_f1") for n in alone if n.startswith("by_")][:3]
    tables += [(together["by_mention"][n], t, "f1") for n, t in alone["by_mention"].items()]
    assert len(tables) == 5
    for ours, theirs, headline in tables:
        assert [*ours] == [*theirs]
        for label, group in theirs.items():
            figures = ours[label]["systems"]["poor"] or dict.fromkeys(["score", "interval"])
            assert figures["score"] == pytest.approx(group[headline])
            assert figures["interval"] == pytest.approx(group["interval"])


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_every_metric_and_group_over_seeds(cli, files, gold, format):
    seeds = files["good"], files["poor"]
    flags = ["--metrics", "--by", "mention", "--by", "dialogue", "--format", format]
    out = cli("compare", "--group", "mine", *seeds, *flags).out.replace(r"$\pm$", "±")
    runs = [evaluate(seed, gold) for seed in seeds]
    for values in (
        [run.scores.metrics["lea"].recall for run in runs],
        [run.scores.select([1]).conll_f1 for run in runs],
        [Summary(run, by=["mention"]).to_pandas().loc[("kind", "other"), "f1"] for run in runs],
    ):
        assert f"{100 * fmean(values):.2f} ± {100 * stdev(values):.2f}" in out


def test_released_columns_come_first_and_groups_are_further_rows(files, gold):
    result = compare({"mine": [files["good"], files["poor"]]}, gold, by="domain")
    whole, *rows = csv.DictReader(io.StringIO(result.to_csv(metrics=True)))
    assert ",".join(whole).startswith(
        "system,rank,muc,b_cubed,ceaf_e,conll_f1,low,high,runs,deviation,better_than,online,"
        "missing_turns,signature,"
    )
    assert float(whole["lea_precision_deviation"]) > 0
    assert sum(int(row["dialogues"]) for row in rows) == int(whole["dialogues"])
    assert [*result.to_pandas()["group"]] == ["all", *result.by["domain"]]


def test_bad_groupings_are_explained(cli, files, gold, tmp_path):
    with pytest.raises(CorefbenchError, match="takes domain, speakers, dialogue, mention, not 'x'"):
        compare([files["good"]], gold, by=["x"])
    cli(
        "run", "rules", "--task", "pairs", "--corpus", "sample", "-o", pairs := tmp_path / "p.jsonl"
    )
    assert "--task coref" in cli("compare", pairs, "--by", "mention").err
    assert "Precision" in cli("compare", pairs, "--by", "domain", "--by", "dialogue").out


def test_usage_stands_beside_accuracy(cli, files, tmp_path):
    header, *rows = map(json.loads, files["good"].read_text().splitlines())
    seeds = [
        save(
            tmp_path / f"{n}.jsonl", [header, *(r | {"usage": {"prompt_tokens": n}} for r in rows)]
        )
        for n in (100, 300)
    ]
    table = cli("eval", seeds[0]).out.splitlines()
    assert ["Prompt", "tokens", f"{100 * len(rows):,}"] in [line.split() for line in table]
    arguments = ["compare", files["poor"], "--group", "llm", *seeds, "--format"]
    for format in "table", "markdown", "latex":
        out = cli(*arguments, format).out
        assert "Prompt tokens" in out
        assert f"{200 * len(rows):,}" in out
    usages = [system["usage"] for system in json.loads(cli(*arguments, "json").out)["systems"]]
    assert usages == [{"prompt_tokens": 200 * len(rows)}, {}]
    records = csv.DictReader(io.StringIO(cli(*arguments, "csv").out))
    assert [record["usage_prompt_tokens"] for record in records] == [str(200 * len(rows)), ""]
