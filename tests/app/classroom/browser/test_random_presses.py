"""A seeded pupil presses whatever is in view. No figures may disagree, and Undo reaches every state."""

import json
import random
import re
from collections import Counter
from urllib.parse import parse_qsl

import numpy as np
import pytest
from built_lesson import PASTE, SCREENS, WORK, code_of, lesson_data, numbers_in

from brakelab.learning import max_safe_speed, mse

SEED, PRESSES, GESTURES = 0, 250, 90
TYPED = ["0", "0,01", "0.5", "0.81", "0.07", "2", "-1", "735", "1e9", "x", ""]
ROLLS = ["1\t30\n2\t61\n4\t118", "Books\tGroup\tRoll 1\n1\t2\t0,3\n3\t2\t0,8", "1\t34,5\n\t99,5"]
CODES = [
    "screen=drive&floor=wet",
    "screen=descend&w=0&b=0&rate=0.5",
    "w=05",
    "data=ramp&rolls=1,2%0A3,5&answers=0_2",
]
# The controls that are meant to take work away.
CLEARS = {"clear-tries": ["tries"], "clear-runs": ["runs"], "start-again": WORK, "undo": WORK, "redo": WORK}

# Works one control, and returns its name and all that the page then shows.
PRESS = """({ pick, share, typed, rolls, code, id }, paste) => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const byId = (name) => document.getElementById(name);
    const usable = (control) => control.checkVisibility() && !control.matches(":disabled, .grip");
    const controls = all("main :is(button, input, select), .top button").filter(usable);
    // Pupils favour the big blue buttons.
    controls.push(...all("main .primary").filter(usable).flatMap((button) => Array(5).fill(button)));
    let control = id ? byId(id) : controls[Math.floor(pick * controls.length)];
    const send = (type) => control.dispatchEvent(new Event(type, { bubbles: true }));
    const enter = (...values) => values.forEach((value) => ((control.value = value), send("input")));
    const along = (part) => +control.min + part * (control.max - control.min);
    const inGrid = Boolean(control.closest("#rolls"));
    if (control.type === "range") enter(along(share / 2), along(share));
    else if (control.type === "text" && inGrid && share < 0.5) paste(control, rolls);
    else if (control.type === "text") enter(typed.slice(0, 1), typed);
    else if (control.options) enter(control.options[Math.floor(share * control.length)].value);
    else control.click();
    ["change", "blur", "focusout"].forEach(send);
    if (byId("share").open) {
        byId("share-paste").value = code;
        byId("share-load").requestSubmit();
    }
    for (const dialog of all("dialog")) dialog.close();
    byId("share-work").dispatchEvent(new Event("input"));
    const screen = document.querySelector(".screen:not([hidden])");
    const texts = (selector, root) => all(selector, root).map((element) => element.textContent);
    const marks = ["#tries-chart", "#drive-chart"].flatMap((chart) => [`${chart} .cross`, `${chart} .safe`]);
    const readouts = all("[data-show]", screen).map((part) => [part.dataset.show, part.textContent]);
    return {
        control: inGrid ? "rolls" : control.id || control.name,
        code: byId("share-code").value,
        nonsense: /NaN|Infinity|∞|undefined|null/.test(screen.textContent + byId("share-code").value),
        shown: Object.fromEntries(readouts),
        line: all(".number[data-line]", screen).map((box) => box.value).join(" "),
        marks: [...marks, ".run"].map((selector) => all(selector).length),
        tries: all("#tries li").map((item) => item.dataset.tone),
        rows: all("#scoreboard tr").reverse().map((row) => texts("td", row).slice(1).map(Number)),
        watched: texts("#scoreboard .found td").slice(1).map(Number),
        tone: screen.querySelector(".verdict")?.dataset.tone,
        mayDrive: !byId("drive-all").disabled,
    };
}"""
# All in one call, since painting between the presses would take most of the time.
PRESS_ALL = f"(draws) => JSON.stringify(draws.map((draw) => ({PRESS})(draw, {PASTE})))"


def rows_of(fields, name):
    return [tuple(row.split("_")) for row in fields.get(name, "").split("*") if row]


def pieces_of_work(fields):
    """Count all that a pupil has made, so that more work is always a larger count."""
    pieces = Counter(
        (name, fields[name]) for name in ("rolls", "beaten", "exploded", "counted") if name in fields
    )
    pieces.update((name, row) for name in ("tries", "answers") for row in rows_of(fields, name))
    pieces.update({("runs", row[:5] + row[6:]): int(row[5]) for row in rows_of(fields, "runs")})
    return pieces


