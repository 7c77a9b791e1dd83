// The scoreboard as one picture: how fast each driver went, against how often it crashed on the same walls.

import { Chart, dot, label, star } from "lesson/charts/chart.js";
import { svg } from "lesson/dom.js";
import { metresPerSecond } from "lesson/numbers.js";
import { NEAR, nearRival } from "lesson/model/challenges.js";
import { rival } from "lesson/model/runs.js";

const HALF = 0.55; // of a mark, in rem

/** A numbered mark, or a small plain one where there is no room. */
function mark({ number, floor, watched }, [x, y], unit, roomy) {
  const size = roomy ? HALF : 0.2;
  const half = size * unit;
  const shape =
    floor === "dry"
      ? dot(x, y, "", size)
      : svg("rect", { x: x - half, y: y - half, width: 2 * half, height: 2 * half });
  const kind = `run ${floor}${watched ? " watched" : ""}`;
  const text = roomy ? [label(x, y + 0.3 * unit, number, "tick")] : [];
  return svg("g", { class: kind, "data-number": number }, shape, ...text);
}

/** Near the star, each count of crashes has a row of its own. */
const CLOSE_CRASHES = {
  range: [-0.6, rival.crashes + NEAR.crashes + 0.6],
  ticks: [...Array(rival.crashes + NEAR.crashes + 1).keys()],
  height: (crashes) => crashes,
};

/**
 * An axis for all counts, `rems` high. Heights are square roots, so that few crashes are easy to tell apart. A gap of
 * one mark lies above the star's count, so that a line that crashes more never touches the green band.
 */
function allCrashes(rems) {
  const counts = [0, 1, 25, 100];
  const gap = (10 * 2 * HALF) / Math.max(rems - 5 * HALF, 1);
  const height = (crashes) => Math.sqrt(crashes) + (crashes > rival.crashes ? gap : 0);
  const ticks = counts.map(height);
  const text = (tick) => String(counts[ticks.indexOf(tick)]);
  return { range: [-0.8 * gap, 10 + 1.7 * gap], ticks, text, height };
}

/** Return a function that draws the runs that have met every wall, or if `zoomed` the wet ones near the star. */
export function tradeOff(element) {
  const chart = new Chart(element);
  return (allRuns, zoomed) => {
    // The run on show has the first claim to room for its number, and then the latest.
    const runs = allRuns
      .filter((run) => run.complete && (!zoomed || nearRival(run)))
      .sort((one, other) => other.watched - one.watched || other.number - one.number);
    const speeds = [...NEAR.speeds, ...runs.map(({ meanSpeed }) => meanSpeed)];
    const [low, high] = [Math.min(...speeds), Math.max(...speeds)];
    const spare = zoomed ? 0 : 0.06 * (high - low);
    const across = { range: [low - spare, high + spare], title: "Mean speed (m/s)" };
    const rems = chart.area().height / chart.area().unit;
    const up = { ...(zoomed ? CLOSE_CRASHES : allCrashes(rems)), title: "Crashes" };
    const words = runs.map(
      (run) => `Row ${run.number}, ${run.floor}: ${metresPerSecond(run.meanSpeed)}, ${run.crashes} crashes.`,
    );
    const description = ["Crashes against mean speed.", ...words].join(" ");
    chart.draw(across, up, description, (x, y, { unit, right, bottom }) => {
      const at = ({ meanSpeed, crashes }) => [x(meanSpeed), y(up.height(crashes))];
      const [left, top] = [x(rival.meanSpeed + 0.005), at(rival)[1] - HALF * unit];
      const taken = [];
      const marks = runs.map((run) => {
        const place = at(run);
        const apart = (other) =>
          other.some((pixel, axis) => Math.abs(pixel - place[axis]) >= 2 * HALF * unit);
        const roomy = taken.every(apart) && taken.push(place) > 0;
        return mark(run, place, unit, roomy);
      });
      return [
        svg("rect", { x: left, y: top, width: right - left, height: bottom - top, class: "goal" }),
        star(...at(rival), 1.05 * unit, "bottom"),
        ...marks.reverse(),
      ];
    });
  };
}
