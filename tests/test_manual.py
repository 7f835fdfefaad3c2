"""The built manual, as a reader meets it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reports.browser import PHONE, _browser

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder],
        cwd=Path(__file__).parents[1],
        env={**os.environ, "MANUAL_BOARD": "board/index.html"},
        check=True,
    )
    return folder


def test_the_menu_leads_to_the_leaderboard(site):
    assert 'href="board/index.html">Leaderboard' in (site / "tutorial.html").read_text()


@pytest.mark.parametrize(
    ("name", "width", "selector"), [("llm", 1280, "table"), ("api-reference", PHONE, "h2")]
)
def test_nothing_is_pushed_out_of_sight(site, name, width, selector):
    with _browser().new_page(viewport={"width": width, "height": 800}, offline=True) as page:
        page.goto((site / f"{name}.html").as_uri())
        overflows = "all => all.map(e => e.scrollWidth - e.parentElement.clientWidth)"
        assert max(page.locator(selector).evaluate_all(overflows)) <= 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
