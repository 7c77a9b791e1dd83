"""Rolls as a class types or pastes them."""

import numpy as np
from built_lesson import enter_rolls, near, press, shown
from playwright.sync_api import expect

from brakelab.learning import mse
from brakelab.learning.lesson import largest_stable_rate

ROLLS = [(1, 30.5), (2, 61), (5, 149.5)]
FORMS = [
    "1, 30.5\t\n2, 61\n5, 149.5",
    "\tTry 1\tTry 2\n1\t30.5\t\n2\t61\t\n6\t\t\n5\t\t149.5",
    "Ramp height\tHow far (cm)\r\n1\t30,5\r\n\r\n2\t61\r\n5\t149,5\r\n",
    "books;cm\n1;30,5\n2;61\n5;149,5",
    "Books,Distance in cm\n1,30.5\n2,61\n5,149.5",
    "1 30,5\n2   61\n 5 149.5 ",
    "\t1\t30.5\t\n\t2\t61\t\n\t5\t149.5\t",
    "Team\tBooks\tRoll 1\tRoll 2\tMean\nA\t1\t30.5\t\t30.5\n\t2\t\t61\t61\n\t5\t149.5\t\t149.5",
    "Our ramp, 12 May\nGroup 3\n\nBooks\tDistance\n1\t30.5\n2\t61\n5\t149.5",
    "2 May\nBooks\tDistance\n1\t30.5\n2, 61\t\n5\t149.5",
    "Ramp experiment 2\n1, 30.5\n2, 61\n5, 149.5",
    "Books\tTrial\tDistance\n1\t1\t30.5\n2\t1\t61\n5\t2\t149.5",
    "Trial,Stack,Far\n1,1,30.5\n2,2,61\n3,5,149.5",
    "1 book 30,5 cm\n2 books 61cm\n5 books 1.495 m",
    'Books,Distance\n1,"30,5 cm"\n2,61 cm\n5,"149,5"',
    "Books,Distance,Distance 2,Distance 3\n1,30.5,,\n2,,61,\n5,,,149.5",
    "Books,Roll 1 (cm),Roll 2 (m)\n1,30.5,\n2,,0.61\n5,,1.495",
    '"","distance.rolled","start.mark"\n"1",30.5,1\n"2",61,2\n"3",149.5,5',
    "10:30\n12-05\n1, 30.5\n2, 61\n5, 149.5",
    "Group 3\n1: 30.5\n2 books - 61\n5=149,5",
    "1 book -> 30.5cm\n2 → 61 cm\n5 – 1.495 m",
    "(1, 30.5),\n(2,61)\n(5, 149.5)",
    "No. of books\t1st try\tSecond go\n1\t30.5\t-\n2\t–\t61\n5\t149.5\t",
    "Our ramp\nBooks\t1\t2\t5\t\nDistance (cm)\t30,5\t61\t149,5\t",
    "Height, 1, 2, 5\nRoll 1, 30.5, , 149.5\nRoll 2, -, 61",
]
FAULTS = {
    "1-34\n2-68": "“2-68”, is not two numbers",
    "1:34\n2: 68\n3: 99": "“1:34”, is not two numbers",
    "1: 34,36\n2: 68,70": "Line 1",
    "1: 34\n2: 68, far": "Line 2",
    "Books,1,2,3\nDistance,30,61": "Column 4 has a missing cell",
    "Books,1,2\nDistance,30,61,90": "Column 4 has a missing cell",
    "A,1,30\nB,2,61": "Line 1",
    "1, 30\n2, -\n3, 90": "missing cell",
    "1\t34,5\n2\t68,5\n\t99,5": "Line 3, “99,5”, has a missing cell",
    "1\t34\n2\t68\n3,5\t": "missing cell",
    "1;34,5\n2;68,5\n;99,5": "missing cell",
    "1 34,5\n2 68,5\n99,5": "missing cell",
    "Books\tTrial\tDistance\n1\t1\t30\n2\t1\t": "missing cell",
    "Books\tRoll 1\tRoll 2\n1\t30\t31\n\t61\t62": "Line 3",
    "1, 30\n2, far": "Line 2, “2, far”",
    "1, 3O\n2, 60\n3, 90": "Line 1",
    "l, 30\n2, 60\n3, 90": "Line 1",
    "1,30,5\n2,61": "Line 1",
    "p,q,r\n1,2,3\n4,5,6": "called Books",
    "Books,Roll 1,Roll 2\n1,30,5,31\n2,61,62": "does not match",
    "Books,Roll 1 (cm),Roll 2 (tiles)\n1,30,1\n2,60,2": "one unit",
    "1, 30 cm\n2, 0.6 m\n3, 90": "one unit",
    "1\t1,234\n2\t2,468": "thousands",
    "2, 30\n2, 31": "two different",
    "": "two different",
    "1, 1e99\n2, 3": "larger unit",
}
# Enters each text, and returns the message or else the figures. One call for all keeps the test quick.
ENTER_EACH = """(texts) => texts.map((text) => {
    const find = (selector) => document.querySelector(selector);
    find("#rolls-open").click();
    find("#rolls-text").value = text;
    find("#rolls-use").click();
    const figure = (name) => Number(find(`#descend [data-show=${name}]`).textContent);
    return find("#rolls").open ? find("#rolls-error").textContent : [figure("mse"), figure("limit")];
})"""


def test_every_form_gives_the_same_rolls(visit):
    page = visit("screen=descend")
    for text, figures in zip(FORMS, page.evaluate(ENTER_EACH, FORMS), strict=True):
        assert figures == near(mse(0, 0, ROLLS), largest_stable_rate(ROLLS)), text
    press(page, "Run")
    assert shown(page, "prediction") == near(np.polyval(np.polyfit(*np.transpose(ROLLS), 1), 6))


def test_bad_rolls_are_named(visit):
    messages = visit("screen=descend").evaluate(ENTER_EACH, list(FAULTS))
    for (text, problem), message in zip(FAULTS.items(), messages, strict=True):
        assert problem in message, text


def test_several_rolls_are_jotted_after_their_height(visit):
    page = visit("screen=fit")
    enter_rolls(page, "1 book: 34, 36,5\n2 books: 68 70; 66")
    assert shown(page, "count", "mse") == near(5, np.mean(np.square([34, 36.5, 68, 70, 66])))


def test_a_unit_in_the_cells_names_the_axis(visit):
    page = visit("screen=fit")
    enter_rolls(page, "Our ramp\n1, 0.3 m\n2, 61 cm")
    assert "Distance (m)" in page.text_content("#fit-chart")
    assert shown(page, "mse") == near(mse(0, 0, [(1, 0.3), (2, 0.61)]))


def test_the_box_keeps_a_class_s_rolls_and_adds_none(visit):
    page = visit("screen=fit&best=true")
    press(page, "Enter your own")
    page.keyboard.insert_text("Books, Try 1 (m), Try 2 (m)\n1, 0.3, 0.4\n2, 0.6, 0.7")
    page.keyboard.press("Escape")
    press(page, "Enter your own", "Use these rolls", "Enter your own")
    page.keyboard.insert_text("3, 0.9")
    press(page, "Use these rolls")
    assert shown(page, "count", "mse") == near(5, np.mean(np.square([0.3, 0.4, 0.6, 0.7, 0.9])))
    assert page.input_value("#ask") == "4"
    assert "Distance (m)" in page.text_content("#fit-chart")
    expect(page.get_by_label("Show the best line")).not_to_be_checked()
