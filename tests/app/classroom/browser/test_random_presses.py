"""A seeded pupil presses whatever is in view. No work may be lost, and no figure may contradict another."""

import json
import random
from collections import Counter
from urllib.parse import parse_qsl

import numpy as np
import pytest
from built_lesson import SCREENS, WORK, lesson_data, numbers_in

from brakelab.learning import max_safe_speed, mse

PRESSES = 250
TYPED = ["0", "0,01", "0.5", "0.81", "0.07", "2", "-1", "735", "1e9", "x", ""]
ROLLS = ["1, 30\n2, 61\n4, 118", "1\t0,3\n3\t0,8", "1\t34,5\n\t99,5"]
CODES = [
    "screen=drive&floor=wet",
    "screen=descend&w=0&b=0&rate=0.5",
    "w=05",
    "data=ramp&rolls=1,2%0A3,5&answers=0_2",
]
# The controls that are meant to take work away. Undo must bring it back.
CLEARS = {"clear-tries": ["tries"], "clear-runs": ["runs"], "start-again": WORK, "rolls-use": ["rolls"]}

# Works one control, and returns its name and all that the page then shows.
PRESS = """({ pick, share, typed, rolls, code, id }) => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const byId = (name) => document.getElementById(name);
    const usable = (control) => control.checkVisibility() && !control.matches(":disabled, .grip");
    const controls = all("main :is(button, input, select), .top button:not(#undo)").filter(usable);
    // Pupils favour the big blue buttons.
    controls.push(...all("main .primary").filter(usable).flatMap((button) => Array(5).fill(button)));
    let control = id ? byId(id) : controls[Math.floor(pick * controls.length)];
    const enter = (value) => Object.assign(control, { value }).dispatchEvent(new Event("input"));
    if (control.type === "range") enter(+control.min + share * (control.max - control.min));
    else if (control.type === "text") enter(typed);
    else if (control.options) enter(control.options[Math.floor(share * control.length)].value);
    else control.click();
    control.dispatchEvent(new Event("blur"));
    if (byId("rolls").open) {
        byId("rolls-text").value = rolls;
        (control = byId("rolls-use")).click();
    }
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
        control: control.id || control.name,
        code: byId("share-code").value,
        nonsense: /NaN|Infinity|∞|undefined|null/.test(screen.textContent + byId("share-code").value),
        shown: Object.fromEntries(readouts),
        line: all(".number[data-line]", screen).map((box) => Number(box.value)),
        marks: [...marks, ".run"].map((selector) => all(selector).length),
        tries: all("#tries li").map((item) => item.dataset.tone),
        rows: all("#scoreboard tr").reverse().map((row) => texts("td", row).slice(1).map(Number)),
        watched: texts("#scoreboard .found td").slice(1).map(Number),
        tone: screen.querySelector(".verdict")?.dataset.tone,
        mayDrive: !byId("drive-all").disabled,
    };
}"""
# All in one call, since painting between the presses would take most of the time.
PRESS_ALL = f"""([draws, clears]) => {{
    const [press, log] = [{PRESS}, []];
    const content = (seen) => seen?.code.replace(/screen=\\w+/, "");
    for (const draw of draws) {{
        const [before, seen] = [log.at(-1), press(draw)];
        log.push(seen);
        if (before && clears.includes(seen.control) && content(seen) !== content(before) && draw.regret < 0.8)
            log.push(press({{ id: "undo" }}));
    }}
    return JSON.stringify(log);
}}"""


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
    line = seen["line"] or shown.get("w", []) + shown.get("b", [])
    if "mse" in shown and data and not (fields.get("data") == "ramp" and "rolls" in fields):
        rounding = 1e-3 * (abs(line[0]) * np.max(data["points"]) + abs(line[1]))
        assert shown["mse"][0] ** 0.5 == pytest.approx(
            mse(*line, data["points"]) ** 0.5, rel=5e-3, abs=rounding
        )
    if fields["screen"] == "fit":
        (error,), (count,) = shown["mse"], shown["count"]
        assert [shown["sum"][0] / count, shown["rmse"][0] ** 2] == pytest.approx([error] * 2, rel=0.02)
        assert error >= shown["lowest"][0]
        if data.get("robot") and shown["safeSpeed"]:
            assert line[0] > 0 and error < 30 and shown["prediction"]
            assert shown["safeSpeed"][0] == pytest.approx(
                max_safe_speed(*line, 1, *shown["margin"]), abs=0.051
            )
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
        assert seen["marks"][2:] == [crashes, safe, drives.count(100)]
        assert seen["tone"] != "bad" or crashes


def test_random_presses(visit):
    page = visit("", load=True)
    dice = random.Random(page.context.browser.browser_type.name)  # each browser takes its own way
    choices = {"typed": TYPED, "rolls": ROLLS, "code": CODES}
    draws = [
        {name: dice.choice(options) for name, options in choices.items()}
        | {name: dice.random() for name in ("pick", "share", "regret")}
        for _ in range(PRESSES)
    ]
    works, happened = [Counter()], set()
    for seen in json.loads(page.evaluate(PRESS_ALL, [draws, list(CLEARS)])):
        control, fields = seen["control"], dict(parse_qsl(seen["code"]))
        assert not seen["nonsense"], seen["code"]
        check_the_line(seen, fields)
        check_the_stops(seen, fields)
        work = pieces_of_work(fields)
        if control == "undo":
            assert work == works[-2]
        else:
            may_change = CLEARS.get(control, ["answers" if control.startswith("question") else control])
            assert {name for name, _ in works[-1] - work} <= set(may_change), control
        works.append(work)
        happened |= {control, fields["screen"], *(name for name, _ in work)}
    assert happened >= {*SCREENS, "undo", "share-open", "rolls", "tries", "runs", "answers"}
