import json

import pytest
from msgspec.structs import replace

from corefbench import run
from corefbench.cli import main
from corefbench.leaderboard import build_leaderboard
from corefbench.leaderboard.reported import reported_figures
from corefbench.leaderboard.site import leaderboard_page
from corefbench.loaders import load_gold
from corefbench.loaders.registry import BUILT_IN
from corefbench.tasks import get_task
from tests.leaderboard.folders import AlwaysPronoun, claim_licensed, edit, finish, submit
from tests.reports.browser import MARKUP, PHONE, opened


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def leaderboard(site, tmp_path_factory):
    """Built with `sample` standing in for a corpus that is ranked."""
    root = tmp_path_factory.mktemp("submissions")
    submit(root / "perfect", 0, ms=100, hardware="Machine A")
    submit(root / "twin-a", 0.3, ms=9, hardware="Machine A")
    submit(root / "twin-b", 0.3, ms=9, hardware="Machine A")
    submit(root / "elsewhere", 0.95, ms=0, hardware="Machine B")
    submit(root / "batched", 0.95, ms=1, hardware="Machine A", batch_size=8)
    submit(root / "offline", 0, online=False)
    submit(root / "given", 0, gold_mentions=True)
    submit(root / "given-a", 0.5, gold_mentions=True)
    submit(root / "given-b", 0.5, gold_mentions=True)
    claim_licensed(submit(root / "licensed"), "bolt", scores={"conll_f1": 0.99})
    for subset in "ext-ext-ext", "ext-core-core":
        output = root / "tasks" / f"{subset}.jsonl"
        main([*f"run rules --corpus sample --task pairs --subset {subset} -o".split(), str(output)])
    chat = load_gold("sample", domains=["chat"])
    run(AlwaysPronoun(), chat, root / "tasks" / "reg.jsonl", task=get_task("reg"))
    finish(root / "tasks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BUILT_IN, "sample", replace(BUILT_IN["sample"], rankable=True))
        return build_leaderboard(root, site)


def boards(leaderboard, corpus="sample", task="coref"):
    return next(s.boards for s in leaderboard.sections if (s.corpus, s.task) == (corpus, task))


def test_only_comparable_scores_share_a_table(leaderboard):
    assert {b.title: {e.submission for e in b.entries} for b in boards(leaderboard)} == {
        "Online; test split": {"perfect", "twin-a", "twin-b", "elsewhere", "batched"},
        "Offline; test split": {"offline"},
        "Online; gold mentions given; test split": {"given", "given-a", "given-b"},
    }
    assert len(boards(leaderboard, task="pairs")) == 2
    (reg,) = boards(leaderboard, task="reg")
    assert reg.title.endswith("only the domains chat")


def test_systems_that_the_test_cannot_separate_tie(leaderboard):
    crowded, _, given = boards(leaderboard)
    assert [e.rank for e in given.entries] == [1, 2, 2]
    assert given.entries[1].tied_with == ["given-b"]
    assert "so few dialogues" in crowded.note
    assert "so few dialogues" not in given.note


def test_an_unverified_claim_is_not_ranked(leaderboard):
    (board,) = boards(leaderboard, "bolt")
    assert (board.verified, board.ranked, board.entries[0].rank) == (False, False, None)
    assert "unverified" in board.title


def test_latency_is_plotted_only_on_one_machine_at_batch_size_one(leaderboard):
    (plot,) = boards(leaderboard)[0].plots()
    assert plot.hardware == "Machine A"
    assert [point.submission for point in plot.points] == ["perfect", "twin-a", "twin-b"]


def test_a_row_without_a_latency_says_why(leaderboard, site):
    online, offline, _ = boards(leaderboard)
    assert {e.submission: e.untimed for e in online.entries if not e.latency} == {
        "batched": "batched"
    }
    assert offline.entries[0].untimed == "offline"
    assert "“batched”: no latency, since several" in (site / "leaderboard.md").read_text()


def test_json_and_markdown_hold_the_same_figures(leaderboard, site):
    section = json.loads((site / "leaderboard.json").read_text())["sections"][1]
    entry = section["boards"][0]["entries"][1]
    assert entry["interval"]["low"] < entry["scores"]["conll_f1"] < entry["interval"]["high"]
    markdown = (site / "leaderboard.md").read_text()
    assert f"| twin-a | {100 * entry['scores']['conll_f1']:.2f} |" in markdown
    assert "| OR+SG+SA | 76.1 |" in markdown


def test_reported_figures_agree_with_their_own_parts():
    for reported in reported_figures():
        for figures in reported.systems.values():
            headline, *parts = map(float, figures)
            mean = sum(parts) / 3 if reported.task == "coref" else 2 / sum(1 / p for p in parts)
            assert headline == pytest.approx(mean, abs=0.14)


@pytest.mark.slow
def test_tables_sort_in_a_browser(leaderboard, site):
    with opened(site / "index.html") as page:
        page.locator("#sample-coref > summary").click()
        table = page.locator("#sample-coref .sortable").first

        def sorted_by(title):
            table.get_by_role("button", name=title).click()
            return table.locator("tbody .name").all_text_contents()

        assert sorted_by("CoNLL F1")[-1] == "perfect"
        assert sorted_by("System") == ["batched", "elsewhere", "perfect", "twin-a", "twin-b"]
        assert sorted_by("Median ms") == ["elsewhere", "twin-a", "twin-b", "perfect", "batched"]
        assert sorted_by("Median ms") == ["perfect", "twin-a", "twin-b", "elsewhere", "batched"]
        assert "Xu and Choi" in page.locator("#friends-coref .reported").text_content()


@pytest.mark.slow
def test_markup_stays_text(leaderboard, tmp_path):
    links = {MARKUP: "https://example.org/?a=1&b='2'"}
    texts = dict.fromkeys(
        ["system", "description", "training_data", "command", "quick_start"], MARKUP
    )
    about = replace(leaderboard.submissions["perfect"], authors=[MARKUP], links=links, **texts)
    spoiled = replace(leaderboard, submissions=dict.fromkeys(leaderboard.submissions, about))
    (tmp_path / "index.html").write_bytes(leaderboard_page(spoiled))
    with opened(tmp_path / "index.html", PHONE) as page:
        assert set(page.locator(".sortable tbody .name").all_text_contents()) == {MARKUP}
        assert page.locator("img").count() == 0
        link = page.locator(".links a").first
        assert {link.text_content(): link.get_attribute("href")} == links


def test_sample_is_never_ranked_and_a_site_is_not_overwritten(cli, folder, tmp_path):
    arguments = ["leaderboard", "build", folder.parent, "-o", tmp_path / "site"]
    assert cli(*arguments).status == 0
    (section, *_) = json.loads((tmp_path / "site" / "leaderboard.json").read_text())["sections"]
    assert [entry["rank"] for entry in section["boards"][0]["entries"]] == [None]
    assert "--overwrite" in cli(*arguments).err
    assert cli(*arguments, "--overwrite").status == 0


def test_an_invalid_submission_or_a_taken_name_stops_the_build(cli, folder, tmp_path):
    edit(submit(folder.parent / "other"), {"scores": {"conll_f1": 1.0}}, system="Mine")
    result = cli("leaderboard", "build", folder.parent, "-o", tmp_path / "site")
    assert "not the claimed 1.0" in result.err
    assert "the name 'Mine' is taken by 'mine'" in result.err
    assert not (tmp_path / "site").exists()
    assert "folder above" in cli("leaderboard", "build", folder, "-o", tmp_path / "site").err
