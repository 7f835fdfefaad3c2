"""The built manual, as a reader meets it."""

import inspect
import os
import pkgutil
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import corefbench
from corefbench.formats.format import READING_OPTIONS
from docs.site_pages import on_page_markdown
from tests.reports.browser import PHONE, _browser, texts

pytestmark = pytest.mark.slow
either_width = pytest.mark.parametrize("width", [1280, PHONE])

ROOT = Path(__file__).parents[1]
# On an address like this, the theme would call the host's API. No test lets a request out.
REPOSITORY = "https://github.com/example/example"
CLONE = f"git clone {REPOSITORY} corefbench && cd corefbench\n"
RULES = ["convention", "match", "singletons", "zeros", "plurals"]
WAIT_MS = 30_000


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder],
        cwd=ROOT,
        env={**os.environ, "MANUAL_BOARD": "board/index.html", "COREFBENCH_REPOSITORY": REPOSITORY},
        check=True,
    )
    return folder


@pytest.fixture(scope="module")
def served(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def opened(base, name, width=1280, **options):
    """Yield the page. Afterwards it must have raised nothing and asked no other host."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with _browser().new_page(viewport={"width": width, "height": 800}, **options) as page:
        page.route(lambda url: not url.startswith(f"{base}/"), refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(f"{base}/{name}.html")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert faults == []


def test_the_menu_leads_to_the_leaderboard_and_the_results(site):
    with opened(site.as_uri(), "tutorial") as page:
        menu = page.locator(".md-nav--primary")
        for title, address in ("Leaderboard", "board/index.html"), ("Results", "results.html"):
            expect(menu.locator(f'a[href="{address}"]')).to_have_text(title)


@either_width
@pytest.mark.parametrize("name", ["llm", "own-conversations", "api-reference"])
def test_from_disk_nothing_is_pushed_out_of_sight(site, name, width):
    with opened(site.as_uri(), name, width) as page:
        expect(page.locator("h1")).to_be_in_viewport()
        expect(page.locator(".md-header__button[for=__search]")).to_be_hidden()
        # A phone scrolls a table sideways.
        boxes = page.locator("h2" if width == PHONE else "h2, .md-typeset__scrollwrap")
        assert max(boxes.evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")) <= 1


@either_width
def test_the_search_stays_in_view_and_finds_flags(served, width):
    with opened(served, "scoring", width) as page:
        page.locator("footer").scroll_into_view_if_needed()
        field = page.get_by_role("textbox", name="Search")
        control = page.locator(".md-header__button[for=__search]") if width == PHONE else field
        expect(control).to_be_in_viewport(ratio=1)
        control.click()
        for flag in "--convention", "--skip-replay", "run --max-dialogues":
            field.fill("")
            field.press_sequentially(flag)
            found = page.locator(".md-search-result__item").first
            expect(found).to_contain_text(flag.split()[-1], timeout=WAIT_MS)
            expect(found).to_be_in_viewport()
        field.fill("")
        field.press_sequentially("--by")  # Elsewhere a stop word.
        expect(page.locator(".md-search-result__item mark").first).to_have_text("by")


@either_width
@pytest.mark.parametrize(
    ("query", "address"),
    [
        ("--convention", r"scoring\.html"),
        ("corefbench.evaluate", r"api-reference\.html.*#corefbench\.evaluate$"),
    ],
)
def test_the_keyboard_alone_leads_to_the_best_match(served, query, address, width):
    with opened(served, "tutorial", width) as page:
        page.keyboard.press("/")
        page.keyboard.insert_text(query)
        page.keyboard.press("End")
        expect(page.locator(".md-search-result__item").first).to_be_visible(timeout=WAIT_MS)
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile(address), timeout=WAIT_MS)


@either_width
def test_a_block_is_copied_by_mouse_and_by_keyboard(served, width):
    with opened(served, "tutorial", width, permissions=["clipboard-read"]) as page:
        buttons, blocks = page.get_by_title("Copy to clipboard"), texts(page, "pre > code")
        assert buttons.count() == len(blocks)
        buttons.nth(0).click()
        assert page.evaluate("navigator.clipboard.readText()").strip() == blocks[0].strip()
        buttons.nth(1).press("Enter")
        assert page.evaluate("navigator.clipboard.readText()").strip() == blocks[1].strip()


@either_width
def test_code_is_coloured_in_light_and_in_dark(site, width):
    backgrounds = set()
    for scheme in "light", "dark":
        with opened(site.as_uri(), "tutorial", width, color_scheme=scheme) as page:
            spans = page.locator("pre > code", has_text="class Mine").locator("span")
            assert len({*spans.evaluate_all("all => all.map(e => getComputedStyle(e).color)")}) > 3
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


@either_width
def test_a_table_shows_a_plain_pipe(site, width):
    with opened(site.as_uri(), "compare", width) as page:
        expect(page.locator("td code", has_text="table|json|markdown")).to_be_visible()
    for path in site.glob("*.html"):
        assert "\\|" not in "".join(re.findall(r"<td.*", path.read_text())), path.name


@pytest.mark.parametrize("name", ["index", "tutorial"])
def test_the_first_commands_get_the_code(site, name):
    with opened(site.as_uri(), name) as page:
        assert texts(page, "pre > code")[0].startswith(CLONE)
        expect(page.locator(f'header a[href="{REPOSITORY}"]')).to_be_visible()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("```sh\npip install .\n```", None),  # No repository is set, so none is named.
        ("```\nmake demo  # a toy\n```", "```sh\nmake demo  # a toy\n```"),
        ("```\ncorefbench eval x\nError: it's empty\n```", None),
        ("| `a\\|b` | c\\|d |", "| `a|b` | c\\|d |"),
        ("The escape `\\|`.\n```\n| `a\\|b` |\n```", None),
    ],
)
def test_the_hook_changes_only_what_the_site_needs(written, shown):
    page = SimpleNamespace(file=SimpleNamespace(src_uri="index.md"))
    assert on_page_markdown(written, page, SimpleNamespace(repo_url=""), None) == (shown or written)


@pytest.fixture(scope="module")
def described(site):
    """For each function, class and method of the reference, its arguments' descriptions."""
    script = """all => Object.fromEntries(all.map(object => [
        object.querySelector('.doc-heading').id,
        Object.fromEntries([...object.querySelectorAll(':scope > .doc-contents > ul > .field-body')]
            .map(item => [item.querySelector('code').textContent, item.lastElementChild.innerHTML]))
    ]))"""
    with opened(site.as_uri(), "api-reference") as page:
        return page.locator(".doc-function, .doc-class").evaluate_all(script)


def test_the_reference_describes_every_argument(described):
    assert {f"corefbench.{name}" for name in corefbench.__all__} <= described.keys()
    lacking = []
    for path, descriptions in described.items():
        obj = pkgutil.resolve_name(path)
        if inspect.isclass(obj) and (issubclass(obj, Exception) or vars(obj).get("_is_protocol")):
            continue
        for name, parameter in inspect.signature(obj).parameters.items():
            shown = f"**{name}" if parameter.kind is parameter.VAR_KEYWORD else name
            text = descriptions.get(shown, "").strip()
            # Keywords must lead to the place that names them.
            if name != "self" and not ("href=" in text if shown != name else text):
                lacking.append(f"{path}({shown})")
    assert lacking == [], "Describe them in docs/arguments.toml, or under `Args:`."


def test_the_reference_names_the_rules_and_the_reading_options(site, described):
    for name in "evaluate", "compare", "report", "score", "Scorer":
        assert {*RULES} <= inspect.signature(getattr(corefbench, name)).parameters.keys()
    assert '#scoring-rules"' in described["corefbench.run"]["**keywords"]
    with opened(site.as_uri(), "api-reference") as page:
        assert texts(page, "#scoring-rules + ul strong") == RULES
        assert texts(page, "#reading-options + ul strong") == [*READING_OPTIONS]


def test_the_links_in_descriptions_lead_somewhere(site, described):
    """The build misses a link to a bare anchor, which mkdocstrings renames."""
    html = "".join(text for arguments in described.values() for text in arguments.values())
    links = {*re.findall(r'href="([^"#]*)#([^"]+)"', html)}
    assert links
    for name, anchor in links:
        assert f'id="{anchor}"' in (site / (name or "api-reference.html")).read_text()