def check_the_line(seen, fields):
    shown = {name: numbers_in(text) for name, text in seen["shown"].items()}
    data = lesson_data()["datasets"].get(fields.get("data", "lesson"), {})
    line = numbers_in(seen["line"]) or shown.get("w", []) + shown.get("b", [])
    if "mse" in shown and data and not (fields.get("data") == "ramp" and "rolls" in fields):
        rounding = 1e-3 * (abs(line[0]) * np.max(data["points"]) + abs(line[1]))
        assert shown["mse"][0] ** 0.5 == pytest.approx(
            mse(*line, data["points"]) ** 0.5, rel=5e-3, abs=rounding
        )
    if fields["screen"] == "fit":
        (error,), (count,) = shown["mse"], shown["count"]
        assert [shown["sum"][0] / count, shown["rmse"][0] ** 2] == pytest.approx([error] * 2, rel=0.02)
        assert error >= shown["lowest"][0]
        if data.get("robot") and shown["allowed"]:
            assert line[0] > 0 and error < 30 and shown["prediction"]
            assert shown["allowed"][0] == pytest.approx(max_safe_speed(*line, 1, *shown["margin"]), abs=0.051)
    if fields["screen"] == "drive" and "driver" not in fields and seen["mayDrive"]:
        assert data["robot"] and line[0] > 0 and mse(*line, data["points"]) < 30


def check_the_stops(seen, fields):
    if fields["screen"] == "crash":
        assert len(seen["tries"]) == len(rows_of(fields, "tries"))
        assert seen["marks"][:2] == [seen["tries"].count(tone) for tone in ("bad", "good")]
        assert seen["tone"] == [*seen["tries"], "plain"][0]
    if fields["screen"] == "drive":
        drives = [int(row[5]) for row in rows_of(fields, "runs")]
        assert [safe + crashes for safe, crashes, _ in seen["rows"]] == drives
        safe, crashes = seen["watched"][:2] or (0, 0)
        assert numbers_in(seen["shown"]["tally"]) == [safe, crashes]
        star = numbers_in(seen["shown"]["rival"])[0]
        charted = [
            "zoom" not in fields or (row[4] == "wet" and crashed <= 3 and -0.045 < speed - star < 0.065)
            for row, (stopped, crashed, speed) in zip(rows_of(fields, "runs"), seen["rows"], strict=True)
            if stopped + crashed == 100
        ]
        assert seen["marks"][2:] == [crashes, safe, sum(charted)]
        assert seen["tone"] != "bad" or crashes


def random_draws(page, seed, count):
    dice = random.Random(f"{seed} {page.context.browser.browser_type.name}")  # each browser takes its own way
    choices = {"typed": TYPED, "rolls": ROLLS, "code": CODES}
    return [
        {name: dice.choice(options) for name, options in choices.items()}
        | {name: dice.random() for name in ("pick", "share")}
        for _ in range(count)
    ]


def play(page, draws):
    return json.loads(page.evaluate(PRESS_ALL, draws))


def test_random_presses(visit):
    page = visit("", load=True)
    before, happened = Counter(), set()
    for seen in play(page, random_draws(page, SEED, PRESSES)):
        control, fields = seen["control"], dict(parse_qsl(seen["code"]))
        assert not seen["nonsense"], seen["code"]
        check_the_line(seen, fields)
        check_the_stops(seen, fields)
        work = pieces_of_work(fields)
        may_change = CLEARS.get(control, ["answers" if control.startswith("question") else control])
        assert {name for name, _ in before - work} <= set(may_change), control
        before = work
        happened |= {control, fields["screen"], *(name for name, _ in work)}
    assert happened >= {*SCREENS, "undo", "share-open", "rolls", "tries", "runs", "answers"}


def test_every_gesture_is_one_step_of_a_history_that_survives_a_reload(visit):
    """The page is held to two plain stacks of codes."""
    page = visit("screen=rolls", load=True)
    past, present, future = [], code_of(page), []
    draws = random_draws(page, SEED, GESTURES)
    for index in range(10, GESTURES - 3, 20):
        draws[index : index + 3] = [{"id": "undo"}, {"id": "undo"}, {"id": "redo"}]
    for seen in play(page, draws):
        code = seen["code"]
        if seen["control"] == "undo":
            future.append(present)
            assert code == past.pop()
        elif seen["control"] == "redo":
            past.append(present)
            assert code == future.pop()
        elif code != present:
            past.append(present)
            only_looked = len({re.sub(r"screen=\w+", "", text) for text in (code, present)}) == 1
            future = future if only_looked else []
        present = code
    assert len(past) > GESTURES / 3
    states = [*past, present, *reversed(future)]
    for button, expected in (("undo", past[::-1]), ("redo", states[1:])):
        page.reload()
        assert [seen["code"] for seen in play(page, [{"id": button}] * len(expected))] == expected
        assert page.is_disabled(f"#{button}")
