"""The command, and its page in a browser."""

import json

import pytest

from corefbench import evaluate
from corefbench.loaders import load_gold
from corefbench.reports.error_report import report
from tests.builders import write_predictions
from tests.comparison.toy import toy
from tests.reports.browser import MARKUP, PHONE, opened, texts

pytestmark = pytest.mark.slow
WORDS_OF_CELLS = """cells => cells.map(cell => {
    const copy = cell.cloneNode(true);
    copy.querySelectorAll("sub, .tag").forEach(label => label.remove());
    return copy.textContent;
})"""


def error_counts(page):
    return [int(text.split()[0]) for text in texts(page, "summary .errors")]


def test_sorting_filtering_and_two_systems(cli, files, gold, tmp_path):
    names = ["--name", "good", "--name", "poor"]
    assert (
        cli("report", files["good"], files["poor"], *names, "-o", tmp_path / "r.html").status == 0
    )
    with opened(tmp_path / "r.html") as page:
        scores = [evaluate(files[name], gold).scores for name in ("good", "poor")]
        assert texts(page, ".headline") == [f"{100 * s.conll_f1:.2f}" for s in scores]
        assert texts(page, ".heading div") == [texts(page, "[open] .id")[0], "Gold", "good", "poor"]

        page.select_option("#system", label="poor")
        assert texts(page, ".heading div")[1:] == ["Gold", "poor"]
        counts = error_counts(page)
        assert counts == sorted(counts, reverse=True)
        totals = [int(text) for text in texts(page, ".card:last-child .counts strong")]
        assert sum(counts) == sum(totals)

        ids = [dialogue.dialogue_id for dialogue in gold.dialogues]
        page.select_option("#sort", "corpus")
        assert texts(page, "summary .id") == ids
        page.select_option("#sort", "score")
        by_score = sorted(range(len(ids)), key=lambda i: scores[1].select([i]).conll_f1)
        assert texts(page, "summary .id") == [ids[i] for i in by_score]

        page.select_option("#error", "missed")
        assert sum(error_counts(page)) == totals[0]
        page.select_option("#kind", label="first person")
        assert 0 < sum(error_counts(page)) < totals[0]
        page.select_option("#error", "")
        page.select_option("#kind", "")
        page.fill("#search", "TROMSØ")
        assert texts(page, "summary .id") == ["snow-warning"]


def test_a_transcript_names_errors_in_words_and_explains_them(tmp_path):
    report(*toy(tmp_path), tmp_path / "r.html")
    with opened(tmp_path / "r.html", PHONE) as page:
        page.wait_for_selector(".mention")
        assert texts(page, ".cell:nth-child(2) .tag") == ["plural", "singleton", "singleton"]
        assert texts(page, ".mention:has(.error)")[:2] == ["Cymissed", "he1wrong link"]
        page.get_by_text("he1wrong link").press("Enter")
        assert page.inner_text("#explanation") == (
            "wrong link toy links “he” to “I” in turn 0, which is ann (1) in the gold. "
            "In the gold, “he” is bo (2), and its antecedent is “Bo” in turn 0."
        )
        page.select_option("#error", "spurious")
        page.check("#only-errors")
        assert texts(page, ".turn:not([hidden], .context) .speaker .note") == ["1", "2"]
        assert texts(page, ".cell .error:not(.filtered)") == ["spurious"] * 3


def test_markup_stays_text_and_crossing_spans_lose_no_word(tmp_path):
    path, gold = toy(tmp_path, speaker=MARKUP, last_word="😀" + MARKUP, name=MARKUP)
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    rows[2]["mentions"] += [{"start": s, "end": s + 3, "entity": MARKUP} for s in (0, 1, 2)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    report({MARKUP: path}, gold, tmp_path / "r.html")
    with opened(tmp_path / "r.html", PHONE) as page:
        page.wait_for_selector(".mention")
        assert page.title() == f"{MARKUP} on toy"
        assert texts(page, "summary .id") == [MARKUP]
        assert texts(page, ".card h3") == [f"{MARKUP} toy.jsonl"]
        page.keyboard.press("n")
        assert MARKUP in page.inner_text("#explanation")
        page.fill("#search", MARKUP)
        assert page.locator("mark.current").inner_text() == MARKUP
        assert texts(page, ".speaker")[0] == f"0{MARKUP}"
        assert page.locator("img").count() == 0
        words = page.locator(".cell").evaluate_all(WORDS_OF_CELLS)
        assert words[::2] == words[1::2] == [turn.text for turn in gold.dialogues[0].turns]
        assert texts(page, "sub").count("x2") == 3


def test_all_of_friends_test_draws_only_the_open_dialogue(real_data, tmp_path):
    gold = load_gold("friends", data_dir=real_data("friends"))
    report(write_predictions(tmp_path / "p.jsonl", gold, 0.2), gold, tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 2_000_000
    with opened(tmp_path / "r.html") as page:
        page.wait_for_selector(".mention")
        assert page.locator(".dialogue").count() == 192
        assert page.locator(".heading").count() == 1


def test_the_title_names_the_system_and_files_only_tell_equals_apart(cli, gold, tmp_path):
    paths = [write_predictions(tmp_path / f"{n}.jsonl", gold, 0, system="mine") for n in "ab"]
    assert "<title>mine on sample" in cli("report", paths[0], "-o", "-").out
    assert "<title>mine (a) and mine (b) on sample" in cli("report", *paths, "-o", "-").out


def test_the_tables_have_the_figures_of_compare(cli, files, tmp_path):
    pair = files["good"], files["poor"]
    cli("report", *pair, "--name", "good", "--name", "poor", "-o", tmp_path / "r.html")
    markdown = cli("compare", *pair, "--metrics", "--by", "mention", "--format", "markdown").out
    with opened(tmp_path / "r.html", PHONE) as page:
        rows = [row.split("\t") for row in page.locator("tbody tr").all_inner_texts()]
    assert {"LEA", "third person", "same turn"} <= {row[0] for row in rows}
    assert [row for row in rows if f"| {' | '.join(row)} |" not in markdown] == []


def test_a_key_is_reported_on_as_it_is_scored(cli, files, gold, tmp_path):
    key = tmp_path / "key.conll"
    cli("export", "sample", "--format", "conll", "-o", key)
    page = cli("report", files["good"], "--gold", key, "-o", "-").out
    assert "singletons kept" in page
    assert f'"headline">{100 * evaluate(files["good"], key).scores.conll_f1:.2f}<' in page


def test_an_existing_page_is_kept(cli, files, tmp_path):
    page = tmp_path / "r.html"
    page.write_text("mine")
    assert "--overwrite" in cli("report", files["good"], "-o", page).err
    assert page.read_text() == "mine"
    assert cli("report", files["good"], "-o", page, "--overwrite", "--name", "Ours").status == 0
    assert "<title>Ours on sample/test" in page.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good", "poor", "perfect"], "one system or two"),
        (["good", "poor", "--name", "a"], "once for each file"),
        (["good", "--split", "train"], "wrong split"),
    ],
)
def test_bad_requests_write_nothing(cli, files, tmp_path, arguments, message):
    result = cli("report", *(files.get(a, a) for a in arguments), "-o", tmp_path / "r.html")
    assert message in result.err
    assert not (tmp_path / "r.html").exists()


def test_other_tasks_are_refused(cli, tmp_path):
    cli("run", "rules", "--task", "pairs", "--corpus", "sample", "-o", tmp_path / "p.jsonl")
    assert "coreference only" in cli("report", tmp_path / "p.jsonl", "-o", tmp_path / "r.html").err
