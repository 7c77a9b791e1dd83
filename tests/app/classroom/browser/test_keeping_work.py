"""Codes, links, Back, Undo and Start again: none of them may lose a pupil's work."""

import csv
from pathlib import Path

import pytest
from built_lesson import (
    board,
    cell,
    code_of,
    fields_of,
    follow_link,
    go_through_history,
    lesson_data,
    near,
    paste_code,
    press,
    settled,
    shown,
    work_of,
    write_page,
)
from playwright.sync_api import expect

from brakelab.learning import STOP_DATA, mse

# As version 0.1.0 handed it out.
PUPIL = (
    "screen=fit&data=ramp&rolls=Books%2C+Distance+%28cm%29%0A1%2C+30%0A2%2C+61%0A4%2C+118&w=20&b=3"
    "&legs=0.01_false_2&tries=1.2_1*1.5_1&helped=true&beaten=true&exploded=true&counted=735"
    "&runs=line_dry_1_0_dry_100*safe_wet_0_0_wet_3&answers=0_1*1_1"
)
BAD_CODES = {
    "screen=fit&w=05": "“w=05” seems to lack a decimal point",
    "screen=fit&w=0.5&b=": "cut short",
    "screen=fit&w=0.": "cut short",
    "screen=fit&w=0.5&be": "“be” is no part",
    "screen=fit&w=0.5#": "stray “#”",
    "screen=drvie": "“screen=drvie” is wrong. It should be one of crash, fit",
    "w=NaN": "should be a number",
    "w=1&w=2": "twice",
    "legs=1_2": "legs=1_2",
    "data=__proto__": "data=__proto__",
    "constructor=1": "“constructor” is no part",
    "rolls=grid:input%09input%0A%0A": "grid is damaged",
    "": "empty",
}


def test_a_code_of_the_first_release_opens_whole(visit):
    page = visit(PUPIL, load=True)
    assert shown(page, "count", "steps") == [3, 2]
    press(page, "4 Descend")
    assert page.locator(".challenge [data-tone=good]").count() == 3
    press(page, "5 Drive")
    assert [(floor, safe) for floor, safe, *_ in board(page)] == [("dry", 100), ("wet", 3)]
    press(page, "1 Crash")
    assert page.locator("#tries li").count() == 2
    press(page, "✓ Recap")
    assert shown(page, "quiz") == [1, 5]


