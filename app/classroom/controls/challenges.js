// The three challenges of the Descend screen, all on the lesson's 13 stops.

import { CRAWL, crawlSteps, underHandTarget } from "lesson/model/challenges.js";
import { byId, verdict } from "lesson/dom.js";
import { follow, onEntry } from "lesson/controls/inputs.js";
import { state, update } from "lesson/model/state.js";
import { freshOn, lineAt } from "lesson/model/training.js";

const SET_UPS = { hand: { screen: "fit" }, diverge: { rate: 0.5 }, count: { rate: CRAWL.rate } };
const part = (name, selector) => byId(`challenge-${name}`).querySelector(selector);

for (const [name, changes] of Object.entries(SET_UPS)) {
  part(name, "button").addEventListener("click", () => {
    update({
      ...freshOn("lesson"),
      ...lineAt({ w: 0, b: 0 }),
      ...changes,
    });
    if (state.screen !== "descend") return;
    scrollTo(0, 0); // on a phone, the path is far above
    byId("run").focus();
  });
}
onEntry(byId("counted"), "counted", (counted, gesture) => update({ counted }, gesture), "0");
follow(byId("counted"), () => state.counted || "");

export function drawChallenges() {
  for (const [name, done, whyNot] of [
    ["hand", state.beaten, underHandTarget() ? "Not by hand yet." : ""],
    ["diverge", state.exploded, ""],
    ["count", state.counted === crawlSteps, state.counted ? "Not yet" : ""],
  ]) {
    verdict(part(name, "[role=status]"), done ? "good" : "plain", done ? "Done" : whyNot);
  }
}
