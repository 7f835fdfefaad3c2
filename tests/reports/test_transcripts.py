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
ON_SCREEN = """all => all.map(node => [node.textContent, node.getBoundingClientRect().top])
    .filter(([, top]) => top > 0 && top < innerHeight)"""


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


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def in_sight(page, selector):
    settle(page)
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
    assert_reload_keeps_the_screen(page)
    assert page.inner_text("main") == before
    with in_new_tab(page, path) as other:
        assert in_sight(other, "[aria-pressed=true]")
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


def screen(page):
    """The turns and dialogues on the screen, each with its height on it."""
    settle(page)
    return page.locator(".speaker, summary").evaluate_all(ON_SCREEN)


def assert_reload_keeps_the_screen(page):
    before = screen(page)
    page.reload()
    assert screen(page) == [[text, pytest.approx(top, abs=2)] for text, top in before] != []


def tap(page, selector):
    """Playwright's own click may first scroll the page."""
    box = page.locator(selector).bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)


def scroll_to(page, dialogue, turn):
    row = page.locator(".dialogue", has_text=dialogue).locator(".turn:not(.heading)").nth(turn)
    row.evaluate("node => node.scrollIntoView()")


def in_new_tab(page, path):
    return opened(path, page.viewport_size["width"], page.url.removeprefix(path.as_uri()))


def test_a_reload_and_a_link_keep_the_match(page, path):
    page.keyboard.press("/")
    page.keyboard.type("weather")
    for _ in range(2):
        page.keyboard.press("Shift+Enter")
    assert_reload_keeps_the_screen(page)
    assert page.inner_text("#position") == "119 of 120"
    with in_new_tab(page, path) as other:
        assert other.inner_text("#position") == "119 of 120"
        assert in_sight(other, "mark.current")


def test_a_reload_keeps_the_open_dialogues_and_a_link_leads_to_the_last(page, path):
    page.click(".legend summary")
    assert_reload_keeps_the_screen(page)
    page.locator("summary", has_text="walk").press("Enter")
    page.wait_for_url("**#dialogue=walk")
    scroll_to(page, "walk", 20)
    assert_reload_keeps_the_screen(page)
    assert texts(page, "[open] .id") == ["party", "walk"]
    with in_new_tab(page, path) as other:
        assert in_sight(other, "[open] .id")
        assert texts(other, "[open] .id") == ["walk"]


def test_steps_go_on_from_the_screen(page):
    def chosen():
        return words(page, "[aria-pressed=true]")

    for button, expected in ("#next", "me"), ("#previous", "I"):
        scroll_to(page, "party", 15)
        tap(page, button)
        assert chosen() == [expected]
    scroll_to(page, "party", 60)
    page.keyboard.press("n")
    assert chosen() == ["he"]
    # A look at an antecedent is no move.
    for look in lambda: page.keyboard.press("a"), lambda: page.click("#to-right"):
        look()
        page.keyboard.press("p")
        assert chosen() == ["me"]
        page.keyboard.press("n")
    page.get_by_text("unmarked").click()
    page.keyboard.press("n")
    assert chosen() == ["a"]


def test_matches_go_on_from_the_screen_and_errors_from_the_match(page):
    page.fill("#search", "weather")
    scroll_to(page, "party", 20)
    page.keyboard.press("Enter")
    assert texts(page, ".turn:has(mark.current) .note") == ["20"]
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    assert words(page, ":focus") == ["me"]
    assert page.input_value("#search") == "weather"


def test_reaching_the_toolbar_by_keyboard_keeps_the_screen(page):
    scroll_to(page, "party", 60)
    before = screen(page)
    for key in "/", "Tab", "Tab":
        page.keyboard.press(key)
        assert screen(page) == before
    page.keyboard.press("Enter")
    assert words(page, "[aria-pressed=true]") == ["he"]


def test_the_dialogue_is_named_in_the_middle_of_it(page):
    scroll_to(page, "party", 60)
    assert not in_sight(page, ".id")
    assert in_sight(page, ".heading :text-is('party')")


def test_the_keys_work_while_a_filter_has_the_focus(page):
    for control in "#sort", "#error", "#kind", "#distance", "#only-errors":
        page.press(control, "n")
        assert page.locator(".mention:focus .error").count() == 1
        page.press(control, "/")
        assert page.locator("#search:focus").count() == 1
        assert in_sight(page, "#search")
    page.press("#error", "ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("p")
    assert texts(page, ":focus > .error") == ["spurious"]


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
