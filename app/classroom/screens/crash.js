// Screen 1: pick a speed and brake. Neither a table nor a guess is good enough.

import { Chart, cross, dot, label, padded, segment } from "lesson/charts/chart.js";
import { byId, html, show, verdict } from "lesson/dom.js";
import { MAX_ROWS } from "lesson/model/fields.js";
import { format, metres, metresPerSecond } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { replay } from "lesson/model/replay.js";
import { describe, Scene } from "lesson/charts/scene.js";
import { state, update } from "lesson/model/state.js";

const { speeds, walls, readings, bias, noisy } = page.robot;
const table = new Map(page.datasets[page.robot.data].points);
const scene = new Scene(byId("crash-scene"));
const chart = new Chart(byId("tries-chart"));

/** A try, with the `reading` that the sensor gives for how far it went. */
function attempt([speed, wall], number) {
  const stop = replay("dry", number, speed, wall);
  const slide = readings[number % readings.length][speeds.indexOf(speed)];
  return { ...stop, reading: stop.outcome === "crash" ? wall + bias : slide };
}

byId("speed").max = speeds.at(-1);
byId("wall").append(...walls.map((wall) => html("option", { value: wall }, `${format(wall)} m`)));
byId("clear-tries").addEventListener("click", () => update({ tries: [] }));
byId("brake").addEventListener("click", () => {
  update({ tries: [...state.tries, [state.speed, state.wall]], motion: "braking" });
  scene.play(state.tries.map(attempt).at(-1), state.wall);
});

/** Why the sensor's readings are not the true distances. */
function sensorNote() {
  const errors = [
    bias && `reads everything ${metres(Math.abs(bias))} too ${bias > 0 ? "long" : "short"} (its bias)`,
    noisy && "is a little off at random each time (its noise)",
  ].filter(Boolean);
  return errors.length
    ? `The scene shows true distances. The chart and table use the sensor, which ${errors.join(" and ")}.`
    : "";
}

function listTries(tries) {
  const item = ({ speed, free, crashed }) =>
    html(
      "li",
      { "data-tone": crashed ? "bad" : "good" },
      `${metresPerSecond(speed)}, wall ${format(free)} m`,
    );
  byId("tries").replaceChildren(...tries.map(item).reverse());
}

function drawTries(tries) {
  const faced = [...new Set([state.wall, ...tries.map(({ free }) => free)])];
  const known = state.guess ? [...table] : [];
  const across = { range: padded(speeds), title: "Speed (m/s)" };
  const up = {
    range: padded(
      [Math.max(...faced) + bias, ...table.values(), ...tries.map(({ reading }) => reading)],
      0.2,
    ),
    title: "Sensor's distance (m)",
  };
  const crashes = tries.filter(({ crashed }) => crashed).length;
  chart.draw(
    across,
    up,
    `Distance against speed for ${tries.length} tries, of which ${crashes} crashed.`,
    (x, y, area) => [
      ...faced.flatMap((wall) => [
        segment(area.left, y(wall + bias), area.right, y(wall + bias), "brake-line"),
        label(
          area.left + 0.4 * area.unit,
          y(wall + bias) - 0.3 * area.unit,
          `${format(wall)} m wall`,
          "start tick",
        ),
      ]),
      label(
        area.right - 0.4 * area.unit,
        area.bottom - 0.4 * area.unit,
        `● stopped   ✕ crash${state.guess ? "   ○ table" : ""}`,
        "end halo",
      ),
      ...(state.guess ? [segment(x(0), y(0), x(x.range[1]), y(x.range[1]), "your-line")] : []),
      ...known.flatMap(([speed, distance]) => [
        segment(x(speed), y(speed), x(speed), y(distance), "miss"),
        dot(x(speed), y(distance), "hollow"),
      ]),
      ...tries.map(({ speed, reading, crashed }) =>
        crashed ? cross(x(speed), y(reading), 0.38 * area.unit) : dot(x(speed), y(reading), "safe", 0.42),
      ),
    ],
  );
}

function drawTable() {
  const entry = ([speed, distance]) =>
    html(
      "div",
      speed === state.speed ? { class: "found" } : {},
      html("dt", {}, format(speed)),
      html("dd", {}, distance.toFixed(2)),
    );
  byId("lookup").replaceChildren(
    html("div", {}, html("dt", {}, "m/s"), html("dd", {}, "m")),
    ...[...table].map(entry),
  );
  const worst = Math.max(...[...table].map(([speed, distance]) => Math.abs(speed - distance)));
  show(byId("crash"), {
    speed: metresPerSecond(state.speed),
    sensor: sensorNote(),
    lookup: table.has(state.speed)
      ? `This speed is in the table. But try one in between: it has only ${table.size} entries.`
      : `Not for ${metresPerSecond(state.speed)}: a table is silent about every speed that nobody measured.`,
    guess: state.guess
      ? `It misses by up to ${metres(worst)}. Too long wastes speed, and too short invites a crash.`
      : "",
  });
}

/** The last try. Its verdict stays until the next, whatever is chosen meanwhile. */
function drawStage(last) {
  const status = byId("crash-verdict");
  if (state.motion === "braking") return verdict(status, "plain", "Braking…");
  if (last?.free === state.wall) scene.draw(last, state.wall, 1);
  else scene.draw(attempt([state.speed, state.wall], 0), state.wall, 0);
  if (!last) return verdict(status, "plain", "Will it stop in time? Make your prediction, then brake.");
  const safe = last.outcome === "safe";
  const setUp = `That was from ${metresPerSecond(last.speed)}, with the wall at ${format(last.free)} m.`;
  const reading = safe ? ` The sensor read the slide as ${metres(last.reading)}.` : "";
  const full = state.tries.length >= MAX_ROWS ? " Clear your tries to make more." : "";
  verdict(status, safe ? "good" : "bad", `${describe(last)} ${setUp}${reading}${full}`);
}

export function drawCrash() {
  // The last try is in the state already, but to show it while the robot slides would give the end away.
  const tries = state.tries.map(attempt).slice(0, state.motion === "braking" ? -1 : undefined);
  byId("brake").disabled = state.tries.length >= MAX_ROWS;
  drawTable();
  listTries(tries);
  drawStage(tries.at(-1));
  drawTries(tries);
}
