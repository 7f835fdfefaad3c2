"""What enters which table: scoring rules, usage, trials and the mean over corpora."""

import gzip
import json
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec.structs import replace

from corefbench import PrefixResolver, benchmark, compare, load_gold, run
from corefbench.leaderboard import build_leaderboard, validate_submissions
from corefbench.loaders.registry import BUILT_IN, SUITES
from scripts import results_page
from tests.leaderboard.folders import FILE, METADATA, edit, edit_rows, read_rows, submit, table


def boards(folder, tmp_path):
    return build_leaderboard(folder.parent, tmp_path / "site").sections[0].boards


@pytest.mark.parametrize(
    ("rule", "headline"), [("split-antecedent", "conll_f1"), ("zhou-choi", "mean_f1")]
)
def test_a_rule_for_plurals_makes_a_table_of_its_own(cli, folder, tmp_path, rule, headline):
    path = tmp_path / "plurals.jsonl"
    cli("run", "rules", "--option", "plurals=true", "--corpus", "sample", "-o", path)
    assert cli("submission", "init", folder, "--add", path, "--plurals", rule).status == 0
    before = table(folder)
    assert cli("submission", "init", folder, "--refresh").status == 0
    assert table(folder) == before
    rows = read_rows(folder / f"sample-test-{rule}.jsonl.gz")[1:]
    assert any("entities" in mention for row in rows for mention in row["mentions"])
    plain, other = boards(folder, tmp_path)
    assert (plain.title, other.title) == (
        "Online; test split",
        f"Online; plurals {rule}; test split",
    )
    direct = json.loads(cli("eval", path, "--plurals", rule, "--json").out)
    assert other.entries[0].scores[headline] == pytest.approx(direct[headline])


def test_a_corpus_is_ranked_under_the_rules_that_it_declares(cli, tmp_path, monkeypatch):
    rules = {"plurals": "zhou-choi", "singletons": "keep"}
    monkeypatch.setitem(BUILT_IN, "sample", replace(BUILT_IN["sample"], rules=rules))
    cli("run", "rules", "--option", "plurals=true", "--corpus", "sample", "-o", tmp_path / "p")
    folder = tmp_path / "all" / "mine"
    for flags in [], ["--singletons", "drop"]:
        assert cli("submission", "init", folder, "--add", tmp_path / "p", *flags).status == 0
    edit(folder, **METADATA)
    own, other = boards(folder, tmp_path)
    assert (own.title, other.title) == ("Online; test split", "Online; singletons drop; test split")
    assert "singletons:keep|plurals:zhou-choi" in own.signature
    assert own.columns[0] == "mean_f1"


def test_a_file_enters_the_table_of_each_labelling_of_its_turns(tmp_path, monkeypatch):
    again = replace(BUILT_IN["sample"], name="sample-again", turns_of="sample")
    monkeypatch.setitem(BUILT_IN, again.name, again)
    results = table(submit(tmp_path / "mine"))["results"]
    assert [(r["file"], r["corpus"]) for r in results] == [(FILE, "sample"), (FILE, again.name)]


@pytest.mark.parametrize("rules", [{"allow_missing": "yes"}, {"match": "any"}, {"match": "head"}])
def test_a_result_cannot_bend_the_rules_unseen(folder, rules):
    edit(folder, {"rules": rules})
    assert validate_submissions([folder])[0].status == "invalid"


@pytest.mark.parametrize(("cached", "shown"), [(0, {"prompt_tokens": 5400}), (1, {})])
def test_usage_is_shown_unless_a_cache_answered(folder, tmp_path, monkeypatch, cached, shown):
    monkeypatch.setitem(SUITES, "english", ("sample",))
    usage = {"prompt_tokens": 100, "cached_replies": cached}
    edit_rows(folder, lambda rows: [row.update(usage=usage) for row in rows[1:]])
    (entry,) = boards(folder, tmp_path)[0].entries
    assert (entry.usage, entry.latency is None) == (shown, bool(cached))
    assert (">5,400<" in (tmp_path / "site/index.html").read_text()) != cached
    (overall,) = json.loads((tmp_path / "site/leaderboard.json").read_text())["overall"]["systems"]
    for figures in overall["mean"], overall["corpora"]["sample"]:
        assert (not figures["usage"], not figures["latency_ms"]) == (cached, cached)


def test_a_trial_is_no_submission(cli, tmp_path):
    cli("run", "rules", "--corpus", "sample", "--max-dialogues", 2, "-o", tmp_path / "p")
    result = cli("submission", "init", tmp_path / "mine", "--add", tmp_path / "p")
    assert (result.status, "is a trial" in result.err) == (1, True)


def test_text_among_a_plurals_entities_is_refused(folder):
    mention = {"start": 0, "end": 1, "entities": ["a", "words of the corpus"]}
    edit_rows(folder, lambda rows: rows[1].update(mentions=[mention]))
    assert "$.mentions[0].entities[1]" in validate_submissions([folder])[0].problems[0]


def test_checking_stops_after_a_hundred_problems(folder):
    (folder / FILE).write_bytes(gzip.compress(b"{}\n" * 5_000_000))
    assert "at least 100 problems" in validate_submissions([folder])[0].problems[0]


