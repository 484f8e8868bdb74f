"""Headless Chromium for the tests of pages and reports. Import the fixtures that a test module needs:

from tests.support.browser import browser, tab  # noqa: F401
"""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, expect, sync_playwright

DESKTOP = {"width": 1440, "height": 900}
TABLET = {"width": 820, "height": 1180}
PATIENCE_MS = 60_000

# Chromium calls home at every start unless told not to.
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@dataclass
class Tab:
    """A page, with its script errors and its attempts to load anything from another machine."""

    page: Page
    errors: list[str] = field(default_factory=list)
    outside_requests: list[str] = field(default_factory=list)

    def overflows_sideways(self):
        return self.page.evaluate("document.documentElement.scrollWidth > window.innerWidth")

    def _note_request(self, request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            self.outside_requests.append(request.url)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


@contextmanager
def open_tab(browser):
    with browser.new_context(viewport=DESKTOP, locale="en-GB", timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = Tab(context.new_page())
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.page.on("request", tab._note_request)
        yield tab


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, `asyncio.run` fails in the same thread."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """Fails the test on any script error or outside request."""
    with open_tab(browser) as opened:
        yield opened
    assert opened.errors == []
    assert opened.outside_requests == []
