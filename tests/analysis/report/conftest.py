"""The small report in a browser, at a desktop's width and at a phone's."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests import support

from . import small_report

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return small_report.write(tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    support.need(chromium, "chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=SCREENS)
def screen(browser, request):
    with browser.new_context(offline=True, **SCREENS[request.param]) as context:
        context.set_default_timeout(15_000)
        yield context.new_page()


@pytest.fixture
def tab(screen):
    """Fails the test on an error in the script, or if the page is wider than the screen."""
    errors = []
    screen.goto("about:blank")
    screen.on("pageerror", note := lambda error: errors.append(error))
    yield screen
    screen.remove_listener("pageerror", note)
    assert not errors
    assert screen.evaluate("document.documentElement.scrollWidth") <= screen.viewport_size["width"]


@pytest.fixture
def visit(tab, run):
    return lambda place, folder=run: tab.goto(f"{(folder / 'index.html').as_uri()}#{place}")
