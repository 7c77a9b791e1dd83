"""Walks the teacher's guide on the shipped page's data.

A step's bold words name a control, and code after "to" is its value. The page must show the answer's code.
"""

import json
import re

from built_lesson import DATA, SHIPPED, cell, press, type_rows, write_page

GUIDE = SHIPPED.with_name("teacher.md").read_text(encoding="utf-8")
STEPS = [
    row.strip("| ").split(" | ")
    for table in re.findall(r"^\| Do \|.*\n.*\n((?:\|.*\n)+)", GUIDE, re.MULTILINE)
    for row in table.splitlines()
]
EXAMPLE_ROLLS = re.findall(r"^\| (?:Books|Roll \d) \| (.*) \|$", GUIDE, re.MULTILINE)
WORK_CONTROL = """([name, value]) => {
    const named = ({ labels: [label], textContent }) =>
        label ? label.textContent.trim().startsWith(name) : textContent === name;
    const controls = [...document.querySelectorAll(":is(button, input, select):enabled")];
    const [control, ...others] = controls.filter((one) => one.checkVisibility() && named(one));
    if (!control || others.length) throw new Error(`Not one control is called ${name}`);
    control.focus();
    value = [...(control.options ?? [])].find(({ text }) => text === value)?.value ?? value;
    if (value) Object.assign(control, { value }).dispatchEvent(new Event("input"));
    else control.click();
}"""


def take(page, step):
    for name, value in re.findall(r"\*\*(.+?)\*\*(?: to `(.+?)`)?", step):
        if name == "A2":
            cell(page, name).focus()
            type_rows(page, zip(*(row.split(" | ") for row in EXAMPLE_ROLLS), strict=True))
        elif name == "Were you given a code?":
            code = page.input_value("#share-code")
            press(page, "Close", "Start again", "Share")  # a pupil's page
            page.get_by_label(name).fill(code)
        else:
            page.evaluate(WORK_CONTROL, [name, value])


def test_each_step_shows_what_the_guide_says(visit, tmp_path):
    data = json.loads(DATA.search(SHIPPED.read_text(encoding="utf-8"))[0])
    page = visit("", path=write_page(tmp_path / "shipped.html", data))
    assert len(STEPS) > 20
    for step, answer in STEPS:
        take(page, step)
        text = " ".join(page.inner_text("body").split())
        for quoted in re.findall(r"`(.+?)`", answer):
            assert re.search(rf"(?<![\d.]){re.escape(quoted)}(?!\d)", text), f"{step}: {quoted} in {text}"


def test_the_guide_has_no_figure_that_the_walk_does_not_check():
    prose = GUIDE
    for step, answer in STEPS:
        assert not re.search(r"\d", re.sub(r"`.+?`", "", answer)), answer
        prose = prose.replace(f"| {step} | {answer} |", "")
    assert re.findall(r"(?<!Python )\d\.\d+|\d+ crash", prose) == []
