"""The classroom page's data, simulated once for all the tests that need it, and ways to work the page."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from brakelab.app.classroom.page import assemble, page_data

SHIPPED = Path(__file__).resolve().parents[1] / "docs" / "lesson.html"
DATA = re.compile(r'(?<=id="page-data">).*?(?=</script>)')
PLOTLY = re.compile(r'(?<=id="plotly">).*?(?=</script>)', re.DOTALL)
SCREENS = ["crash", "fit", "bowl", "descend", "drive", "recap"]
PASTE = """(target, text) => {
    const event = new Event("paste", { bubbles: true, cancelable: true });
    target.dispatchEvent(Object.assign(event, { clipboardData: { getData: () => text } }));
}"""
WORK = ("rolls", "tries", "beaten", "exploded", "counted", "runs", "answers")

lesson_data = cache(page_data)


def write_page(path, data, plotly=False):
    """Write the page. Plotly is slow to start, so unless it is asked for, a stand-in draws nothing."""
    text = assemble(data)
    if not plotly:
        text = PLOTLY.sub("window.Plotly = { react: (plot) => (plot.on = () => {}) };", text)
    path.write_text(text, encoding="utf-8")
    return path


def numbers_in(text):
    plain = text.replace("×10", "e").translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789"))
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", plain)]


def text_of(page, name):
    return page.locator(f".screen:not([hidden]) [data-show={name}]").first.text_content()


def shown(page, *names):
    read = (
        "(names) => names.map((name) => document.querySelector(`.screen:not([hidden]) [data-show=${name}]`))"
    )
    return numbers_in(page.evaluate(f"{read}.map((element) => element.textContent).join(' ')", list(names)))


def near(*values):
    """Equal to the four digits that the page shows."""
    return pytest.approx(list(values), rel=5.1e-4, abs=1e-12)


def press(page, *names):
    """Press the one usable button with each name. Playwright's own search costs several times as much."""
    page.evaluate(
        """(names) => names.forEach((name) => {
            const within = document.querySelector("dialog[open]") ?? document;
            const found = [...within.querySelectorAll("button:enabled")].filter(
                (button) => button.textContent === name && button.checkVisibility(),
            );
            if (found.length !== 1) throw new Error(`${found.length} buttons are called ${name}`);
            found[0].focus();
            found[0].click();
        })""",
        list(names),
    )


def set_line(page, w, b):
    for name, value in (("w", w), ("b", b)):
        page.fill(f".screen:not([hidden]) .number[data-line={name}]", str(value))


def cell(page, name):
    return page.locator(f"#grid [aria-label^='{name},']")


def paste(page, text, name="A1"):
    """Paste into a cell of the grid."""
    cell(page, name).evaluate(PASTE, text)


def type_rows(page, rows):
    """Type from the cell in focus: Tab between the cells of a row, and Enter after it."""
    for row in rows:
        for number, text in enumerate(row, 1):
            page.keyboard.insert_text(str(text))
            page.keyboard.press("Tab" if number < len(row) else "Enter")


def code_of(page):
    """The code that Share hands out."""
    return page.evaluate(
        """() => {
            document.getElementById("share-open").click();
            document.getElementById("share").close();
            return document.getElementById("share-code").value;
        }"""
    )


def fields_of(page):
    return dict(parse_qsl(code_of(page)))


def work_of(page):
    return {name: value for name, value in fields_of(page).items() if name in WORK}


def paste_code(page, code):
    if not page.is_visible("#share"):
        page.press("#share-open", "Enter")
    page.fill("#share-paste", code)
    page.press("#share-paste", "Enter")


def follow_link(page, code):
    """Open a link in the tab that already shows the lesson."""
    page.evaluate(
        """(code) => new Promise((arrived) => {
            addEventListener("hashchange", () => arrived(), { once: true });
            location.href = `#${code}`;
        })""",
        code,
    )


def go_through_history(page, steps):
    """Go Back (below 0) or Forward within the lesson, and wait: `history.go` returns before the move."""
    page.evaluate(
        """(steps) => new Promise((arrived) => {
            addEventListener("popstate", () => arrived(), { once: true });
            history.go(steps);
        })""",
        steps,
    )


def settled(page):
    """Wait for the charts, which are drawn again in the frame after their size changes."""
    page.evaluate("async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame); }")
    return page


def board(page):
    """The scoreboard from its first row to its last: floor, safe stops, crashes and mean speed."""
    cells = "(rows) => rows.map((row) => [...row.querySelectorAll('td')].map((cell) => cell.textContent))"
    rows = page.locator("#scoreboard tr").evaluate_all(cells)
    return [(floor, *map(float, figures)) for floor, *figures in reversed(rows)]
