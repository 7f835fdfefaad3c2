"""Headless Chromium for the tests of both kinds of page. It opens local files only."""

import atexit
import functools
import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PHONE = 360
MARKUP = '</script></title><img src=x onerror="window.ran=1"><!--<script>window.ran=1</script>&amp;'


@functools.cache
def _browser():
    """One for the whole session, whichever folder's tests ask first."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    playwright = sync_playwright().start()
    browser = playwright.chromium.launch(executable_path=program, args=QUIET)
    atexit.register(playwright.stop)
    atexit.register(browser.close)
    return browser


@contextmanager
def opened(path, width=1280, fragment=""):
    """Yield the page. Afterwards it must have logged nothing, fetched nothing and run no markup."""
    page = _browser().new_page(viewport={"width": width, "height": 800}, offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(path.as_uri() + fragment)
        yield page
        assert page.evaluate("window.ran") is None
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    finally:
        page.close()
    assert complaints == []
    assert set(requests) == {path.as_uri()}


def texts(page, selector):
    return page.locator(selector).all_text_contents()
