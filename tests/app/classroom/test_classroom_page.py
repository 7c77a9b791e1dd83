"""The page in real Chromium: each screen is operated, and its numbers are compared with Python's."""

import math
import os
import re
import shutil

import numpy as np
import pytest
from built_lesson import lesson_data
from playwright.sync_api import expect, sync_playwright
from sklearn.linear_model import LinearRegression

from brakelab.app.classroom.page import assemble
from brakelab.learning import STOP_DATA, fit_line, gradients, max_safe_speed, mse
from brakelab.learning.deliveries import deliveries
from brakelab.learning.lesson import largest_stable_rate
from brakelab.sim import Simulator
from brakelab.worlds import load_world, typical

SCREENS = ["crash", "fit", "bowl", "descend", "drive", "recap"]
MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "the lesson.html"
    path.write_text(assemble(lesson_data()), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def tab(browser, file):
    """One tab for all the tests, since loading takes a while, and a list of all that went wrong in it."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: (
            request.is_navigation_request() or request.url.startswith("data:") or faults.append(request.url)
        ),
    )
    return page, faults


@pytest.fixture
def visit(tab, file):
    """Open a link, on a laptop and with reduced motion unless told otherwise."""
    page, faults = tab

    def open_link(code, size=(1366, 768), motion="reduce", path=file):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.emulate_media(reduced_motion=motion)
        if page.url.startswith(path.as_uri()):
            page.evaluate(
                """(code) => {
                    document.querySelector("dialog[open]")?.close();
                    document.activeElement.blur();
                    history.replaceState(null, "", `#${code}`);
                    dispatchEvent(new Event("hashchange"));
                }""",
                code,
            )
        else:
            page.goto(f"{path.as_uri()}#{code}")
        return page

    faults.clear()
    yield open_link
    assert faults == []


def numbers_in(text):
    plain = re.sub(r"(?<=\d),(?=\d)", "", text).replace("−", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", plain)]


def shown(page, *names):
    texts = (page.locator(f".screen:visible [data-show={name}]").first.text_content() for name in names)
    return numbers_in(" ".join(texts))


def near(*values):
    """Equal to the four digits that the page shows."""
    return pytest.approx(list(values), rel=5.1e-4, abs=1e-12)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def set_line(page, w, b):
    page.locator("[type=number][data-line=w]:visible").fill(str(w))
    page.locator("[type=number][data-line=b]:visible").fill(str(b))


def test_each_try_is_what_pybullet_does_with_that_wall(visit):
    page, world = visit("screen=crash"), load_world("lesson")
    with Simulator(world) as simulator:
        for speed in (0.7, 1.2, 1.3, 2):
            page.locator("#speed").fill(str(speed))
            press(page, "Brake!")
            stop, said = simulator.stop(typical(world), speed, 1.0), page.inner_text("#crash-verdict")
            assert said.lower().startswith(stop.outcome)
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


@pytest.mark.parametrize(("w", "b"), [(0, 0), (1, 0), (0.8, 0.1), (1, 0.1), (-0.5, 2)])
def test_the_live_formulas(visit, w, b):
    page = visit("screen=fit")
    set_line(page, w, b)
    error, (dw, db) = mse(w, b, STOP_DATA), gradients(w, b, STOP_DATA)
    assert shown(page, "mse", "sum", "rmse", "dw", "db", "next", "steps", "lowest", "safeSpeed") == near(
        *(error, 13 * error, math.sqrt(error), dw, db, w - 0.1 * dw, b - 0.1 * db, 0),
        *(fit_line(STOP_DATA)[2][-1], max_safe_speed(w, b, 1.0)),
    )


def test_misses_are_true_squares_and_the_line_can_be_dragged(visit):
    page = visit("screen=fit&w=0.3&b=0")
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


def test_the_bowl_marks_your_line_and_the_bottom(visit):
    page = visit("screen=bowl&w=0.3&b=0.5")
    expect(page.locator("#bowl-surface").get_by_text("your line")).to_be_visible(timeout=30_000)
    surface, *_, bottom, yours = page.evaluate(
        "document.querySelector('#bowl-surface > div').data.map(({x, y, z}) => ({x, y, z}))"
    )
    assert surface["z"][5][40] == pytest.approx(mse(surface["x"][40], surface["y"][5], STOP_DATA))
    assert bottom["x"] + bottom["y"] == near(*fit_line(STOP_DATA)[:2])
    assert yours["x"] + yours["y"] == [0.3, 0.5]
    page.locator("#bowl-map .bottom").click()
    assert shown(page, "mse")[0] < 0.001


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
    page = visit("screen=descend&w=0&b=0&rate=0.001", motion="no-preference")
    press(page, "Run")
    expect(page.locator("#descend [data-show=steps]")).not_to_have_text("1")
    press(page, "Pause")
    steps = shown(page, "steps")
    page.wait_for_timeout(400)
    assert shown(page, "steps") == steps
    assert shown(page, "mse") == near(fit_line(STOP_DATA, 0.001, int(steps[0]))[2][-1])


def test_scaling_makes_the_bowl_round(visit):
    page = visit("screen=descend&data=deliveries&rate=0.5")
    page.get_by_label("Scale the input").check()
    width, height = page.locator("#descend-map .ring").last.evaluate(
        "(ring) => [ring.getBBox().width, ring.getBBox().height]"
    )
    assert width == pytest.approx(height, rel=0.02)
    press(page, "Step")  # on a round bowl, one step of 0.5 lands on the bottom
    km, minutes = np.transpose(deliveries())
    best = LinearRegression().fit(km[:, None], minutes)
    page.get_by_label("Predict for").fill("8")
    assert shown(page, "w", "b", "prediction") == near(best.coef_[0], best.intercept_, best.predict([[8]])[0])


def test_the_three_challenges(visit):
    page = visit("screen=descend")
    done = page.locator(".challenge [data-tone=good]")
    press(page, "Set up 0.01")
    press(page, "Run")
    assert shown(page, "steps") == [735]
    for answer, count in (("734", 0), ("735", 1)):
        page.fill("#counted", answer)
        assert done.count() == count
    press(page, "2 Fit")
    set_line(page, 0.81, 0.07)  # a nudge after the computer's descent is not by hand
    press(page, "4 Descend")
    assert done.count() == 1
    press(page, "Set up 0.5")
    press(page, "Run")
    press(page, "Fit by hand")
    set_line(page, 0.81, 0.07)
    press(page, "4 Descend")
    assert done.count() == 3


def test_divergence_can_be_watched_but_never_drives(visit):
    page = visit("screen=descend&w=0&b=0&rate=0.5")
    for error in (1.95, 3.51, 6.33):
        press(page, "Step")
        assert shown(page, "mse") == pytest.approx([error], abs=0.005)
    assert "Diverging" in page.inner_text("#descend-verdict")
    visit("screen=fit&w=0&b=0&legs=0.5_false_20000")
    assert page.inner_text("[data-show=safeSpeed]") == "none: diverged"
    for screen in ("4 Descend", "5 Drive"):
        press(page, screen)
        assert not re.search("NaN|Infinity|∞", page.inner_text("main"))
    expect(page.locator("#drive-once")).to_be_disabled()


def test_the_story_of_the_drive(visit):
    page, robot = visit("screen=drive"), lesson_data()["robot"]

    def drive():
        press(page, "Drive 100")
        safe, crashes, speed = map(float, page.locator("#scoreboard tr:first-child td").all_inner_texts()[1:])
        assert safe + crashes == 100
        assert page.locator("#drive-chart .cross").count() == crashes
        return crashes, speed

    press(page, "Train 1 step")
    press(page, "Drive once")
    assert sum(shown(page, "tally")) == 1
    assert drive()[0] > 25
    press(page, "Train fully")
    speeds = [
        min(max_safe_speed(*fit_line(STOP_DATA)[:2], episode["reading"]), 2) for episode in robot["episodes"]
    ]
    assert drive() == pytest.approx((0, np.mean(speeds)), abs=0.0051)
    page.get_by_label("Wet", exact=True).check()
    assert drive()[0] > 25
    page.get_by_label("Safe policy").check()
    assert drive()[0] > 25
    press(page, "Measure again on this floor")
    crashes, speed = drive()
    assert crashes <= 1
    assert speed > 1
    assert page.locator("#scoreboard tr").count() == 5


@pytest.mark.parametrize(
    "text",
    [
        "1, 30.5\t\n2, 61\n5, 149.5",
        "\tTry 1\tTry 2\n1\t30.5\t\n2\t61\t\n6\t\t\n5\t\t149.5",
        "Ramp height\tHow far (cm)\r\n1\t30,5\r\n\r\n2\t61\r\n5\t149,5\r\n",
        "books;cm\n1;30,5\n2;61\n5;149,5",
        "Books,Distance in cm\n1,30.5\n2,61\n5,149.5",
        "1 30,5\n2   61\n 5 149.5 ",
        "\t1\t30.5\t\n\t2\t61\t\n\t5\t149.5\t",
        "Team\tBooks\tRoll 1\tRoll 2\tMean\nA\t1\t30.5\t\t30.5\n\t2\t\t61\t61\n\t5\t149.5\t\t149.5",
    ],
)
def test_rolls_as_they_are_typed_or_pasted(visit, text):
    page, rolls = visit("screen=descend"), [(1, 30.5), (2, 61), (5, 149.5)]
    press(page, "Enter your own")
    page.fill("#rolls-text", text)
    press(page, "Use these rolls")
    assert shown(page, "mse", "limit") == near(mse(0, 0, rolls), largest_stable_rate(rolls))
    press(page, "Run")
    assert shown(page, "prediction") == near(np.polyval(np.polyfit(*np.transpose(rolls), 1), 6))


def test_the_box_keeps_a_class_s_rolls_and_adds_none(visit):
    page = visit("screen=fit&best=true")
    page.reload()
    press(page, "Enter your own")
    page.keyboard.insert_text("Books, Try 1 (m), Try 2 (m)\n1, 0.3, 0.4\n2, 0.6, 0.7")
    page.keyboard.press("Escape")
    press(page, "Enter your own")
    press(page, "Use these rolls")
    press(page, "Enter your own")
    page.keyboard.insert_text("3, 0.9")
    press(page, "Use these rolls")
    assert shown(page, "count", "mse") == near(5, np.mean(np.square([0.3, 0.4, 0.6, 0.7, 0.9])))
    assert page.input_value("#ask") == "4"
    assert "Distance (m)" in page.text_content("#fit-chart")
    expect(page.get_by_label("Show the best line")).not_to_be_checked()


def test_on_a_phone_a_challenge_leads_to_run_and_the_path_comes_into_view(visit):
    page = visit("screen=descend", (390, 700))
    press(page, "Set up 0.5")
    page.keyboard.press("Enter")
    assert "Diverging" in page.inner_text("#descend-verdict")
    page.evaluate("scrollTo(0, 0)")
    press(page, "Step")
    for part in ("#run", "#descend-map"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_on_a_phone_a_drive_brings_its_verdict_into_view(visit):
    page = visit("screen=drive", (360, 625))
    press(page, "Drive once")
    expect(page.locator("#drive-verdict")).to_be_in_viewport(ratio=0.5)


def test_bad_rolls_are_named(visit):
    page = visit("screen=fit")
    press(page, "Enter your own")
    for text, message in {
        "1, 30\n2, far": "Line 2, “2, far”",
        "1, 3O\n2, 60\n3, 90": "Line 1",
        "1,30,5\n2,61": "Line 1",
        "Books\tTrial\tDistance\n1\t1\t30\n2\t1\t61": "Books, Roll 1, Roll 2",
        "Books,Roll 1,Roll 2\n1,30,5,31\n2,61,62": "does not match",
        "Books\tRoll 1\tRoll 2\n1\t30\t31\n\t61\t62": "Line 3",
        "1\t1,234\n2\t2,468": "thousands",
        "2, 30\n2, 31": "two different",
        "": "two different",
        "1, 1e99\n2, 3": "larger unit",
    }.items():
        page.fill("#rolls-text", text)
        page.press("#rolls-use", "Enter")
        assert message in page.inner_text("#rolls-error")


def test_the_self_check(visit):
    page = visit("screen=recap")
    page.get_by_label("Lowers it").check()
    assert "uphill" in page.inner_text("#quiz [data-tone=bad]")
    page.get_by_label("Raises it").check()
    assert shown(page, "quiz") == [1, 5]


def test_the_link_and_the_code_restore_the_state(visit):
    page = visit("screen=descend&data=ramp&rolls=1,3%0A2,5%0A4,8.5")
    for name in ("Step", "0.05", "Step", "Step"):
        press(page, name)
    before = page.inner_text("main")
    press(page, "Share")
    code = page.input_value("#share-code")
    page.wait_for_url(page.input_value("#share-link"))
    page.reload()
    assert page.inner_text("main") == before
    visit("")
    press(page, "Share")
    page.fill("#share-paste", code)
    page.press("#share-paste", "Enter")
    assert page.inner_text("main") == before


def test_a_damaged_link_says_so_and_keeps_the_rest(visit):
    page = visit("screen=fit&w=NaN&b=0.1&legs=1_2&data=__proto__&constructor=1")
    assert "w, legs, data, constructor" in page.inner_text("#share-status")
    assert shown(page, "mse") == near(mse(1, 0.1, STOP_DATA))


@pytest.mark.parametrize(
    "size", [(1366, 768), (1366, 625), (360, 740)], ids=["laptop", "chromebook", "phone"]
)
def test_every_screen_fits_and_is_legible(visit, size):
    for screen in SCREENS:
        page = visit(f"screen={screen}", size)
        width, height, smallest = page.evaluate(
            """() => {
                const texts = document.querySelectorAll("main :is(p, text, label, small, button, dt, dd)");
                const ours = [...texts].filter((text) => !text.closest(".js-plotly-plot"));
                const sizes = ours.map((text) => parseFloat(getComputedStyle(text).fontSize));
                const { scrollWidth, scrollHeight } = document.documentElement;
                return [scrollWidth, scrollHeight, Math.min(...sizes)];
            }"""
        )
        assert width == size[0], screen
        assert size[0] < 400 or height == size[1], screen
        assert smallest >= 14, screen


def test_labels_from_a_file_stay_text(visit, tmp_path):
    data = lesson_data()
    ramp = data["datasets"]["ramp"] | {"labels": [MARKUP, "<!-- scripts --> & <b>"]}
    path = tmp_path / "labels.html"
    path.write_text(
        assemble(data | {"datasets": data["datasets"] | {"ramp": ramp}, "opening": "ramp"}), encoding="utf-8"
    )
    page = visit("", path=path)
    assert MARKUP in page.text_content("#fit-chart")
    assert page.locator("img").count() == 0
