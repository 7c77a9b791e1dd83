// Screen 2: fit a line by hand.

import { underHandTarget } from "lesson/model/challenges.js";
import { all, byId, setText } from "lesson/dom.js";
import { lineChart } from "lesson/charts/line-chart.js";
import { lineSliders } from "lesson/controls/line-sliders.js";
import { clamp } from "lesson/numbers.js";
import { state } from "lesson/model/state.js";
import { HAND_TARGET, training } from "lesson/model/training.js";

const drawChart = lineChart(byId("fit-chart"), true);
const fitSliders = lineSliders(byId("fit"));
const PRAISE = [
  [1.05, "That is as good as a line gets."],
  [2, "Very close. Nudge one end at a time."],
  [20, "Getting warm."],
  [Infinity, "A miss is prediction − measurement. Shrink the biggest first."],
];

const challenge = () =>
  state.beaten
    ? `✓ Under ${HAND_TARGET}, and the first challenge is yours.`
    : `Under ${HAND_TARGET}, but not by hand: descent or the map found this line. For the challenge, drag it well away and bring it back yourself.`;

export function drawFit() {
  const { data, mse } = training();
  drawChart(state.squares);
  fitSliders();
  for (const row of all("[data-robot]")) row.hidden = !data.robot;
  const floor = data.bowl.lowest + 1e-9 * data.reach ** 2;
  const closeness = 1 - Math.log(mse / floor) / Math.log((floor + data.reach ** 2) / floor);
  byId("fit-meter").style.width = `${100 * clamp(closeness, 0.01, 1)}%`;
  setText(
    byId("fit-verdict"),
    underHandTarget() ? challenge() : PRAISE.find(([ratio]) => mse <= ratio * floor)[1],
  );
}
