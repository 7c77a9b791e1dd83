"""Each screen is operated, and its numbers are compared with Python's."""

import math
import re

import numpy as np
import pytest
from built_lesson import (
    SCREENS,
    code_of,
    follow_link,
    lesson_data,
    near,
    numbers_in,
    paste,
    press,
    set_line,
    settled,
    shown,
    text_of,
    write_page,
)
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression

from brakelab.app.classroom.page import DELIVERIES
from brakelab.learning import STOP_DATA, fit_line, gradients, max_safe_speed, mse
from brakelab.sim import Simulator
from brakelab.worlds import load_world, typical

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def test_each_try_is_what_pybullet_does_with_that_wall(visit):
    page, world = visit("screen=crash"), load_world("lesson")
    with Simulator(world) as simulator:
        for speed in (0.7, 1.2, 1.3, 2):
            page.locator("#speed").fill(str(speed))
            press(page, "Brake!")
            stop, said = simulator.stop(typical(world), speed, 1.0), page.inner_text("#crash-verdict")
            assert said.lower().startswith({"safe": "stopped", "crash": "crash"}[stop.outcome])
            if stop.outcome == "safe":
                assert numbers_in(said)[0] == pytest.approx(stop.distance, abs=0.006)
            else:
                assert numbers_in(said)[0] == pytest.approx(stop.impact_speed, abs=0.02)
    assert [page.locator(f"#tries-chart .{mark}").count() for mark in ("safe", "cross")] == [2, 2]


def test_the_table_and_the_guess_fall_short(visit):
    page = visit("screen=crash&speed=0.7")
    assert "Not for 0.70 m/s" in page.inner_text("#crash")
    page.get_by_label("just guess").check()
    assert shown(page, "guess") == near(max(abs(speed - distance) for speed, distance in STOP_DATA))


def test_a_try_names_its_wall_and_the_sensor_s_errors_are_explained(visit):
    page = visit("screen=crash&speed=1")
    for wall in ("0.5", "2"):
        page.select_option("#wall", wall)
        press(page, "Brake!")
    assert page.locator("#tries li").all_inner_texts() == ["1.00 m/s, wall 2 m", "1.00 m/s, wall 0.5 m"]
    assert "wall at 2 m" in page.inner_text("#crash-verdict")
    assert "0.5 m wall" in page.text_content("#tries-chart")
    assert re.search(r"0\.09 m too long.*at random", text_of(page, "sensor"))


def test_the_live_formulas(visit):
    page = visit("screen=fit")
    for w, b in [(0, 0), (1, 0), (0.8, 0.1), (1, 0.1), (-0.5, 2)]:
        set_line(page, w, b)
        error, (dw, db) = mse(w, b, STOP_DATA), gradients(w, b, STOP_DATA)
        assert shown(page, "mse", "sum", "rmse", "dw", "db", "next", "steps", "lowest") == near(
            *(error, 13 * error, math.sqrt(error), dw, db, w - 0.1 * dw, b - 0.1 * db, 0),
            fit_line(STOP_DATA)[2][-1],
        )
        assert shown(page, "allowed") == ([max_safe_speed(w, b, 1.0)] if w > 0 else [])


def test_every_number_box_takes_a_decimal_comma(visit):
    page = visit("screen=descend")

    def type_in(selector, text):
        page.fill(selector, "")
        page.keyboard.type(text)

    type_in("#rate", "0,01")
    type_in("#ask", "1,5")
    press(page, "2 Fit")
    type_in("#fit .number[data-line=w]", "0,8")
    type_in("#fit .number[data-line=b]", "-,25")
    assert shown(page, "stepRule", "prediction", "mse") == near(0.01, 0.95, mse(0.8, -0.25, STOP_DATA))
    type_in("#ask", "2,5e-7")
    page.keyboard.press("Enter")
    assert page.input_value("#ask") == "2.5×10⁻⁷"
    page.fill("#ask", "3×10⁷")
    assert shown(page, "prediction") == near(0.8 * 3e7)
    press(page, "5 Drive")
    type_in("#margin", "0,35")
    assert shown(page, "rule") == [0.35]


def test_a_refused_number_leaves_the_earlier_value_and_no_step(visit):
    page = visit("screen=drive&margin=0.35")
    before = code_of(page)
    for box, text, key in [
        ("#margin", "25cm", "Tab"),
        ("#margin", "500", "Enter"),
        ("#drive .number[data-line=w]", "1/2", "Tab"),
    ]:
        earlier = page.input_value(box)
        page.locator(box).select_text()
        page.keyboard.type(text)
        page.keyboard.press(key)
        assert f"“{text}” was not used" in page.inner_text("#notice")
        assert not re.search(r"\de", page.inner_text("#notice"))
        assert (page.input_value(box), code_of(page)) == (earlier, before)
    press(page, "Undo")
    assert "margin" not in code_of(page)


