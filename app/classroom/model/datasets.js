// A data set with all that follows from it: its bowl, where descent starts, and a learning rate that works.

import { Bowl, terrain } from "lesson/model/least-squares.js";
import { rounded } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { counted, leftOut, readGrid } from "lesson/grid/points.js";

/** Wrap a function so that it runs again only when its arguments change. */
export function remembered(compute) {
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, index) => input === inputs[index]))
      last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

/** The data set that a state has chosen. */
export const datasetOf = ({ data, rolls, shared }) => load(data, { ramp: rolls, shared }[data]);

const load = remembered((name, rolls) => {
  const data = { ...(page.datasets[name] ?? page.datasets.ramp) };
  if (rolls) {
    const { labels, points, fits, faults, undecided } = readGrid(rolls);
    const whose = name === "ramp" ? "of your own" : "from a code";
    const own = { points, labels, source: `${counted(points.length, "roll")} ${whose}. ${leftOut(rolls)}` };
    Object.assign(data, fits ? own : { source: `The grid gives no line yet. Shown instead: ${data.source}` });
    data.unfinished = !fits || faults.size > 0 || undecided.length > 0;
  }
  const bowl = new Bowl(data.points);
  const { start } = data;
  const away = [bowl.excess(start) ** 0.5, start.b - bowl.best.b, (start.w - bowl.best.w) * bowl.leverage];
  const inputs = data.points.map(([x]) => x);
  const ask = rounded((data.robot ? 0.35 : 1.2) * Math.max(...inputs), 2);
  return {
    ...data,
    bowl,
    terrains: new Map([false, true].map((scaled) => [scaled, terrain(bowl, scaled)])),
    // How far b ranges to each side of the bottom in the pictures, so that the start is in view.
    reach: 1.25 * Math.max(...away.map(Math.abs), Math.sqrt(bowl.lowest), 1e-6),
    // The state that these data open with.
    fresh: {
      ...(data.robot ? { w: 1, b: 0 } : start), // the robot's stops open on the guess that distance = speed
      rate: Math.min(data.rate, rounded(0.65 * bowl.largestStableRate, 1)),
      ask: inputs.every(Number.isInteger) ? Math.ceil(ask) : ask, // nobody stacks 3.6 books
    },
  };
});
