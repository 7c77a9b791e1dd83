"""Rolls as a class types them into the grid, or pastes them from a spreadsheet."""

import numpy as np
from built_lesson import (
    PASTE,
    cell,
    code_of,
    lesson_data,
    near,
    paste,
    press,
    shown,
    text_of,
    type_rows,
    write_page,
)
from playwright.sync_api import expect

from brakelab.learning import mse

ROLLS = [(1, 30.5), (1, 33), (2, 61), (2, 64), (5, 149.5)]
# Excel ends every row with CR LF, Sheets has LF between the rows, and LibreOffice on Linux ends each with LF.
ROW_ENDS = {"Excel": ("\r\n", "\r\n"), "Google Sheets": ("\n", ""), "LibreOffice": ("\n", "\n")}
TABLES = [
    "Books|Roll 1|Roll 2/1|30.5|33/2|61|64/5|149.5|",
    "Books|Distance (cm)||/1|30,5||33/2|61|64|/5|||149,5",
    "Our ramp||/2 May||/||/Books|Distance|/|1st try|2nd try/1|30.5|33/2|61|64/||/5||149.5",
    '"Books\n(""thick"")"|"Roll 1\n(cm)"|Roll 2 (m)|Notes/'
    '1|30.5|0.33|"hit\ta leg"/2|61|0.64|"a ""good"" one"/5|149.5||',
    "Name|Distance in cm|No. of books/Al|30.5|1/Bo|330 mm|1 book/Al|61cm|2/Bo|64|2 books/Al|1.495 m|5",
    "Books|Roll 1 (cm)|Roll 2/1|30.5|0.33 m/2|61|64/5|149.5|",
    'Books|Distance|Notes/1|30.5|"good/1|33|by far"/2|61|/2|64|/5|149.5|',
    "1|30.5/1|33/2|61/2|64/5|149.5",
]
# The table, its columns that wait for a role, its bad cells, and how many points it gives meanwhile.
DOUBTS = [
    ("Books used|Group|Roll 1|Roll 2/1|3|30|31/2|4|60|61", "B", "", 4),
    ("Books|Roll 1|Roll 2|Rol 3/1|30|31|32/2|60|61|62", "D", "", 4),
    ("Books|Roll 1|Roll 1 time|Mean/1|30|2|30/2|60|3|60", "CD", "", 2),
    ("Books|Roll 1|Roll 2|/1|30|32|31/2|60|62|61", "D", "", 4),
    ("Books|Height (cm)|Distance/1|3|30/2|6|60", "AB", "", 0),
    ("Books|Distance||Time|/|Try 1|Try 2|Try 1|Try 2/1|30|31|2|2/2|60|61|3|3", "DE", "", 4),
    ('Books|Name|Group|Distance/1|Al|A|30/2|"|"|60/"|Bo|B|61/"|Jo|B|62', "", "A4 D4 A5 D5", 2),
    ("Trial|Distance/1|30/2|60", "A", "", 0),
    ("1|3|30/2|3|60", "ABC", "", 0),
    ("l|3O/2|60/3|90", "", "A1 B1", 2),
    ("1|34/2|6 8/3|1 m 8 cm/4|1,234/5|1e99/6|-/7|9 s/8|1:30/9|99", "", "B2 B3 B4 B5 B6 B7 B8", 2),
    ("Books|Distance/1|34/2|68/4|1.3 m", "", "B4", 2),
    ("Books|Distance/1|30/|31/2|60/Mean|40", "", "B3 A5 B5", 2),
    ("Books|Roll 1 (cm)|Roll 2 (tiles)/1|30|1/2|60|2", "", "C2 C3", 2),
]
# Pastes each text, and returns what the grid and the Fit screen show. One call for all keeps the test quick.
PASTE_EACH = f"""(texts) => texts.map((text) => {{
    const all = (selector) => [...document.querySelectorAll(selector)];
    const press = (selector) => all(selector)[0].click();
    ["#rolls-open", "#rolls-clear"].forEach(press);
    ({PASTE})(all("#grid [type=text]")[0], text);
    const seen = {{
        asked: all("#grid .undecided legend").map((legend) => legend.textContent).join(""),
        bad: all("#grid [aria-invalid=true]").map((box) => box.ariaLabel.split(",")[0]).join(" "),
        points: all("#rolls-chart .point").length,
        ready: !all("#rolls-use")[0].disabled,
    }};
    press("nav [data-go=fit]");
    const figure = (name) => Number(all(`#fit [data-show=${{name}}]`)[0].textContent.replace("−", "-"));
    return {{ ...seen, figures: ["mse", "dw"].map(figure), source: all("#source")[0].textContent }};
}})"""


def clipboard(table, program="Excel"):
    between, last = ROW_ENDS[program]
    return table.replace("|", "\t").replace("/", between) + last