def test_misses_are_true_squares_and_the_line_can_be_dragged(visit):
    page = settled(visit("screen=fit&w=0.3&b=0"))
    boxes = "(shapes) => shapes.map((shape) => [shape.getBBox().width, shape.getBBox().height])"
    squares, misses = (
        np.array(page.locator(f"#fit .{kind}").evaluate_all(boxes)) for kind in ("square", "miss")
    )
    assert squares == pytest.approx(np.c_[misses[:, 1], misses[:, 1]], abs=0.01)
    assert len(squares) == 13
    before = shown(page, "mse")
    page.get_by_label("Right end").drag_to(page.locator("#fit .point").last)
    dragged = shown(page, "mse")
    assert dragged[0] < before[0] / 10
    page.get_by_label("Middle of the line").press("ArrowUp")
    assert shown(page, "mse")[0] < dragged[0]


def test_the_bowl_marks_the_bottom_and_your_line_even_beyond_its_rim(visit, tmp_path):
    page = visit("screen=bowl&w=0.3&b=0.5", path=write_page(tmp_path / "3d.html", lesson_data(), plotly=True))

    def traces_once(yours):
        plot = "document.querySelector('#bowl-surface > div')"
        page.wait_for_function(f"{plot}.layout?.scene.annotations[1].text === '{yours}'", timeout=60_000)
        if page.context.browser.browser_type.name == "chromium":  # Firefox has no WebGL without a display
            expect(page.locator("#bowl-surface").get_by_text(yours)).to_be_visible(timeout=30_000)
        return page.evaluate(f"{plot}.data.map(({{x, y, z}}) => ({{x, y, z}}))")

    surface, *_, bottom, yours = traces_once("your line")
    assert surface["z"][5][40] == pytest.approx(mse(surface["x"][40], surface["y"][5], STOP_DATA))
    assert bottom["x"] + bottom["y"] == near(*fit_line(STOP_DATA)[:2])
    assert yours["x"] + yours["y"] == [0.3, 0.5]
    set_line(page, 40, 30)
    yours = traces_once("your line: further out")[-1]
    assert all(np.min(surface[axis]) < yours[axis][0] < np.max(surface[axis]) for axis in "xyz")
    page.locator("#bowl-map .bottom").click()
    assert shown(page, "mse")[0] < 0.001
    assert page.locator("#bowl-chart .square").count() == 13


def test_the_map_neither_wins_the_first_challenge_nor_wipes_a_run(visit):
    page = settled(visit("screen=bowl&w=0.3&b=0.5"))
    page.locator("#bowl-map").get_by_text("slope w").click()
    assert shown(page, "mse") == near(mse(0.3, 0.5, STOP_DATA))
    star, errors = page.locator("#bowl-map .bottom"), []
    box = star.bounding_box()
    for pixel in range(-3, 4):  # down the star's middle, since one pixel can miss the target
        at = {"clientX": box["x"] + box["width"] / 2, "clientY": box["y"] + box["height"] / 2 + pixel}
        star.dispatch_event("click", at)
        errors += shown(page, "mse")
    assert min(errors) < 0.0005
    assert "beaten" not in code_of(page)
    press(page, "4 Descend", "Step")
    page.click("#descend-map", position={"x": 150, "y": 40})
    assert shown(page, "steps") == [1]


def test_descent_s_advice_suits_the_rate_and_the_bowl(visit):
    page = visit("screen=descend")
    press(page, "Run", "0.5")
    assert "would explode" in page.inner_text("#descend-verdict")
    far_from_zero = "data=ramp&rolls=1000,5%0A1001,7%0A1003,8"
    for code in ("rate=0.42644", "rate=1e-6", "rate=1e-6&scaled=true", far_from_zero):
        press(visit(f"screen=descend&w=0&b=0&{code}"), "Run", "Run")
        advice = page.inner_text("#descend-verdict")
        assert "all the steps" in advice, code
        if "scale the input" in advice:
            page.get_by_label("Scale the input").check()
        page.fill("#rate", str(numbers_in(advice)[0]))
        press(page, "Reset to (0, 0)", "Run")
        assert "At the bottom" in page.inner_text("#descend-verdict"), code
    page.select_option("#dataset", "lesson")
    assert not page.get_by_label("Scale the input").is_checked()


