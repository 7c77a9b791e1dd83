// The live numbers, as text for the `data-show` elements.

import { maxSafeSpeed, predict } from "lesson/model/least-squares.js";
import { format, metresPerSecond } from "lesson/numbers.js";
import { state } from "lesson/model/state.js";
import { flaw, training } from "lesson/model/training.js";

/** Split a label such as "Speed (m/s)" into its name and its unit. */
function parts(label) {
  const [, name, unit] = label.match(/^(.+?)\s*\((.+)\)$/) ?? [label, label, ""];
  return { name: name.toLowerCase(), unit };
}

export const lineText = ({ w, b }, x, digits = 4) =>
  `${format(w, digits)} × ${x} ${b < 0 ? "−" : "+"} ${format(Math.abs(b), digits)}`;

export function readouts() {
  const { data, line, mse, steps } = training();
  const [x, y] = data.labels.map(parts);
  const { dw, db } = data.bowl.gradients(line);
  const { bowl, into, back } = data.terrains.get(state.scaled);
  const next = back(bowl.step(into(line), state.rate));
  const { brief, predicts = true } = flaw() ?? {};
  return {
    equation: `${y.name} = ${lineText(line, x.name)}`,
    w: format(line.w),
    b: format(line.b),
    count: data.points.length,
    mse: format(mse),
    sum: format(mse * data.points.length),
    rmse: `${format(Math.sqrt(mse))} ${y.unit}`,
    lowest: format(data.bowl.lowest),
    dw: format(dw),
    db: format(db),
    stepRule: `− ${format(state.rate)} × ${state.scaled ? "scaled " : ""}gradient`,
    next: `w ${format(next.w)}, b ${format(next.b)}`,
    steps: format(steps, 9),
    limit: format(bowl.largestStableRate),
    allowed: brief ? `none: ${brief}` : metresPerSecond(maxSafeSpeed(line, 1, state.margin)),
    margin: format(state.margin),
    source: data.source,
    askUnit: x.unit || x.name,
    prediction: predicts ? `${format(predict(line, state.ask))} ${y.unit}` : `none: ${brief}`,
  };
}