def test_each_spreadsheet_s_clipboard_gives_every_roll(visit):
    texts = [clipboard(table, program) for table in TABLES for program in ROW_ENDS]
    figures = near(mse(0, 0, ROLLS), -2 * np.mean(np.prod(ROLLS, axis=1)))
    for text, seen in zip(texts, visit("screen=fit").evaluate(PASTE_EACH, texts), strict=True):
        assert (seen["points"], seen["bad"], seen["ready"], seen["figures"]) == (5, "", True, figures), text


def test_what_is_in_doubt_is_marked_and_gives_no_point(visit):
    results = visit("screen=fit").evaluate(PASTE_EACH, [clipboard(table) for table, *_ in DOUBTS])
    for (table, asked, bad, points), seen in zip(DOUBTS, results, strict=True):
        assert (seen["asked"], seen["bad"], seen["points"]) == (asked, bad, points), table
        assert seen["ready"] == (not asked), table
        assert ("Left out" if points else "no line yet") in seen["source"], table


def test_one_click_changes_a_role_a_unit_or_a_row(visit):
    page = visit("screen=rolls")
    paste(page, clipboard("Books|Group|Roll 1 (cm)|Rol 2/9|7|1|1/1|7|30|0.33/2|7|61|0.64"), "A2")
    page.get_by_label("Column B: role").get_by_label("unused").click()
    page.get_by_label("Column D: role").get_by_label("roll").click()
    page.get_by_label("Column D: unit").select_option("m")
    page.get_by_label("Use row 2").click()
    press(page, "Fit a line to these rolls")
    assert shown(page, "mse") == near(mse(0, 0, [(1, 30), (1, 33), (2, 61), (2, 64)]))
    assert text_of(page, "source") == "4 rolls of your own. Left out: Group, 1 unticked row."
    press(page, "Enter your own")
    page.get_by_label("Column B: role").get_by_label("input").click()
    assert "column A" in page.inner_text("#rolls-verdict")
    paste(page, clipboard("Books|1|2|5/Distance (m)|0.3|0.6|1.5"))
    press(page, "Swap rows and columns")
    assert text_of(page, "points") == "3 points"
    assert "Distance (m)" in page.text_content("#rolls-chart")


def test_a_new_heading_is_not_read_with_the_old_role_or_unit(visit):
    page = visit("screen=rolls")
    for name, column in {"A2": "1/2", "B1": "Distance (m)/0.3/0.6", "C1": "Time/2/3"}.items():
        paste(page, clipboard(column), name)
    assert (text_of(page, "points"), text_of(page, "left")) == ("2 points", "Left out: Time (no role yet).")
    assert "Distance (m)" in page.text_content("#rolls-chart")
    cell(page, "B1").fill("Distance (ft)")
    assert (text_of(page, "points"), cell(page, "B2").get_attribute("aria-invalid")) == ("0 points", "true")


def test_the_keyboard_alone_fills_the_grid_and_half_typed_cells_survive_a_reload(visit):
    page = visit("screen=rolls", load=True)
    cell(page, "A2").focus()
    type_rows(page, [(1, 30, 31, 32), (2, 60)])
    page.keyboard.type("3 b")
    page.reload()
    assert (cell(page, "A4").input_value(), text_of(page, "points")) == ("3 b", "4 points")
    cell(page, "A4").press("Control+z")
    assert cell(page, "A4").input_value() == ""
    for key in ("ArrowUp", "ArrowLeft", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_label("Use row 3")).not_to_be_checked()
    page.evaluate(
        """() => addEventListener("copy", (event) => {
            event.clipboardData.setData("text/plain", "4\\t120\\r\\n5\\t150\\r\\n");
            event.preventDefault();
        }, { once: true })"""
    )
    cell(page, "A2").select_text()
    page.keyboard.press("Control+c")
    cell(page, "A4").press("Control+v")
    expect(page.locator("#rolls-chart .point")).to_have_count(5)


def test_a_paste_that_is_too_large_changes_nothing(visit):
    page = visit("screen=rolls")
    before = code_of(page)
    for text in ("1\t2\n" * 7000, "1\t" * 30 + "\n2"):
        paste(page, text)
        assert code_of(page) == before
        assert "too much" in page.inner_text("#notice")


def test_a_page_with_a_file_s_data_has_them_in_its_grid(visit, tmp_path):
    data = lesson_data()
    ramp = data["datasets"]["ramp"] | {"labels": ["<b>Stack</b>", "Far (m)"], "points": ROLLS}
    own = data | {"datasets": data["datasets"] | {"ramp": ramp}, "opening": "ramp"}
    page = visit("screen=rolls", path=write_page(tmp_path / "own.html", own))
    paste(page, "6\t180 cm\n", "A7")
    press(page, "Fit a line to these rolls")
    assert shown(page, "mse") == near(mse(0, 0, [*ROLLS, (6, 1.8)]))
    assert text_of(page, "equation").startswith("far = 0 × <b>stack</b>")
