import itertools
import os
import shutil

import pytest
from built_lesson import lesson_data, write_page
from playwright.sync_api import expect, sync_playwright

LOADS = itertools.count()
START_AGAIN = """(code) => {
    document.querySelector("dialog[open]")?.close();
    document.getElementById("share-work").checked = true;
    document.getElementById("start-again").click();
    if (code) history.replaceState(null, "", `#${code}`);
    dispatchEvent(new Event("hashchange"));
    scrollTo(0, 0);
}"""
# Firefox cannot change the preference while it runs.
ALLOW_MOTION = """(allowed) => {
    window.realMatchMedia ??= matchMedia;
    window.matchMedia = allowed ? () => ({ matches: false }) : realMatchMedia;
}"""


def launch(playwright, name):
    """Return a tab with reduced motion: Chromium's in English, and Firefox's with a decimal comma."""
    program = shutil.which(name) or shutil.which(f"{name}-esr")
    if not program:
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{name} is not on PATH")
    if name == "chromium":
        browser = playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        return browser.new_page(offline=True, reduced_motion="reduce")
    # This channel drives an ordinary Firefox, through WebDriver BiDi.
    browser = playwright.firefox.launch(
        channel="moz-firefox", executable_path=program, firefox_user_prefs={"ui.prefersReducedMotion": 1}
    )
    return browser.new_page(locale="de-DE")


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def tab(request):
    """One tab for all the tests, and a list of all that went wrong in it."""
    with sync_playwright() as playwright:
        page, faults = launch(playwright, request.param), []
        page.set_default_timeout(20_000)
        expect.set_options(timeout=20_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        if request.param == "chromium":
            page.on(
                "request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url)
            )
        yield page, faults
        page.context.browser.close()


@pytest.fixture(scope="package")
def light_page(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("page") / "the lesson.html", lesson_data())


@pytest.fixture
def visit(tab, light_page):
    """Open a link, on a laptop and with reduced motion unless told otherwise.

    Loading takes a while, so a page that is open already starts again, unless the test asks to `load` it.
    """
    page, faults = tab

    def open_link(code, size=(1366, 768), motion=False, path=light_page, load=False):
        viewport = {"width": size[0], "height": size[1]}
        if page.viewport_size != viewport:
            page.set_viewport_size(viewport)
        if load or not page.url.startswith(path.as_uri()):
            page.goto(f"{path.as_uri()}?{next(LOADS)}#{code}".removesuffix("#"))
        else:
            page.evaluate(START_AGAIN, code)
        page.evaluate(ALLOW_MOTION, motion)
        return page

    faults.clear()
    yield open_link
    assert faults == []
