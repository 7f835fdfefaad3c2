"""Reading errors in a browser: on a desk and on a phone, by mouse and by keyboard."""

from pathlib import Path

import pytest

from corefbench import load_gold, report
from tests.builders import dialogue, gold_of, perfect_rows, save
from tests.comparison.toy import predicted
from tests.reports.browser import PHONE, opened, texts

pytestmark = pytest.mark.slow
FILLER = ["the weather turned and nothing else happened for quite a long while"] * 40
DIALOGUES = {
    "unmarked": ["a//a b//a c//a d//a e//a f//a"],
    "party": [
        "Mia/mia/m met Bo/bo/b",
        "nothing here",
        "I/ann/a said I/mia/a",
        *FILLER,
        "me/ann/a and we/ann+bo/ and he/bo/b",
        "I don\u2019t know the theme she/mia/m",
        *FILLER,
    ],
    "walk": [*["Cy/cy/c and Di/di/d"] * 2, *FILLER, "he/cy/d do n't know"],
}
GOLD, SYSTEM = ".cell[data-column=Gold]", ".cell[data-column=mine]"
UNCOVERED = """node => [...node.getClientRects()].every(({x, y, width, height}) =>
    [y + 1, y + height - 1].every(at => node.contains(document.elementFromPoint(x + width / 2, at)))
)"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    file, gold = predicted(folder / "p.jsonl", DIALOGUES)
    report({"mine": file}, gold, folder / "r.html")
    return folder / "r.html"


@pytest.fixture(params=[1280, PHONE])
def page(path, request):
    with opened(path, request.param) as page:
        yield page


def words(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(n => n.firstChild.textContent)")


def in_sight(page, selector):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(selector).first.evaluate(UNCOVERED)


def test_a_wrong_link_marks_the_right_antecedent_and_the_right_entity(page):
    page.locator(f"{SYSTEM} .mention:has(.error)").first.click()
    assert words(page, f"{GOLD} .right-antecedent") == ["Mia"]
    assert texts(page, f"{GOLD} .together") == ["Mia1", "I1", "she1"]
    assert texts(page, f"{SYSTEM} .antecedent") == ["I3"]
    assert words(page, f"{SYSTEM} .together") == ["I", "I", "me"]
    page.keyboard.press("Escape")
    assert page.locator(".together, .antecedent, .right-antecedent").count() == 0


def test_equal_words_are_told_apart_and_the_golds_number_is_explained(page):
    page.get_by_text("me3wrong linkright entity").click()
    assert page.inner_text("#explanation") == (
        "wrong link mine links “me” to the 2nd “I” in turn 2, which is mia (1) in the gold. "
        "In the gold, “me” is ann (3), and its antecedent is the 1st “I” in turn 2. "
        "The number still agrees, because the predicted entity as a whole matches that one best."
    )
    assert "right entity" in texts(page, ".legend dt")


def test_the_explanation_is_announced_and_in_sight_with_its_mention(page):
    region = page.get_by_role("complementary").get_by_role("status")
    assert region.count() == 1
    page.keyboard.press("n")
    page.keyboard.press("n")
    assert "“me”" in region.inner_text()
    assert in_sight(page, "#explanation")
    assert in_sight(page, "[aria-pressed=true]")
    assert not in_sight(page, ".right-antecedent")
    page.get_by_role("button", name="Right antecedent", exact=True).click()
    assert in_sight(page, ".right-antecedent")
    page.click("#to-mention")
    assert in_sight(page, "[aria-pressed=true]")


def test_only_turns_with_errors_keeps_the_antecedents(page):
    page.check("#only-errors")
    shown = ".turn:not([hidden]) .speaker .note"
    assert texts(page, shown) == ["0", "2", "43"]
    assert texts(page, ".context:not([hidden]) .speaker .note") == ["0"]
    page.get_by_text("he2").first.click()
    assert page.locator(".right-antecedent").is_visible()


def test_a_plural_outlines_its_referents(page):
    page.get_by_text("we2+3plural").click()
    assert words(page, f"{GOLD} .together") == ["Bo", "I", "me", "we", "he"]
    assert "is bo (2) and ann (3): a plural" in page.inner_text("#explanation")


def test_a_dialogue_without_gold_comes_last_and_says_why(page):
    assert texts(page, "summary .id") == ["party", "walk", "unmarked"]
    assert "no gold mentions" in texts(page, ".dialogue summary")[-1]
    page.get_by_text("unmarked").click()
    assert "whatever a system links is spurious" in page.inner_text(".remark")


def test_find_takes_whole_words_and_any_apostrophe_and_jumps(page):
    page.keyboard.press("/")
    page.keyboard.type("he")
    assert set(texts(page, "mark")) == {"he"}
    assert page.inner_text("#position") == "1 of 2"
    for query in "don't", "DON\u2019T":
        page.fill("#search", query)
        assert texts(page, "summary .id") == ["party", "walk"]
        assert texts(page, "mark.current") == ["don\u2019t"] * 2
        assert in_sight(page, "mark.current")
    page.keyboard.press("Enter")
    assert "".join(texts(page, f"{GOLD} mark.current")) == "do n't"
    assert in_sight(page, "mark.current")
    assert in_sight(page, "#search")
    page.get_by_role("button", name="Previous match").click()
    assert page.inner_text("#position") == "1 of 2"
    for query in "eath", "(", "\\":
        page.fill("#search", query)
        assert page.inner_text("#position") == "no match"


def test_filters_and_the_chosen_mention_outlive_a_reload_until_they_are_reset(page, path):
    page.select_option("#sort", "corpus")
    page.select_option("#error", "wrong link")
    page.select_option("#kind", label="third person")
    page.check("#only-errors")
    page.fill("#search", "walk")
    page.get_by_role("button", name="Next error").click()
    page.click("#skip")
    before = page.inner_text("main")
    page.reload()
    assert page.inner_text("main") == before
    assert in_sight(page, "[aria-pressed=true]")
    page.click("#reset")
    assert page.url == path.as_uri()
    assert page.inner_text("#shown").startswith("3 of 3")
    page.goto(f"{path.as_uri()}#sort=none&system=7&error=spurious&dialogue=party&mention=9.x")
    page.wait_for_selector(".remark")
    assert texts(page, "summary .id") == ["unmarked"]


def test_a_transcript_is_one_tab_stop_with_keys_inside(page):
    page.locator(".dialogue summary").first.focus()
    page.keyboard.press("Tab")
    route = []
    for key in "ArrowRight", "ArrowDown", "ArrowDown", "ArrowUp", "ArrowLeft", "n", "a", "a", "a":
        page.keyboard.press(key)
        route += texts(page, ":focus")
        assert in_sight(page, ":focus")
    wrong = "I3wrong link"
    assert route == ["Bo2", "I3", "me3", "I1", "I3", wrong, "Mia1", "I3", wrong]
    page.keyboard.press("Tab")
    assert page.inner_text(":focus").startswith("walk")


def test_one_key_visits_every_error_and_none_hides(page):
    total = sum(map(int, texts(page, ".counts strong")))
    for key in "np":
        visited = set()
        for _ in range(total):
            page.keyboard.press(key)
            assert in_sight(page, ":focus")
            visited.add(page.url)
        assert len(visited) == total


def test_focus_does_not_look_like_selection(page):
    page.keyboard.press("n")
    page.keyboard.press("ArrowUp")
    look = "n => [getComputedStyle(n).outlineStyle, getComputedStyle(n).boxShadow !== 'none']"
    assert page.locator(":focus").evaluate(look) == ["dashed", False]
    assert page.locator("[aria-pressed=true]").evaluate(look) == ["none", True]


def test_two_systems_sort_by_where_either_loses(tmp_path):
    right, wrong = ["A/a/1 B/b/2 a/a/1"], ["A/a/1 B/b/2 a/a/2"]
    old, gold = predicted(tmp_path / "old.jsonl", {"even": right, "x": wrong, "y": right})
    new, _ = predicted(tmp_path / "new.jsonl", {"even": right, "x": right, "y": wrong})
    report([old, new], gold, tmp_path / "r.html")
    with opened(tmp_path / "r.html", PHONE) as page:
        page.select_option("#sort", label="where old loses most")
        assert texts(page, "summary .id") == ["x", "even", "y"]
        page.select_option("#sort", label="where new loses most")
        assert texts(page, "summary .id") == ["y", "even", "x"]


def test_nested_entities_differ_in_colour_however_many_there_are(tmp_path):
    nested = [(start, 12, f"e{start}") for start in range(12)]
    gold = gold_of(dialogue("d", *[("Ann", "a b c d e f g h i j k l", nested)] * 2))
    report(save(tmp_path / "p.jsonl", perfect_rows(gold)), gold, tmp_path / "r.html")
    with opened(tmp_path / "r.html") as page:
        colour = "all => all.map(node => getComputedStyle(node).backgroundColor)"
        colours = page.locator(".cell").first.locator(".mention").evaluate_all(colour)
        assert len(set(colours)) == 12


def test_wrong_links_on_friends_outline_their_gold_entity(real_data, tmp_path):
    file = Path(__file__).parents[2] / "leaderboard/submissions/rules/friends-test.jsonl.gz"
    report(file, load_gold("friends", data_dir=real_data("friends")), tmp_path / "r.html")
    with opened(tmp_path / "r.html") as page:
        page.select_option("#error", "wrong link")
        antecedents = 0
        for _ in range(25):
            page.keyboard.press("n")
            (own,) = texts(page, f"{GOLD} .same > sub")
            outlined = texts(page, f"{GOLD} .together > sub")
            assert {own in label.split("+") for label in outlined} == {True}
            antecedent = texts(page, f"{GOLD} .right-antecedent > sub")
            assert antecedent in ([own], [])
            antecedents += len(antecedent)
        assert antecedents > 10
