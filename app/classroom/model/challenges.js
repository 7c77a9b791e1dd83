// Whether each challenge is met, and if it only looks so, why not.

import { Bowl } from "lesson/model/least-squares.js";
import { format, metresPerSecond } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { rival, scoreboard } from "lesson/model/runs.js";
import { state } from "lesson/model/state.js";
import { HAND_TARGET, training } from "lesson/model/training.js";

export const CRAWL = { rate: 0.01, target: 0.001 };

function stepsToCrawl() {
  const bowl = new Bowl(page.datasets.lesson.points);
  let steps = 0;
  for (let line = { w: 0, b: 0 }; bowl.mse(line) >= CRAWL.target; steps++) line = bowl.step(line, CRAWL.rate);
  return steps;
}
export const crawlSteps = stepsToCrawl();

export const underHandTarget = () => state.data === "lesson" && training().mse < HAND_TARGET;

/** Whether descent is set to crawl as in the third challenge. */
export const crawling = () => state.data === "lesson" && state.rate === CRAWL.rate;

/** Why this descent's count of steps is not the third challenge's, or "" if it is. */
export function otherCount() {
  const { w, b, legs, scaled } = state;
  if (w || b) return `it starts from (${format(w, 3)}, ${format(b, 3)}), not (0, 0)`;
  if (scaled || legs.some(([, wasScaled]) => wasScaled)) return "its input is scaled";
  return legs.some(([rate]) => rate !== CRAWL.rate) ? "some of its steps had another rate" : "";
}

/** The mean `speeds` around the safe policy's, and the extra `crashes`, within which the challenge is decided. */
export const NEAR = {
  speeds: [-0.0225, 0.0325].map((share) => rival.meanSpeed + share * page.robot.speeds.at(-1)),
  crashes: 3,
};

export const nearRival = ({ floor, meanSpeed, crashes }) =>
  floor === "wet" &&
  meanSpeed > NEAR.speeds[0] &&
  meanSpeed < NEAR.speeds[1] &&
  crashes <= rival.crashes + NEAR.crashes;

export const isEntry = ({ driver, floor, complete }) => driver === "line" && floor === "wet" && complete;

export const wins = (run) => isEntry(run) && run.crashes <= rival.crashes && run.meanSpeed > rival.meanSpeed;

/** The tone and the words for the challenge of beating the safe policy on the wet floor. */
export function againstRival() {
  const entries = scoreboard().filter(isEntry);
  const sound = entries.filter(({ crashes }) => crashes <= rival.crashes);
  const [best] = sound.sort((one, other) => other.meanSpeed - one.meanSpeed);
  if (!best) return ["plain", entries.length ? "Not yet: too many crashes." : ""];
  const speed = `row ${best.number} has ${metresPerSecond(best.meanSpeed)}.`;
  return wins(best) ? ["good", `Done: ${speed}`] : ["plain", `Not yet: ${speed}`];
}
