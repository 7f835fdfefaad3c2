"""The page as someone meets it who wants to read it, reproduce a row or add one."""

import re
import shlex
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev
from string import Template

import click
import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError
from corefbench.cli import program
from corefbench.leaderboard import build_leaderboard
from corefbench.leaderboard.explanations import public_command
from corefbench.loaders.registry import BUILT_IN
from tests.leaderboard.folders import METADATA, edit, submit, table
from tests.reports.browser import PHONE, opened

SUBMISSIONS = Path(__file__).parents[2] / "leaderboard/submissions"
TRAIN = "corefbench train stream --corpus friends --train {} -o model"
WIDTHS = pytest.mark.parametrize("width", [PHONE, 1280])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("submissions")
    edit(submit(root / "trained", 0.02, ms=9), command=TRAIN.format("friends-partial-train.json"))
    for seed in 1, 2:
        edit(submit(root / f"trained-{seed}", 0.05, seed=seed), seed_of="trained")
    for seed, name in enumerate(["a-name-of-full-width", "b", "c", "d", "e", "f"]):
        submit(root / name, 0.5 - seed / 100, seed=seed % 2, ms=8 + seed)
    return root


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    output = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BUILT_IN, "sample", replace(BUILT_IN["sample"], rankable=True))
        return build_leaderboard(root, output, manual=".."), output / "index.html"


def test_seeds_are_one_row_with_mean_and_spread(root, site):
    first, *others = site[0].sections[0].boards[0].entries
    seeds = [table(folder)["results"][0]["scores"]["conll_f1"] for folder in root.glob("trained*")]
    assert (first.submission, len(others)) == ("trained", 6)
    assert first.scores["conll_f1"] == pytest.approx(fmean(seeds), abs=1e-5)
    assert first.deviation == pytest.approx(stdev(seeds), abs=1e-5)
    assert f"± {100 * first.deviation:.2f}" in site[1].read_text()


def test_a_row_has_its_first_seeds_latency_whatever_the_folders_are_called(tmp_path):
    submit(tmp_path / "all/model", ms=9)
    edit(submit(tmp_path / "all/another-seed", seed=1, ms=500), seed_of="model")
    (entry,) = build_leaderboard(tmp_path / "all", tmp_path / "site").sections[0].boards[0].entries
    assert (entry.submission, entry.latency.p50) == ("model", 9)


def test_the_install_follows_a_rows_checkout_of_another_commit(site):
    assert re.findall(r"pip install (\S+)", site[1].read_text()) == ["--editable"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"seed_of": "absent"}, "must name a system's first folder"),
        ({"seed_of": "other"}, "must name a system's first folder"),
        ({"seed_of": "mine", "authors": ["Stranger"]}, "has the authors"),
    ],
)
def test_a_seed_cannot_join_any_row(folder, tmp_path, fields, message):
    edit(submit(folder.parent / "other"), **fields)
    with pytest.raises(CorefbenchError, match=message):
        build_leaderboard(folder.parent, tmp_path / "site")


@pytest.mark.parametrize("folder", sorted(SUBMISSIONS.iterdir()), ids=lambda folder: folder.name)
def test_our_own_rows_show_commands_that_anyone_can_run(folder):
    command = table(folder)["command"]
    variables = dict(re.findall(r'^(\w+)="(.*)"$', command, re.MULTILINE))
    script = Template(public_command(command) or command).safe_substitute(variables)
    lines = script.replace("\\\n", " ").splitlines()
    calls = [shlex.split(line, comments=True) for line in lines]
    assert not any("partial-train" in word for words in calls for word in words)
    ours = [words[1:] for words in calls if words[:1] == ["corefbench"]]
    assert ours
    for name, *arguments in ours:
        program.get_command(click.Context(program), name).make_context(name, arguments)


@pytest.mark.slow
@WIDTHS
def test_the_page_explains_its_words_and_links_to_more(site, width):
    with opened(site[1], width) as page:
        assert {"Online.", "Lumped.", "Speaker names."} <= {*page.locator("dt").all_inner_texts()}
        assert "Without speaker names" in page.locator("#friends-coref .reported").inner_text()
        assert page.get_by_role("link", name="the manual").get_attribute("href") == "../index.html"
        assert "arxiv" in page.get_by_role("link", name="Xu and Choi").get_attribute("href")
        page.get_by_role("link", name="trained", exact=True).press("Enter")
        system = page.locator("article:target")
        assert "you cannot download it" in system.inner_text()
        assert system.locator(".runnable").first.inner_text() == TRAIN.format("friends")


@pytest.mark.slow
def test_the_steps_to_submit_work_as_shown(site, cli, tmp_path, monkeypatch):
    with opened(site[1]) as page:
        *steps, check = page.locator("#submit pre").all_inner_texts()
    monkeypatch.chdir(tmp_path)
    assert [cli(*shlex.split(step)[1:]).status for step in steps] == [0, 0]
    edit(tmp_path / "leaderboard/submissions/my-system", **METADATA)
    assert re.search(r"my-system: verified", cli(*shlex.split(check)[1:]).out)


@pytest.mark.slow
def test_sorting_by_rank_restores_the_ranking_from_the_keyboard(site):
    entries = site[0].sections[0].boards[0].entries
    assert len({entry.rank for entry in entries}) < len(entries)
    with opened(site[1]) as page:
        for title in "System", "System", "Rank":
            page.get_by_role("button", name=title).press("Enter")
        assert page.locator(".board tbody .name").all_inner_texts() == [
            e.submission for e in entries
        ]


@pytest.mark.slow
def test_on_a_phone_the_names_stay_in_view(site):
    with opened(site[1], PHONE) as page:
        assert (
            page.locator(".board .scroll").evaluate("s => (s.scrollLeft = 9999, s.scrollLeft)")
            > 200
        )
        assert 0 <= page.locator(".board tbody .name").first.bounding_box()["x"] < 40


@pytest.mark.slow
@WIDTHS
def test_no_line_or_label_crosses_a_label(site, width):
    with opened(site[1], width) as page:
        boxes = "all => all.map(e => e.getBoundingClientRect().toJSON())"
        labels, lines = (page.locator(f".point {n}").evaluate_all(boxes) for n in ("text", "path"))
        (frame,) = page.locator(".labelled").evaluate_all(boxes)
    assert len(labels) == len(lines) == 7
    assert max(line["right"] for line in lines) <= min(label["left"] for label in labels)
    assert max(label["right"] for label in labels) <= frame["right"]
    assert all(one["bottom"] <= other["top"] + 2 for one, other in combinations(labels, 2))
