// Screen 1: pick a speed and brake. Neither a table nor a guess is good enough.

import { Chart, cross, dot, label, padded, segment } from "lesson/charts/chart.js";
import { byId, html, show, verdict } from "lesson/dom.js";
import { MAX_ROWS } from "lesson/model/link.js";
import { format, metres, metresPerSecond } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { replay } from "lesson/model/replay.js";
import { describe, Scene } from "lesson/charts/scene.js";
import { state, update } from "lesson/model/state.js";

const { speeds, walls, readings, bias } = page.robot;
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
  scene.finish?.();
  const earlier = state.tries.length < MAX_ROWS ? state.tries : [];
  const chosen = [state.speed, state.wall];
  verdict(byId("crash-verdict"), "plain", "Braking…");
  scene.play(attempt(chosen, earlier.length), state.wall, () => update({ tries: [...earlier, chosen] }));
});

function drawTries(tries) {
  const wall = state.wall + bias;
  const known = state.guess ? [...table] : [];
  const across = { range: padded(speeds), title: "Speed (m/s)" };
  const up = {
    range: padded([wall, ...table.values(), ...tries.map(({ reading }) => reading)], 0.2),
    title: "Sensor's distance (m)",
  };
  const crashes = tries.filter(({ crashed }) => crashed).length;
  chart.draw(
    across,
    up,
    `Distance against speed for ${tries.length} tries, of which ${crashes} crashed.`,
    (x, y, area) => [
      segment(area.left, y(wall), area.right, y(wall), "brake-line"),
      label(
        area.left + 0.4 * area.unit,
        y(wall) - 0.4 * area.unit,
        `wall reads ${metres(wall)}`,
        "start tick",
      ),
      label(
        area.left + 0.4 * area.unit,
        area.top + area.unit,
        `● safe   ✕ crash${state.guess ? "   ○ table" : ""}`,
        "start halo",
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
    bias: bias ? `its sensor reads ${metres(Math.abs(bias))} ${bias > 0 ? "long" : "short"}` : "",
    lookup: table.has(state.speed)
      ? `This speed is in the table. But try one in between: it has only ${table.size} entries.`
      : `Not for ${metresPerSecond(state.speed)}: a table is silent about every speed that nobody measured.`,
    guess: state.guess
      ? `It misses by up to ${metres(worst)}. Too long wastes speed, and too short invites a crash.`
      : "",
  });
}

export function drawCrash() {
  const tries = state.tries.map(attempt);
  drawTable();
  drawTries(tries);
  if (scene.finish) return;
  const last = tries.at(-1);
  if (last?.speed === state.speed && last.free === state.wall) {
    const reading = last.outcome === "safe" ? ` Its sensor read ${metres(last.reading)}.` : "";
    verdict(byId("crash-verdict"), last.outcome === "safe" ? "good" : "bad", describe(last) + reading);
    scene.draw(last, state.wall, 1);
  } else {
    verdict(byId("crash-verdict"), "plain", "Will it stop in time? Make your prediction, then brake.");
    scene.draw(attempt([state.speed, state.wall], tries.length), state.wall, 0);
  }
}
