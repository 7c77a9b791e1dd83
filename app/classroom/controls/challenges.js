// The three challenges, all on the lesson's 13 stops.

import { Bowl } from "lesson/model/least-squares.js";
import { byId, verdict } from "lesson/dom.js";
import { page } from "lesson/model/page-data.js";
import { follow, onEntry, state, update } from "lesson/model/state.js";
import { chooseData } from "lesson/model/training.js";

const CRAWL = { rate: 0.01, target: 0.001 };

function stepsToCrawl() {
  const bowl = new Bowl(page.datasets.lesson.points);
  let steps = 0;
  for (let line = { w: 0, b: 0 }; bowl.mse(line) >= CRAWL.target; steps++) line = bowl.step(line, CRAWL.rate);
  return steps;
}
const answer = stepsToCrawl();

/** The MSE at which a run should pause, so that the third challenge can be read off. Otherwise 0. */
export function pauseBelow() {
  const counting =
    state.data === "lesson" && state.rate === CRAWL.rate && !state.scaled && !state.w && !state.b;
  return counting ? CRAWL.target : 0;
}

export function bindChallenges(pause) {
  const setUps = {
    hand: { screen: "fit" },
    diverge: { rate: 0.5 },
    count: { rate: CRAWL.rate },
  };
  for (const [name, changes] of Object.entries(setUps)) {
    byId(`challenge-${name}`)
      .querySelector("button")
      .addEventListener("click", () => {
        pause();
        chooseData("lesson", { w: 0, b: 0, scaled: false, ...changes });
        if (state.screen === "descend") byId("run").focus(); // on a phone, it is far above
      });
  }
  onEntry(byId("counted"), "counted", (counted) => update({ counted }));
  follow(byId("counted"), () => state.counted || "");
}

export function drawChallenges() {
  for (const [name, done] of Object.entries({
    hand: state.beaten,
    diverge: state.exploded,
    count: state.counted === answer,
  })) {
    const unfinished = name === "count" && state.counted ? "Not yet" : "";
    verdict(
      byId(`challenge-${name}`).querySelector("[role=status]"),
      done ? "good" : "plain",
      done ? "Done" : unfinished,
    );
  }
}
