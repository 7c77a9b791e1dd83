// Training on the Drive screen. It carries on from the pupil's own line, at a rate that is known to work.

import { datasetOf } from "lesson/model/datasets.js";
import { byId } from "lesson/dom.js";
import { MAX_STEPS } from "lesson/model/fields.js";
import { page } from "lesson/model/page-data.js";
import { state, update } from "lesson/model/state.js";
import { dataset, descended, freshOn, lineAt, training } from "lesson/model/training.js";

const ZERO = lineAt({ w: 0, b: 0 });

/** The changes, if any are needed, that make the line one about the robot's stops. */
export const onRobotData = () => (dataset().robot ? {} : { ...freshOn(page.robot.data), ...ZERO });

function train(count) {
  const { data, line, exhausted, farOff } = training();
  const start = data.robot && exhausted ? (farOff ? ZERO : lineAt(line)) : onRobotData();
  const from = { ...state, ...start };
  const steps = descended(
    { ...from, rate: datasetOf(from).fresh.rate, scaled: false },
    count,
    (at) => at.converged,
  );
  update({ ...start, ...steps });
}

byId("half-train").addEventListener("click", () => train(1));
byId("train").addEventListener("click", () => train(MAX_STEPS));
byId("untrain").addEventListener("click", () => update({ ...onRobotData(), ...ZERO }));
