"""What the page says of two systems and of a chat, and where its figures lead."""

import pytest

from corefbench import load_gold, report
from tests.builders import save
from tests.comparison.toy import predicted
from tests.reports.browser import MARKUP, PHONE, opened, texts

pytestmark = pytest.mark.slow
BEFORE, AFTER = "stream-model-before", "stream-model-after"
WORSE = ["Al/a/1 met Bo/b/2 and Cy/c/3 Di//2", "he/a/ saw him/b/2", "so", "I/b/3 told him/c/2+3"]
BETTER = ["Al/a/1 met Bo/b/2 and Cy/c/3 Di", "he/a/1 saw him/b/2", "so", "I/b/2 told him/c/2"]
CHAT = ["Did Mia Chen call ?", f"Yes :\n\n- she did\n- {MARKUP}", "Call her . Is he in ? Ask them"]
ANSWERS = [
    [{"start": 1, "end": 3, "entity": "m"}],
    [{"start": 3, "end": 4, "entity": "m", "confidence": "high"}],
    [
        {"start": 1, "end": 2, "entity": "m", "confidence": 0.875},
        {"start": 4, "end": 5, "entity": "h", "confidence": 0},
        {"start": 8, "end": 9, "entities": ["m", "h"]},
    ],
]
LABELS = """(all, part) => all.map(node => {
    const style = getComputedStyle(node, part);
    const text = part ? JSON.parse(style.content) : node.textContent;
    const pen = document.createElement("canvas").getContext("2d");
    pen.font = style.font;
    return [text, pen.measureText(text).width <= parseFloat(style.width)];
})"""


@pytest.fixture(scope="module", params=[1280, PHONE])
def width(request):
    return request.param


@pytest.fixture(scope="module")
def pair(tmp_path_factory, width):
    folder = tmp_path_factory.mktemp("pair")
    worse, gold = predicted(folder / "a.jsonl", dict.fromkeys("abcdefgh", WORSE))
    better, _ = predicted(folder / "b.jsonl", dict.fromkeys("abcdefgh", BETTER))
    with pytest.warns(match="plural"):
        report({BEFORE: worse, AFTER: better}, gold, folder / "r.html")
    with opened(folder / "r.html", width) as page:
        yield page


@pytest.fixture(scope="module")
def chat(tmp_path_factory, width):
    folder = tmp_path_factory.mktemp("chat")
    messages = [{"role": "user", "content": text} for text in CHAT]
    corpus = save(folder / "chat.jsonl", [{"id": "d", "messages": messages}])
    rows = [{"dialogue_id": "d", "turn": n, "mentions": own} for n, own in enumerate(ANSWERS)]
    report({"mine": save(folder / "p.jsonl", rows)}, load_gold(corpus), folder / "r.html")
    with opened(folder / "r.html", width) as page:
        yield page


def explained(page, selector):
    page.locator(selector).first.press("Enter")
    text = page.inner_text("#explanation")
    page.keyboard.press("Escape")
    return text


def test_without_labels_an_entity_is_named_or_unresolved(chat):
    said = [explained(chat, f".mention >> nth={n}") for n in range(5)]
    assert said == [
        "mine starts an entity with “Mia Chen”.",
        "mine resolves “she” to Mia Chen (1). It is linked to “Mia Chen” in turn 0.",
        "mine resolves “her” to Mia Chen (1). It is linked to “she” in turn 1. Confidence: 0.875.",
        "mine leaves “he” unresolved: nothing has named it so far. Confidence: 0.000.",
        "mine leaves “them” unresolved: nothing has named it so far.",
    ]


def test_a_chat_keeps_its_line_breaks(chat):
    assert chat.locator(".cell").nth(1).inner_text() == CHAT[1].replace("she", "she1")


def test_a_mention_that_the_rules_drop_is_explained_as_missed(pair):
    pair.goto(pair.url.split("#")[0] + "#system=1")
    missed = ".mention:has(.error:text-is('missed')):has(.tag:text-is('{}'))"
    assert explained(pair, missed.format("singleton")) == (
        f"missed {BEFORE} leaves “Al” alone in its entity. In the gold, “Al” is a (1), with no "
        "antecedent, and its next mention is “he” in turn 1. "
        "The rules drop a predicted singleton, so it counts as missed."
    )
    assert "drop a predicted plural, so" in explained(pair, missed.format("plural"))


def test_the_systems_names_are_not_cut(pair, width):
    pair.click("#reset", force=True)
    cells = ".heading div" if width > PHONE else ".heading + .turn .cell"
    labels = pair.locator(cells).evaluate_all(LABELS, "::before" if width == PHONE else None)
    assert labels[-2:] == [[BEFORE, True], [AFTER, True]]


def test_the_better_system_is_named(pair):
    before, after = map(float, texts(pair, ".headline"))
    sentence = pair.inner_text("#difference").split()
    assert float(sentence.pop(2)) == pytest.approx(after - before, abs=0.011)
    assert " ".join(sentence).startswith(
        f"{AFTER} scores higher than {BEFORE}. The difference is significant ("
    )


def test_neither_of_two_equal_systems_is_called_better(files, gold, tmp_path):
    report({"a": files["good"], "b": files["good"]}, gold, tmp_path / "r.html")
    assert "a and b have the same score" in (tmp_path / "r.html").read_text("utf-8")


def test_each_count_leads_to_that_many_errors(pair):
    pair.fill("#search", "nowhere")
    counts = pair.locator(".counts a").all()
    assert len(counts) == 8
    for count in counts:
        count.press("Enter")
        assert pair.inner_text("#shown").endswith(f" {count.inner_text().split()[0]} errors.")
        assert 0 <= pair.locator("#dialogues:focus").bounding_box()["y"] < 400


@pytest.mark.parametrize(
    ("label", "system", "errors"),
    [
        ("first person", BEFORE, ["I"]),
        ("third person", AFTER, ["him"]),
        ("all", AFTER, ["Cy", "him"]),
        ("same turn", BEFORE, ["Di"]),
        ("2 turns", BEFORE, ["I"]),
        ("3 to 5", BEFORE, ["I", "him"]),
    ],
)
def test_a_row_leads_to_its_errors(pair, label, system, errors):
    pair.locator(f"tr:has(th :text-is('{label}'))", has_text=system).locator("td").last.click()
    marked = pair.locator(".mention:has(> .error:not(.filtered))")
    assert marked.evaluate_all("all => all.map(node => node.firstChild.textContent)") == errors
    assert texts(pair, ".heading div")[1:] == ["Gold", system]