def test_codes_that_earlier_pages_wrote_give_the_figures_that_those_showed(visit):
    with Path(__file__).with_name("earlier_codes.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            page = visit(row["code"])
            assert shown(page, "count", "mse", "steps") == [int(row["points"]), float(row["mse"]), 2], row
    assert {"tries", "runs"} <= set(work_of(page))


def test_the_link_and_the_code_restore_the_state(visit):
    page = visit(PUPIL)
    press(page, "4 Descend", "Step", "0.05", "Step", "Share")
    settled(page)
    before, code, link = page.inner_text("main"), *map(page.input_value, ("#share-code", "#share-link"))
    page.wait_for_function("(link) => location.href === link", arg=link)
    page.reload()
    assert settled(page).inner_text("main") == before
    for given in (code, link):
        paste_code(visit(""), given)
        assert (settled(page).inner_text("main"), code_of(page)) == (before, code)


def test_a_bad_code_or_link_changes_nothing_and_says_what_is_wrong(visit):
    page = visit(PUPIL)
    before = code_of(page)
    for code, problem in BAD_CODES.items():
        follow_link(page, code)
        assert problem in page.inner_text("#share-status")
    assert page.evaluate("location.hash") == f"#{before}"
    for cut in (9, len(before) // 2, before.index("&answers"), -1):
        paste_code(page, before[:cut])
        assert "cut short" in page.inner_text("#share-status")
    assert code_of(page) == before
    assert "drvie" in visit("screen=drvie", load=True).inner_text("#share-status")


def test_a_code_that_was_typed_on_a_phone_or_copied_from_a_message(visit):
    page = visit("screen=fit&w=0.5&b=1e-7&best=true&data=world")
    code = code_of(page)
    by_hand = "Screen=Fit&W=0,5&B=1E-7&Best=True&Data=World"
    for typed in (
        f"{code.capitalize()} ",
        code.upper(),
        by_hand,
        by_hand.replace("&", " & "),
        f"{code}.",
        f"“{code}”",
    ):
        paste_code(visit(""), typed)
        assert code_of(page) == code


def test_a_code_for_another_world_says_so(visit, tmp_path):
    code = code_of(
        visit("screen=drive", path=write_page(tmp_path / "b.html", lesson_data() | {"world": "b"}))
    )
    page = visit("screen=fit")
    paste_code(page, code)
    assert "another world" in page.inner_text("#share-status")
    assert fields_of(page)["screen"] == "fit"


@pytest.mark.parametrize("open_code", [paste_code, follow_link])
def test_a_good_code_keeps_the_work_and_can_be_undone(visit, open_code):
    page = visit(PUPIL)
    before, work = code_of(page), work_of(page)
    open_code(page, "screen=descend&w=0.5&b=0.4")
    assert (shown(page, "mse"), work_of(page)) == (near(mse(0.5, 0.4, STOP_DATA)), work)
    open_code(page, "screen=fit&data=ramp&rolls=1,5%0A2,9&answers=0_0*2_1&runs=safe_wet_0_0_wet_100")
    assert shown(page, "count") == [2]
    assert work_of(page) == work | {"answers": "0_1*1_1*2_1", "runs": work["runs"].replace("_3_", "_100_")}
    page.select_option("#dataset", "ramp")
    assert shown(page, "count") == [3]
    press(page, "Undo", "Undo", "Undo")
    assert code_of(page) == before


def test_a_teacher_s_code_can_leave_the_answers_out(visit):
    page = visit(PUPIL)
    press(page, "Share")
    page.uncheck("#share-work")
    assert list(work_of(visit(page.input_value("#share-code")))) == ["rolls"]


def test_back_goes_to_the_screen_before_and_keeps_later_work(visit):
    page = visit("screen=crash")
    press(page, "2 Fit", "5 Drive", "Drive 100")
    work = work_of(page)
    for move, screen in ((-1, "fit"), (-1, "crash"), (1, "fit")):
        go_through_history(page, move)
        expect(page.locator(f"#{screen}")).to_be_visible()
        assert work_of(page) == work
        assert page.evaluate("location.hash") == f"#{code_of(page)}"
    follow_link(page, "screen=fit&w=0.3")
    go_through_history(page, -1)  # to the same screen, but an older address
    assert page.evaluate("location.hash") == f"#{code_of(page)}"
    page.reload()
    assert work_of(page) == work


def test_coming_back_from_another_page_to_an_early_screen_keeps_later_work(visit):
    page = visit("screen=crash")
    press(page, "5 Drive", "Drive 100")
    work = work_of(page)
    page.evaluate("addEventListener('unload', () => {})")  # so that the browser does not keep the page alive
    # Deferred, since leaving the page at once can cut off the answer to `evaluate`.
    visit("screen=recap", load=True).evaluate("setTimeout(() => history.go(-2), 200)")
    page.wait_for_function("document.querySelector('#crash')?.hidden === false")
    assert work_of(page) == work


def test_starting_again_leaves_nothing_but_can_be_undone(visit):
    fresh = code_of(visit("", load=True))
    page = visit(PUPIL)
    before = code_of(page)
    press(page, "Start again")
    assert code_of(page) == fresh
    press(page, "Undo")
    assert code_of(page) == before
    press(page, "Start again")
    go_through_history(page, -1)
    press(page, "2 Fit", "Enter your own")
    assert cell(page, "A2").input_value() == ""
    page.reload()
    assert work_of(page) == {}


@pytest.mark.parametrize(
    ("screen", "go", "others", "clear", "rows"),
    [
        ("crash", "#brake", {"#speed": "0.5", "#wall": "2"}, "#clear-tries", "#tries li"),
        (
            "drive",
            "#drive-once",
            {"#margin": "0.5", "[name=floor][value=wet]": "wet"},
            "#clear-runs",
            "#scoreboard tr",
        ),
    ],
    ids=["crash", "drive"],
)
def test_acting_while_braking_neither_hides_the_result_nor_undoes_clear(
    visit, screen, go, others, clear, rows
):
    page, said = visit(f"screen={screen}", motion=True), f"#{screen}-verdict"
    # All in one go, so that the stop cannot end first on a busy machine.
    act = """([go, said, changes, clear]) => {
        const find = (selector) => document.querySelector(selector);
        find(go).click();
        const meanwhile = find(said).textContent;
        for (const [selector, value] of Object.entries(changes))
            Object.assign(find(selector), { value }).dispatchEvent(new Event("input"));
        if (clear) find(clear).click();
        return meanwhile;
    }"""
    assert page.evaluate(act, [go, said, others, None]) == "Braking…"
    page.evaluate("void (performance.now = () => Infinity)")  # the next frame ends the stop
    tone = settled(page).get_attribute(said, "data-tone")
    page.evaluate("delete performance.now")
    assert tone == ("bad" if screen == "crash" else "good")
    assert page.locator(rows).count() == 1
    assert page.evaluate(act, [go, said, {}, clear]) == "Braking…"
    assert page.inner_text(said) != "Braking…"
    assert settled(page).locator(rows).count() == 0
