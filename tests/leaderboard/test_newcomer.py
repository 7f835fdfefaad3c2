"""The page as someone meets it who wants to read it, reproduce a row or add one."""

import re
import shlex
from itertools import combinations
from statistics import fmean, stdev
from string import Template

import click
import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError
from corefbench.cli import program
from corefbench.leaderboard import build_leaderboard
from corefbench.loaders.registry import BUILT_IN, SUITES
from scripts.results_page import own_folders
from tests.leaderboard.folders import METADATA, edit, edit_rows, submit, table
from tests.reports.browser import PHONE, opened

REPOSITORY = "https://example.org/team/corefbench"
TRY_IT = "corefbench run rules --corpus sample"
WIDTHS = pytest.mark.parametrize("width", [PHONE, 1280])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("submissions")
    edit(submit(root / "trained", 0.02, ms=9), comes_trained=False)
    for seed in 1, 2:
        edit(submit(root / f"trained-{seed}", 0.05, seed=seed), seed_of="trained")
    for seed, name in enumerate(["a-name-of-full-width", "b", "c", "d", "e", "f"]):
        submit(root / name, 0.5 - seed / 100, seed=seed % 2, ms=8 + seed)
    edit(submit(root / "slow-and-ready", 0.1, ms=40), comes_trained=True)
    edit(submit(root / "fast-and-ready", 0.3, ms=15), comes_trained=True, quick_start=TRY_IT)
    edit_rows(root / "fast-and-ready", lambda rows: [row.update(ms=30) for row in rows[1:9]])
    edit(submit(root / "untimed-and-ready", 0.1, batch_size=8), comes_trained=True)
    return root


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    output = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BUILT_IN, "sample", replace(BUILT_IN["sample"], rankable=True))
        patch.setitem(SUITES, "english", ("sample",))
        return build_leaderboard(
            root, output, manual="..", repository=REPOSITORY
        ), output / "index.html"


def test_seeds_are_one_row_with_mean_and_spread(root, site):
    first, *others = site[0].sections[0].boards[0].entries
    seeds = [table(folder)["results"][0]["scores"]["conll_f1"] for folder in root.glob("trained*")]
    assert (first.submission, len(others)) == ("trained", 9)
    assert first.scores["conll_f1"] == pytest.approx(fmean(seeds), abs=1e-5)
    assert first.deviation == pytest.approx(stdev(seeds), abs=1e-5)
    assert f"± {100 * first.deviation:.2f}" in site[1].read_text()


def test_a_row_has_its_first_seeds_latency_whatever_the_folders_are_called(tmp_path):
    submit(tmp_path / "all/model", ms=9)
    edit(submit(tmp_path / "all/another-seed", seed=1, ms=500), seed_of="model")
    (entry,) = build_leaderboard(tmp_path / "all", tmp_path / "site").sections[0].boards[0].entries
    assert (entry.submission, entry.latency.p50) == ("model", 9)


def test_the_address_of_the_code_comes_from_one_setting(cli, folder, tmp_path, monkeypatch):
    build = ["leaderboard", "build", folder.parent, "-o", tmp_path / "site", "--overwrite"]
    monkeypatch.delenv("COREFBENCH_REPOSITORY", raising=False)
    cli(*build)
    assert "git clone" not in (tmp_path / "site/index.html").read_text()
    monkeypatch.setenv("COREFBENCH_REPOSITORY", REPOSITORY)
    cli(*build)
    assert f"git clone {REPOSITORY} " in (tmp_path / "site/index.html").read_text()
    assert "plain http" in cli(*build, "--repository", "https://example.org/$(reboot)").err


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


@pytest.mark.parametrize("folder", own_folders(), ids=lambda folder: folder.name)
def test_our_own_rows_show_commands_that_anyone_can_run(folder):
    command = table(folder)["command"]
    variables = dict(re.findall(r'^(\w+)="(.*)"$', command, re.MULTILINE))
    script = Template(command).safe_substitute(variables)
    lines = script.replace("\\\n", " ").splitlines()
    calls = [shlex.split(line, comments=True) for line in lines]
    comments = "".join(line for line in lines if line.startswith("#"))
    for file in re.findall(r"--train ([\w/-]+\.json\w*)", script):
        is_made = f"-o {file.partition('/')[0]}" in script
        assert file in comments or is_made, "it must say what the file is"
    assert "git checkout" not in script
    ours = [words[1:] for words in calls if words[:1] == ["corefbench"]]
    assert ours
    for name, *arguments in ours:
        program.get_command(click.Context(program), name).make_context(name, arguments)


@pytest.mark.slow
@WIDTHS
def test_the_page_is_short_and_opens_with_the_overall_table_and_its_plot(site, width):
    with opened(site[1], width) as page:
        table, plot = (page.locator(f"#overall {n}").bounding_box() for n in ("table", "figure"))
        assert table["y"] < 450
        assert plot["y"] - table["y"] - table["height"] < 250
        assert page.evaluate("document.body.scrollHeight") < 3000
        assert not page.locator("dt").first.is_visible()
        page.get_by_role("link", name="Terms").press("Enter")
        page.locator("dt").first.wait_for()
        assert {"Online.", "Rank.", "Comes trained."} <= {*page.locator("dt").all_inner_texts()}
        assert page.get_by_role("link", name="the manual").get_attribute("href") == "../index.html"