def test_a_declared_overlap_stands_in_the_row(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(SUITES, "english", ("sample",))
    edit(folder, overlap={"sample": 3})
    build_leaderboard(folder.parent, tmp_path / "site")
    markdown = (tmp_path / "site/leaderboard.md").read_text()
    assert "| Trained on 3 test dialogues of sample. |" in markdown
    assert "| Trained on 3 of these dialogues. None |" in markdown
    edit(folder, overlap={"Sample": 3})
    assert "no built-in corpus" in validate_submissions([folder])[0].problems[0]


def test_a_lookahead_is_ranked_apart(cli, folder, tmp_path):
    for turns in 1, 2:
        run(
            PrefixResolver(lambda _: []),
            load_gold("sample"),
            tmp_path / f"{turns}",
            lookahead=turns,
        )
    assert cli("submission", "init", folder, "--add", tmp_path / "1", tmp_path / "2").status == 0
    assert [board.title.partition(";")[0] for board in boards(folder, tmp_path)] == [
        "Online",
        "Lookahead 1",
        "Lookahead 2",
    ]


@pytest.mark.slow
class TestOurOwnRows:
    root = Path(__file__).parents[2] / "leaderboard/submissions"

    @pytest.fixture(scope="class")
    @classmethod
    def built(cls, real_data):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("COREFBENCH_DATA", str(real_data()))
            yield results_page.own_leaderboard()

    @pytest.mark.filterwarnings("ignore:the table and its mean leave out")
    def test_a_benchmark_of_the_suite_gives_the_overall_row(self, built, tmp_path):
        (row,) = benchmark(["rules"], suite="english", output=tmp_path).systems
        (entry,) = [e for e in built.suites[0].entries if e.submission == "rules"]
        assert [*entry.scores.values()] == [own.score for own in (row.mean, *row.corpora.values())]
        assert (entry.interval, entry.links_without_i_you) == (
            row.mean.interval,
            row.mean.links_without_i_you,
        )

    @pytest.mark.filterwarnings("ignore:the predictions have .* plural")
    def test_ranks_are_those_of_compare(self, built):
        entries = built.sections[0].boards[0].entries
        folders = {e.submission: [self.root / e.submission] for e in entries}
        for name, about in built.submissions.items():
            folders.get(about.seed_of, []).append(self.root / name)
        files = {name: [f / "friends-test.jsonl.gz" for f in own] for name, own in folders.items()}
        ranks = [(system.name, system.rank) for system in compare(files).systems]
        assert [(entry.submission, entry.rank) for entry in entries] == ranks
        assert "rules" not in entries[0].tied_with

    def test_the_ready_model_says_what_it_has_seen_of_mmc(self, built):
        (entry,) = [e for e in built.suites[0].entries if e.submission == "stream"]
        assert entry.remarks == ["Trained on 18 test dialogues of mmc"]

    def test_every_system_that_comes_trained_is_timed_on_the_suite_and_can_be_tried(self, built):
        trained = {name for name, about in built.submissions.items() if about.comes_trained}
        assert trained <= {entry.submission for entry in built.suites[0].entries if entry.latency}
        assert all(built.submissions[name].quick_start for name in trained)
        assert {"rules", "stream", "stream-small"} <= trained

    def test_all_online_rows_whose_weights_were_kept_are_timed_on_one_machine(self, built):
        boards = [board for section in built.sections for board in section.boards if board.online]
        entries = [entry for board in boards for entry in board.entries]
        assert {entry.submission for entry in entries if not entry.latency} == {"stream-anon"}
        assert len({entry.latency.hardware for entry in entries if entry.latency}) == 1

    def test_the_table_of_all_languages_has_no_english_only_system(self, built):
        (board,) = [board for board in built.suites if "ancor" in board.columns]
        assert [entry.submission for entry in board.entries] == ["span-sr-multilingual"]

    @pytest.mark.parametrize("convention", ["conll", "online"])
    def test_the_span_models_page_has_the_intervals_of_its_steps(self, built, convention):
        page = (self.root.parents[1] / "docs/span-model.md").read_text("utf-8")
        names = ["span-bl", "span-sr", "span-or", "span-or-sg", "span-or-sg-sa"]
        files = {name: self.root / name / "mmc-test.jsonl.gz" for name in names}
        pairs = {(d.first, d.second): d for d in compare(files, convention=convention).differences}
        for before, after in pairwise(names):
            sign, pair = (
                (1, pairs[after, before])
                if (after, before) in pairs
                else (-1, pairs[before, after])
            )
            low, high = sorted(sign * 100 * end for end in (pair.interval.low, pair.interval.high))
            gain = round(sign * 100 * pair.difference, 1) + 0  # Never -0.0.
            assert f"| {gain:.1f} ({low:.1f} to {high:.1f}) |" in page

    def test_the_results_page_is_up_to_date(self, built):
        for page in (path.read_text("utf-8") for path in results_page.PAGES):
            assert "<!-- end -->" in page
            assert page == results_page.filled(page, built)