def test_steps_follow_fit_line_and_a_run_reaches_the_bottom(visit):
    page = visit("screen=descend")
    press(page, "Reset to (0, 0)")
    for steps in (1, 2, 3):
        press(page, "Step")
        w, b, history = fit_line(STOP_DATA, 0.1, steps)
        assert shown(page, "w", "b", "mse", "steps") == near(w, b, history[-1], steps)
    press(page, "Run")
    assert "At the bottom" in page.inner_text("#descend-verdict")
    assert shown(page, "w", "b", "limit") == near(
        *fit_line(STOP_DATA, 0.1, int(shown(page, "steps")[0]))[:2], 0.4265
    )
    assert shown(page, "w", "b") == pytest.approx(fit_line(STOP_DATA)[:2], abs=1e-4)


def test_a_run_can_be_watched_and_paused(visit):
    page = visit("screen=descend&w=0&b=0&rate=0.001", motion=True)
    # All in one go, so that the run cannot end first on a busy machine.
    label = page.evaluate(
        """async () => {
            const button = document.querySelector("#run");
            const steps = document.querySelector("#progress [data-show=steps]");
            button.click();
            while (steps.textContent === "1") await new Promise(requestAnimationFrame);
            const label = button.textContent;
            button.click();
            return label;
        }"""
    )
    steps = shown(page, "steps")
    assert label == "Pause" and steps[0] > 1
    page.wait_for_timeout(400)
    assert shown(page, "steps") == steps
    assert shown(page, "mse") == near(fit_line(STOP_DATA, 0.001, int(steps[0]))[2][-1])


@pytest.mark.parametrize("change", ["data", "rolls", "code"])
def test_new_data_end_a_run(visit, change):
    page = visit("screen=descend&w=0&b=0&rate=0.0001", motion=True)
    press(page, "Run")
    {
        "data": lambda: page.select_option("#dataset", "deliveries"),
        "rolls": lambda: (
            press(page, "Enter your own"),
            paste(page, "1\t30\n2\t61"),
            press(page, "4 Descend"),
        ),
        "code": lambda: follow_link(page, "screen=descend&data=world"),
    }[change]()
    page.wait_for_timeout(400)
    assert (shown(page, "steps"), page.inner_text("#run")) == ([0], "Run")


def test_scaling_makes_the_bowl_round(visit):
    page = visit("screen=descend&data=deliveries&rate=0.5")
    page.get_by_label("Scale the input").check()
    settled(page)
    width, height = page.locator("#descend-map .ring").last.evaluate(
        "(ring) => [ring.getBBox().width, ring.getBBox().height]"
    )
    assert width == pytest.approx(height, rel=0.02)
    press(page, "Step")  # on a round bowl, one step of 0.5 lands on the bottom
    km, minutes = np.transpose(DELIVERIES["points"])
    best = LinearRegression().fit(km[:, None], minutes)
    page.get_by_label("Predict for").fill("8")
    assert shown(page, "w", "b", "prediction") == near(best.coef_[0], best.intercept_, best.predict([[8]])[0])


def test_the_three_challenges(visit):
    page = visit("screen=descend")
    done = page.locator(".challenge [data-tone=good]")
    press(page, "Set up 0.01", "Run")
    assert shown(page, "steps") == [735]
    for answer, count in (("734", 0), ("735", 1)):
        page.fill("#counted", answer)
        assert done.count() == count
    press(page, "Set up 0.5", "Run", "Fit by hand")
    set_line(page, 0.81, 0.07)
    press(page, "4 Descend")
    assert done.count() == 3


def test_a_fit_by_hand_counts_after_a_step_and_a_nudge_after_a_run_says_why_not(visit):
    page = visit("screen=descend")
    press(page, "Run", "2 Fit")
    set_line(page, 0.81, 0.07)
    assert "not by hand" in page.inner_text("#fit-verdict")
    press(page, "4 Descend")
    assert "Not by hand" in page.inner_text("#challenge-hand")
    press(page, "Reset to (0, 0)", "Step", "2 Fit")
    set_line(page, 0.81, 0.07)
    assert "challenge is yours" in page.inner_text("#fit-verdict")


def test_a_count_of_steps_that_is_not_the_lesson_s_says_why(visit):
    page = visit("screen=descend")
    for buttons, reason in [
        (["0.01", "Run"], "starts from (1, 0)"),
        (["Reset to (0, 0)", "0.1", "Step", "0.01", "Run"], "another rate"),
    ]:
        press(page, *buttons)
        assert shown(page, "steps") != [735]
        assert reason in page.inner_text("#descend-verdict")


