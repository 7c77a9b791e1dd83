// The chosen data, the learner's line, and the path that descent has taken.

import { loadDataset, remembered } from "lesson/model/datasets.js";
import { MAX_ROWS, MAX_STEPS } from "lesson/model/link.js";
import { state, update } from "lesson/model/state.js";

export const HAND_TARGET = 0.0005;
const OVERFLOW = 1e100;

export const dataset = () => loadDataset(state.data, state.rolls);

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
    exploded: mse > 1e8 * Math.max(first, data.reach ** 2),
    converged: data.bowl.excess(line) <= 1e-9 * data.bowl.lowest + noise,
    exhausted: path.length > MAX_STEPS || mse >= OVERFLOW || legs.length >= MAX_ROWS,
  };
});

export const training = () => walk(dataset(), state.w, state.b, state.legs);

export function setByHand(changes) {
  const line = { ...training().line, ...changes };
  const beaten = state.data === "lesson" && !state.helped && dataset().bowl.mse(line) < HAND_TARGET;
  update({ ...line, legs: [], beaten: state.beaten || beaten });
}

export const reset = () => update({ ...dataset().start, legs: [], helped: false });

export function chooseData(name, changes = {}) {
  const { fresh } = loadDataset(name, changes.rolls ?? state.rolls);
  update({ data: name, ...fresh, legs: [], helped: false, best: false, ...changes });
}

/** The legs after so many more steps at the chosen rate. */
function extended(count) {
  const [rate, scaled, steps] = state.legs.at(-1) ?? [];
  return rate === state.rate && scaled === state.scaled
    ? [...state.legs.slice(0, -1), [rate, scaled, steps + count]]
    : [...state.legs, [state.rate, state.scaled, count]];
}

/** Take `count` steps, or stop at the first after which `done(training)` holds. Return whether it does. */
export function descend(count, done = () => false) {
  if (training().exhausted) return true;
  const after = (steps) => walk(dataset(), state.w, state.b, extended(steps));
  let [low, high] = [1, Math.min(count, MAX_STEPS - training().steps)];
  // Once reached, each reason to stop keeps holding, so bisection finds the first such step.
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (done(after(middle))) high = middle;
    else low = middle + 1;
  }
  const { diverging, mse } = after(high);
  const exploded =
    state.exploded || (state.data === "lesson" && state.rate === 0.5 && diverging && mse > 100);
  update({ legs: extended(high), helped: true, exploded });
  return done(training());
}
