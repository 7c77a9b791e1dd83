// The scoreboard as one picture: how fast each driver went, against how often it crashed on the same walls.

import { Chart, dot, label, segment, star } from "lesson/charts/chart.js";
import { svg } from "lesson/dom.js";
import { metresPerSecond } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { rival } from "lesson/model/runs.js";

// Heights are square roots, so that one crash is easy to tell from none.
const CRASHES = {
  range: [-2, 11.4],
  title: "Crashes",
  ticks: [0, 5, 25, 100].map(Math.sqrt),
  text: (tick) => String(Math.round(tick ** 2)),
};

function mark({ number, floor, watched }, x, y, unit) {
  const half = 0.55 * unit;
  const shape =
    floor === "dry"
      ? dot(x, y, "", 0.6)
      : svg("rect", { x: x - half, y: y - half, width: 2 * half, height: 2 * half });
  const kind = `run ${floor}${watched ? " watched" : ""}`;
  return svg("g", { class: kind }, shape, label(x, y + 0.3 * unit, number, "tick"));
}

/** Return a function that draws the runs that have met every wall. */
export function tradeOff(element) {
  const chart = new Chart(element);
  return (allRuns) => {
    // The run on show is drawn last, on top.
    const runs = allRuns.filter(({ complete }) => complete).sort((one, other) => one.watched - other.watched);
    // Only the speeds in play are shown, since the challenge is won by a few hundredths.
    const means = [rival, ...runs].map(({ meanSpeed }) => meanSpeed);
    const spare = 0.05 * page.robot.speeds.at(-1);
    const across = {
      range: [Math.min(...means) - spare, Math.max(...means) + spare],
      title: "Mean speed (m/s)",
    };
    const words = runs.map(
      (run) => `Row ${run.number}, ${run.floor}: ${metresPerSecond(run.meanSpeed)}, ${run.crashes} crashes.`,
    );
    chart.draw(
      across,
      CRASHES,
      ["Crashes against mean speed.", ...words].join(" "),
      (x, y, { unit, right }) => {
        const at = ({ meanSpeed, crashes }) => [x(meanSpeed), y(Math.sqrt(crashes))];
        const [left, level] = at(rival);
        return [
          segment(left, level, right, level, "goal"),
          star(left, level, 1.25 * unit, "bottom"),
          ...runs.map((run) => mark(run, ...at(run), unit)),
        ];
      },
    );
  };
}
