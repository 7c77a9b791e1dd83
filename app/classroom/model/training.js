// The chosen data, the learner's line, and the path that descent has taken.

import { datasetOf, remembered } from "lesson/model/datasets.js";
import { MAX_ROWS, MAX_STEPS } from "lesson/model/fields.js";
import { predict } from "lesson/model/least-squares.js";
import { state, update } from "lesson/model/state.js";

export const HAND_TARGET = 0.0005;
const NEARLY_THERE = 10 * HAND_TARGET;
const OVERFLOW = 1e100;
const TOO_LITTLE = 0.1; // of the data's slope or mean. One step of training on the lesson's stops reaches 0.3
const FAR_OFF = 25; // times the error of an untrained line, so misses that are five times as long

export const dataset = () => datasetOf(state);

const walk = remembered((data, w, b, legs) => {
  const path = [{ w, b }];
  for (const [rate, scaled, steps] of legs) {
    const { bowl, into, back } = data.terrains.get(scaled);
    for (
      let step = 0;
      step < steps && path.length <= MAX_STEPS && data.bowl.mse(path.at(-1)) < OVERFLOW;
      step++
    ) {
      path.push(back(bowl.step(into(path.at(-1)), rate)));
    }
  }
  const line = path.at(-1);
  const [first, before, mse] = [path[0], path.at(-2) ?? line, line].map((point) => data.bowl.mse(point));
  const noise = 1e-14 * data.reach ** 2; // a converged error still wobbles in its last digits
  return {
    data,
    path,
    line,
    mse,
    steps: path.length - 1,
    diverging: mse > before * (1 + 1e-9) + noise,
    farOff: mse > FAR_OFF * data.bowl.mse({ w: 0, b: 0 }) + noise,
    exploded: mse > 1e8 * Math.max(first, data.reach ** 2),
    converged: data.bowl.excess(line) <= 1e-9 * data.bowl.lowest + noise,
    exhausted: path.length > MAX_STEPS || mse >= OVERFLOW || legs.length >= MAX_ROWS,
  };
});

export const training = () => walk(dataset(), state.w, state.b, state.legs);

/**
 * Why the line may not choose a speed, in `brief` and in `full`, and whether it `predicts` at all. Undefined if
 * it may. All but the first reason look only at the line, so it makes no difference how it came about.
 */
export function flaw() {
  const { data, line, diverging, farOff } = training();
  const { best, centre } = data.bowl;
  const [flat, low] = [
    line.w <= TOO_LITTLE * best.w,
    predict(line, centre) <= TOO_LITTLE * predict(best, centre),
  ];
  const flaws = [
    [diverging, "diverged", "has diverged", false],
    [farOff, "far off the data", "is far off all the data", false],
    [line.w <= 0, "it must slope up", "says that going faster takes no more room", true],
    [flat, "far too flat", "says that going faster takes hardly more room", true],
    [low, "far too low", "says that a usual stop takes hardly any room", true],
  ];
  const [found, brief, full, predicts] = flaws.find(([applies]) => applies) ?? [];
  return found && { brief, full, predicts };
}

export function setByHand(changes, gesture) {
  const { line: before, mse } = training();
  const line = { ...before, ...changes };
  const helped = state.helped && mse < NEARLY_THERE; // from further away, the fit is the pupil's own
  const beaten = state.data === "lesson" && !helped && dataset().bowl.mse(line) < HAND_TARGET;
  update({ ...line, legs: [], helped, beaten: state.beaten || beaten }, gesture);
}

/** The changes that put the line at a point, with no descent behind it. */
export const lineAt = ({ w, b }) => ({ w, b, legs: [], helped: false });

/** The changes that start afresh on a data set, with any new `grids` of rolls. */
export function freshOn(data, grids = {}) {
  const { fresh } = datasetOf({ ...state, data, ...grids });
  return { data, ...grids, ...fresh, ...lineAt(fresh), best: false, scaled: false };
}

/**
 * The changes for `count` more steps from a state, or for as many as it takes until `done(training)` holds.
 */
export function descended(from, count, done = () => false) {
  const { w, b, legs, rate, scaled } = from;
  const [lastRate, lastScaled, taken] = legs.at(-1) ?? [];
  const extended = (steps) =>
    lastRate === rate && lastScaled === scaled
      ? [...legs.slice(0, -1), [rate, scaled, taken + steps]]
      : [...legs, [rate, scaled, steps]];
  const along = (route) => walk(datasetOf(from), w, b, route);
  const { exhausted, steps } = along(legs);
  if (exhausted) return {};
  let [low, high] = [1, Math.min(count, MAX_STEPS - steps)];
  // Once reached, each reason to stop keeps holding, so bisection finds the first such step.
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (done(along(extended(middle)))) high = middle;
    else low = middle + 1;
  }
  const { diverging, mse } = along(extended(high));
  const exploded = from.exploded || (from.data === "lesson" && rate === 0.5 && diverging && mse > 100);
  return { legs: extended(high), helped: true, exploded };
}
