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

/** The tone and the words for the challenge of beating the safe policy on the wet floor. */
export function againstRival() {
  const entries = scoreboard().filter((run) => run.driver === "line" && run.floor === "wet" && run.complete);
  const sound = entries.filter(({ crashes }) => crashes <= rival.crashes);
  const [best] = sound.sort((one, other) => other.meanSpeed - one.meanSpeed);
  if (!best) return ["plain", entries.length ? "Not yet: too many crashes with your line." : ""];
  const speed = `row ${best.number} has ${metresPerSecond(best.meanSpeed)}`;
  return best.meanSpeed > rival.meanSpeed
    ? ["good", `Done: ${speed}. Would it hold on new walls?`]
    : ["plain", `Not yet: ${speed}.`];
}