@pytest.mark.slow
@WIDTHS
def test_a_reader_picks_a_trained_system_within_a_budget_and_runs_it(site, cli, width):
    with opened(site[1], width) as page:
        shown, pick = page.locator("#overall tbody tr:visible .name"), page.locator("#pick")
        page.get_by_label("Comes trained").press("Space")
        assert [name.endswith("and-ready") for name in shown.all_inner_texts()] == [True] * 3
        page.keyboard.press("Tab")
        page.keyboard.type("20")
        assert shown.all_inner_texts() == ["fast-and-ready"]
        assert page.locator("#overall .point:not(.unfit)").count() == 1
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowDown")
        assert pick.inner_text() == "No system in the first table fits."
        page.keyboard.press("ArrowUp")
        assert pick.inner_text().startswith("The best that fits is fast-and-ready.")
        for _ in range(2):  # The second time, the address does not change.
            pick.get_by_role("link").press("Enter")
            (system := page.locator("#system-fast-and-ready[open]")).wait_for()
            install, try_it, _ = system.locator("pre").all_inner_texts()
            page.keyboard.press("Enter")
            assert system.count() == 0
    assert install.startswith(f"git clone {REPOSITORY} ")
    assert install.endswith("pip install .")
    assert "CoNLL F1" in cli(*shlex.split(try_it)[1:]).out


@pytest.mark.slow
def test_a_name_filters_every_table(site):
    with opened(site[1]) as page:
        page.get_by_label("Name", exact=True).fill("SLOW")
        rows = page.locator(".sortable tbody tr:not([hidden]) .name")
        assert rows.all_text_contents() == ["slow-and-ready"] * 2


@pytest.mark.slow
@WIDTHS
def test_ranks_are_single_numbers_and_ties_are_written_out(site, width):
    entries = site[0].sections[0].boards[0].entries
    with opened(site[1], width) as page:
        page.locator("#sample-coref > summary").press("Enter")
        rows = page.locator("#sample-coref .sortable tbody tr")
        assert rows.locator("td:first-child").all_inner_texts() == [str(e.rank) for e in entries]
        assert rows.locator(".ties").all_inner_texts() == ["; ".join(e.tied_with) for e in entries]
        assert any(entry.tied_with for entry in entries)
        assert "batched" in rows.locator(".p95").all_inner_texts()


@pytest.mark.slow
def test_the_steps_to_submit_and_preview_work_as_shown(site, cli, tmp_path, monkeypatch):
    with opened(site[1]) as page:
        *steps, check, preview = page.locator("#submit ol pre").all_text_contents()
    monkeypatch.chdir(tmp_path)
    assert [cli(*shlex.split(step)[1:]).status for step in steps] == [0, 0]
    edit(tmp_path / "leaderboard/submissions/my-system", **METADATA)
    assert re.search(r"my-system: verified", cli(*shlex.split(check)[1:]).out)
    cli(*shlex.split(preview)[1:])
    with opened(tmp_path / "preview/index.html") as page:
        assert page.locator("tbody .name:visible").all_inner_texts() == ["my-system"]


@pytest.mark.slow
def test_sorting_by_rank_restores_the_ranking_from_the_keyboard(site):
    entries = site[0].sections[0].boards[0].entries
    assert len({entry.rank for entry in entries}) < len(entries)
    with opened(site[1]) as page:
        (section := page.locator("#sample-coref")).locator("summary").press("Enter")
        for title in "System", "System", "Rank":
            section.get_by_role("button", name=title).press("Enter")
        assert section.locator("tbody .name").all_inner_texts() == [e.submission for e in entries]


@pytest.mark.slow
def test_on_a_phone_the_names_stay_in_view(site):
    with opened(site[1], PHONE) as page:
        median = page.locator("#overall td.p50").first.bounding_box()
        assert median["x"] + median["width"] <= PHONE
        assert (
            page.locator("#overall .scroll").first.evaluate(
                "s => (s.scrollLeft = 9999, s.scrollLeft)"
            )
            > 200
        )
        assert 0 <= page.locator(".board tbody .name").first.bounding_box()["x"] < 40


@pytest.mark.slow
@WIDTHS
def test_no_line_or_label_crosses_a_label(site, width):
    with opened(site[1], width) as page:
        boxes = "all => all.map(e => e.getBoundingClientRect().toJSON())"
        labels, lines = (
            page.locator(f"#overall .point {n}").evaluate_all(boxes)
            for n in ("text", "path:not(.spread)")
        )
        (frame,) = page.locator("#overall .labelled").evaluate_all(boxes)
    assert len(labels) == len(lines) == 9
    assert max(line["right"] for line in lines) <= min(label["left"] for label in labels)
    assert max(label["right"] for label in labels) <= frame["right"]
    assert all(one["bottom"] <= other["top"] + 2 for one, other in combinations(labels, 2))
