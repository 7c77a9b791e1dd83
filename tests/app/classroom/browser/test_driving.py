"""The Drive screen: its story, its scoreboard, its picture and its challenge."""

from urllib.parse import urlencode

import numpy as np
import pytest
from built_lesson import board, lesson_data, near, press, set_line, settled, shown, text_of
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

from brakelab.learning import STOP_DATA, fit_line, gradients, max_safe_speed

WINNER = {"w": 2.1, "b": -1, "margin": 0.25}


def score(floor, w, b, margin=0.2):
    """A line's row of the scoreboard, from the recordings and Python's rule."""
    robot = lesson_data()["robot"]
    stops, speeds, crashes = robot["stops"][floor], [], 0
    for number, episode in enumerate(robot["episodes"]):
        speeds.append(min(max_safe_speed(w, b, episode["reading"], margin), 2))
        slide = stops[number % len(stops)][robot["speeds"].index(speeds[-1])]["position"][-1]
        crashes += slide >= episode["free"]
    return floor, 100 - crashes, crashes, pytest.approx(np.mean(speeds), abs=0.0051)


def marks_of(page, selector=".run > :first-child"):
    """The x, y, width and height of the marks of speed against crashes, in the order of the scoreboard."""
    boxes = """(marks) => marks
        .sort((one, other) => one.parentNode.dataset.number - other.parentNode.dataset.number)
        .map((mark) => ["x", "y", "width", "height"].map((side) => mark.getBBox()[side]))"""
    return np.array(page.locator(f"#trade-chart {selector}").evaluate_all(boxes))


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

    x, y = (marks_of(page)[:, :2] + marks_of(page)[:, 2:] / 2).T
    assert np.corrcoef(x, speeds)[0, 1] == pytest.approx(1)
    crashed = crashes > 0
    assert np.corrcoef(y[crashed], np.sqrt(crashes[crashed]))[0, 1] == pytest.approx(-1)
    assert y[~crashed] == pytest.approx([y.max()] * 3)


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


@pytest.mark.parametrize("size", [(1366, 625), (360, 740)], ids=["chromebook", "phone"])
def test_near_the_star_marks_stand_apart_and_no_crash_touches_the_green_band(visit, size):
    runs = "*".join(f"line_dry_2_{b}_wet_100" for b in (-0.7, -0.8, -0.83, -0.86, -0.88, -0.9))
    page = visit(f"screen=drive&floor=wet&w=2&b=-0.85&runs=line_dry_1_0_dry_100*{runs}", size)
    press(page, "Drive 100")
    assert page.get_by_label("Zoom on").is_checked()
    for rows in (board(page)[1:], board(page)):
        marks, ((left, top, _, _),) = marks_of(settled(page)), marks_of(page, ".goal")
        _, _, crashes, speeds = map(np.array, zip(*rows, strict=True))
        assert 1 in crashes
        assert list(marks[:, 1] + marks[:, 3] < top) == list(crashes > 0)
        assert list(marks[:, 0] + marks[:, 2] / 2 > left) == list(speeds > shown(page, "rival")[0])
        numbered = marks[marks[:, 2] > marks[:, 2].max() - 1]
        assert pdist(numbered[:, :2], "chebyshev").min() >= numbered[0, 2] - 0.01
        if len(rows) == 7:
            assert len(numbered) == len(set(rows))
        page.get_by_label("Zoom on").uncheck()


def test_on_a_phone_a_drive_brings_its_counts_and_a_win_into_view(visit):
    page = visit(f"screen=drive&floor=wet&{urlencode(WINNER)}", (360, 625))
    press(page, "Drive 100")
    assert "You beat the safe policy" in page.inner_text("#drive-advice")
    for part in ("[data-show=tally]", "#drive-verdict", "#drive-all", "#drive-advice"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
