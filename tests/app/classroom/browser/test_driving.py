"""The Drive screen: its story, its scoreboard, its picture and its challenge."""

import json
import re

import numpy as np
import pytest
from built_lesson import DATA, SHIPPED, board, lesson_data, near, press, set_line, shown, text_of, write_page
from playwright.sync_api import expect

from brakelab.learning import STOP_DATA, fit_line, gradients, max_safe_speed

WINNER = {"w": 2.1, "b": -1, "margin": 0.25}  # as in the teacher's guide


def score(floor, w, b, margin=0.2):
    """A line's row of the scoreboard, from the recordings and Python's rule."""
    robot = lesson_data()["robot"]
    stops, speeds, crashes = robot["stops"][floor], [], 0
    for number, episode in enumerate(robot["episodes"]):
        speeds.append(min(max_safe_speed(w, b, episode["reading"], margin), 2))
        slide = stops[number % len(stops)][robot["speeds"].index(speeds[-1])]["position"][-1]
        crashes += slide >= episode["free"]
    return floor, 100 - crashes, crashes, pytest.approx(np.mean(speeds), abs=0.0051)


def test_the_story_of_the_drive_and_its_picture(visit):
    page = visit("screen=drive")
    press(page, "Reset", "Train 1 step", "Drive 100", "Train fully", "Drive 100")
    page.get_by_label("Wet", exact=True).check()
    press(page, "Drive 100")
    page.get_by_label("Safe policy").check()
    press(page, "Drive 100", "Measure again on this floor", "Drive 100")
    page.get_by_label("Dry", exact=True).check()
    press(page, "Drive 100")
    rows, half, whole = board(page), fit_line(STOP_DATA, steps=1)[:2], fit_line(STOP_DATA)[:2]
    assert rows[:3] == [score("dry", *half), score("dry", *whole), score("wet", *whole)]
    _, _, crashes, speeds = map(np.array, zip(*rows, strict=True))
    assert list(crashes > 25) == [True, False, True, True, False, False]

    marks = page.locator("#trade-chart .run text").evaluate_all(
        "(marks) => marks.map((mark) => [mark.textContent, mark.getAttribute('x'), mark.getAttribute('y')])"
    )
    _, x, y = np.array(sorted(marks), float).T
    assert np.corrcoef(x, speeds)[0, 1] == pytest.approx(1)
    assert np.corrcoef(y, np.sqrt(crashes))[0, 1] == pytest.approx(-1)


def test_the_guide_s_table_of_crashes_is_that_of_the_shipped_page(visit, tmp_path):
    data = json.loads(DATA.search(SHIPPED.read_text(encoding="utf-8"))[0])
    lines = [fit_line(STOP_DATA, steps=steps)[:2] for steps in (1, 2000)]
    drivers = [f"line_dry_{w}_{b}" for w, b in lines] + ["safe_dry_0_0", "safe_wet_0_0"]
    runs = "*".join(f"{driver}_{floor}_100" for driver in drivers for floor in ("dry", "wet"))
    page = visit(f"screen=drive&runs={runs}", path=write_page(tmp_path / "shipped.html", data))
    guide = SHIPPED.with_name("teacher.md").read_text(encoding="utf-8")
    quoted = [int(count) for row in re.findall(r"\| (\d+) \| (\d+) \|", guide) for count in row]
    assert [crashes for _, _, crashes, _ in board(page)] == quoted


def test_the_safe_policy_has_its_own_heading_and_advice(visit):
    page = visit("screen=drive&driver=safe")
    for _ in range(2):
        said = " ".join([text_of(page, "heading"), text_of(page, "rule"), page.inner_text("#drive-advice")])
        assert "safe policy" in said and "line" not in said and "0.2" not in said
        press(page, "Drive 100")


def test_training_carries_on_from_the_pupil_s_line(visit):
    page = visit("screen=drive&w=0.6&b=0.3&rate=0.5")
    press(page, "Train 1 step")
    dw, db = gradients(0.6, 0.3, STOP_DATA)
    line = page.locator("#drive .number[data-line]").all()
    assert [float(box.input_value()) for box in line] == near(0.6 - 0.1 * dw, 0.3 - 0.1 * db)
    press(page, "Train fully", "Undo", "Undo")
    assert [box.input_value() for box in line] == ["0.6", "0.3"]


def test_one_drive_leaves_a_finished_row_whole(visit):
    page = visit("screen=drive&floor=wet")
    press(page, "Drive once", "Drive once")
    assert sum(shown(page, "tally")) == 2
    press(page, "Drive 100", "Drive once", "Drive once")
    assert board(page) == [score("wet", 1, 0)]
    assert page.inner_text("#drive-verdict").startswith("Wall 2:")
    assert page.locator("#drive-chart .cross").count() == board(page)[0][2]


def test_a_full_scoreboard_or_list_of_tries_drops_nothing(visit):
    runs = "*".join(f"line_dry_1_{row}_dry_1" for row in range(1, 200))
    page = visit(f"screen=drive&runs={runs}&tries={'*'.join(['1_1'] * 199)}")
    press(page, "Drive once")
    page.fill("#margin", "0.5")
    assert (len(board(page)), page.is_disabled("#drive-once")) == (200, True)
    assert "full" in page.inner_text("#drive-advice")
    page.press("nav [data-go=crash]", "Enter")
    press(page, "Brake!")
    assert (page.locator("#tries li").count(), page.is_disabled("#brake")) == (200, True)


def test_the_safe_policy_can_be_beaten_only_by_more_speed_without_more_crashes(visit):
    page = visit("screen=drive&floor=wet")
    for w, b, margin, said in [
        (1, 0, 0.2, "too many crashes"),
        (2, 0, 0.5, "Not yet: row 2"),
        (*WINNER.values(), "Done: row 3"),
    ]:
        set_line(page, w, b)
        page.fill("#margin", str(margin))
        press(page, "Drive 100")
        assert board(page)[-1] == score("wet", w, b, margin)
        assert said in page.inner_text("#challenge-wet")
    press(page, "2v + 0, margin 0.5")
    assert (page.input_value("#margin"), shown(page, "tally")) == ("0.5", [100, 0])


def test_on_a_phone_a_drive_brings_its_counts_into_view(visit):
    page = visit("screen=drive", (360, 625))
    press(page, "Drive 100")
    for part in ("[data-show=tally]", "#drive-verdict", "#drive-all"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