def test_divergence_can_be_watched(visit):
    page = visit("screen=descend&w=0&b=0&rate=0.5")
    for error in (1.95, 3.51, 6.33):
        press(page, "Step")
        assert shown(page, "mse") == pytest.approx([error], abs=0.005)
    assert "Diverging" in page.inner_text("#descend-verdict")


def test_a_useless_line_gets_no_speed_however_it_came_about(visit):
    page = visit("screen=descend&w=0&b=0&rate=0.5")

    def assert_no_speed():
        press(page, "2 Fit")
        assert text_of(page, "allowed").startswith("none")
        press(page, "5 Drive")
        assert page.is_disabled("#drive-once") and page.is_disabled("#drive-all")
        assert not re.search(r"NaN|Infinity|∞|\de[−+]?\d", page.text_content("main"))

    press(page, "Run")
    assert_no_speed()
    press(page, "4 Descend", "0.01", "Step")
    assert "far off" in page.inner_text("#descend-verdict")
    assert_no_speed()
    page.press("#drive [type=range][data-line=b]", "ArrowRight")
    assert_no_speed()
    for code in (
        "w=0&b=0&legs=0.5_false_20000",
        "w=6551&b=0",
        "w=-0.1&b=1",
        "w=0.5&b=-1",
        "w=0.001&b=0.001",
        "w=0.001&b=0.7",
    ):
        follow_link(page, code)
        assert_no_speed()
        press(page, "Train fully")
        assert page.is_enabled("#drive-all")


def test_the_self_check(visit):
    page = visit("screen=recap")
    page.get_by_label("Lowers it").check()
    assert "uphill" in page.inner_text("#quiz [data-tone=bad]")
    page.get_by_label("Raises it").check()
    assert shown(page, "quiz") == [1, 5]


def test_on_a_phone_a_challenge_leads_to_run_and_nothing_moves_while_training(visit):
    page = visit("screen=descend", (360, 660))
    places = (
        "() => [scrollY, ...[...document.querySelectorAll('.card, .primary')].map((part) => part.offsetTop)]"
    )

    def tap(button):
        """Unlike `page.click`, this never scrolls."""
        box = page.locator(button).bounding_box()
        page.mouse.click(box["x"] + 10, box["y"] + 10)

    press(page, "Set up 0.5")
    expect(page.locator("#run")).to_be_focused()
    for part in ("#run", "#descend-map"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    before = page.evaluate(places)
    for button in ("#step", "#step", "#run", "#run", "#reset", "#step"):
        tap(button)
        assert page.evaluate(places) == before
    assert shown(page, "steps") == [1]
    press(page, "5 Drive")
    before = page.evaluate(places)
    for button in ("#untrain", "#half-train", "#train"):
        tap(button)
        assert page.evaluate(places) == before
    assert shown(page, "steps")[0] > 100


@pytest.mark.parametrize(
    "size", [(1366, 768), (1366, 625), (360, 740)], ids=["laptop", "chromebook", "phone"]
)
def test_every_screen_fits_and_is_legible(visit, size):
    runs = "*".join(f"line_dry_1.{row}_-0.123_wet_100_0.35" for row in range(9))
    page = visit(f"tries=1_1*2_2&guess=true&counted=12&rate=0.01&w=0.81&b=0.07&floor=wet&runs={runs}", size)
    for screen in [*SCREENS, "rolls"]:
        page.locator(f"[data-go={screen}]").first.dispatch_event("click")
        width, height, smallest = page.evaluate(
            """() => {
                const texts = document.querySelectorAll("main :is(p, text, label, small, button, dt, dd)");
                const sizes = [...texts].map((text) => parseFloat(getComputedStyle(text).fontSize));
                const { scrollWidth, scrollHeight } = document.documentElement;
                return [scrollWidth, scrollHeight, Math.min(...sizes)];
            }"""
        )
        assert width <= size[0], screen
        assert size[0] < 400 or height == size[1], screen
        assert smallest >= 14, screen


def test_labels_from_a_file_stay_text(visit, tmp_path):
    data = lesson_data()
    ramp = data["datasets"]["ramp"] | {"labels": [MARKUP, "<!-- scripts --> & <b>"]}
    labelled = data | {"datasets": data["datasets"] | {"ramp": ramp}, "opening": "ramp"}
    page = visit("", path=write_page(tmp_path / "labels.html", labelled))
    assert MARKUP in page.text_content("#fit-chart")
    assert page.locator("img").count() == 0
