// Screen 4: gradient descent, a step at a time or running.

import { CRAWL, crawling, otherCount } from "lesson/model/challenges.js";
import { drawChallenges } from "lesson/controls/challenges.js";
import { contourMap } from "lesson/charts/contour-map.js";
import { all, byId, html, reducedMotion, setText, verdict } from "lesson/dom.js";
import { errorChart } from "lesson/charts/error-chart.js";
import { lineChart } from "lesson/charts/line-chart.js";
import { MAX_STEPS } from "lesson/model/fields.js";
import { format, rounded } from "lesson/numbers.js";
import { follow } from "lesson/controls/inputs.js";
import { amend, state, update } from "lesson/model/state.js";
import { Surface } from "lesson/charts/surface.js";
import { dataset, descended, lineAt, training } from "lesson/model/training.js";

const drawMap = contourMap(byId("descend-map"));
const surface = new Surface(byId("descend-surface"));
const drawLine = lineChart(byId("descend-chart"));
const drawError = errorChart(byId("error-chart"));
const slider = byId("rate-slider");
let request; // of the next frame

/** Run slowly at first, when each step is worth seeing, and ever faster along the valley. */
function run() {
  // A run pauses where the third challenge can be read off.
  const startedAbove = training().mse >= CRAWL.target;
  const done = ({ converged, exploded, diverging, exhausted, mse }) =>
    converged || exhausted || (exploded && diverging) || (startedAbove && crawling() && mse < CRAWL.target);
  let [taken, owed, last] = [1, 0, performance.now()];
  const tick = () => {
    if (state.motion !== "descent") return;
    const now = performance.now();
    const perSecond = training().diverging ? Math.max(5, taken / 5) : Math.max(4, taken);
    owed += reducedMotion() ? MAX_STEPS : (perSecond * Math.min(now - last, 200)) / 1000;
    const count = Math.floor(owed);
    [taken, owed, last] = [taken + count, owed - count, now];
    request = requestAnimationFrame(tick);
    if (count && !done(training())) amend(descended(state, count, done));
    if (done(training())) amend({ motion: null });
  };
  cancelAnimationFrame(request);
  update({ ...descended(state, 1), motion: "descent" });
  tick();
}

byId("run").addEventListener("click", () => (state.motion ? amend({ motion: null }) : run()));
byId("step").addEventListener("click", () => update({ ...descended(state, 1), motion: null }));
byId("reset").addEventListener("click", () => update(lineAt(dataset().start)));
slider.addEventListener("input", () => update({ rate: rounded(10 ** slider.value, 2) }, slider));
follow(slider, () => Math.log10(state.rate));
byId("rates").addEventListener(
  "click",
  ({ target }) => target.value && update({ rate: Number(target.value) }),
);

/** A setting with which descent does reach the bottom of this bowl. */
function remedy({ bowl, fresh }) {
  if (state.scaled) return "run at a rate of 0.5";
  // Each step along the valley's floor covers this share of the way that is left.
  const share = 2 * fresh.rate * bowl.spread ** 2 * bowl.largestStableRate;
  const plainWorks = share * MAX_STEPS > 20;
  return plainWorks ? `run at a rate of ${format(fresh.rate)}` : "scale the input and run at a rate of 0.5";
}

function progress() {
  const { data, steps, mse, diverging, farOff, converged, exhausted } = training();
  const unstable = state.rate > data.terrains.get(state.scaled).bowl.largestStableRate;
  const cases = [
    [
      diverging,
      "bad",
      "Diverging! Each step jumps across the valley and lands higher. Reset, and lower the rate.",
    ],
    [
      exhausted && !converged,
      "bad",
      `That is all the steps this page will take. Reset, then ${remedy(data)}.`,
    ],
    [
      farOff,
      "bad",
      "This line is far off all the data, so it predicts nothing. Reset, or run at a low rate.",
    ],
    [
      unstable,
      "plain",
      converged
        ? "This is the best line, but at this rate the smallest nudge would explode. Reset, and run to see it."
        : "This rate is too high for this bowl: each step will overshoot the valley. Run to see it.",
    ],
    [converged, "good", "At the bottom. The ground is flat here, so this is the best line."],
    [
      crawling() && otherCount(),
      "plain",
      `This run does not count for challenge 3: ${otherCount()}. Press Set up 0.01.`,
    ],
    [
      !state.motion && crawling() && mse < CRAWL.target,
      "good",
      `The MSE is under ${CRAWL.target}. How many steps did that take?`,
    ],
    [
      state.scaled,
      "plain",
      "Scaled: the input has its mean taken away and is divided by its spread. The bowl is now round.",
    ],
    [steps, "plain", "The path drops into the valley, then crawls along it."],
    [true, "plain", "Press Step to take one step downhill from your line, or Run to keep stepping."],
  ];
  return cases.find(([applies]) => applies).slice(1);
}

function drawRates({ rates, terrains }) {
  if (
    all("button", byId("rates"))
      .map(({ value }) => value)
      .join() !== rates.join()
  ) {
    byId("rates").replaceChildren(
      ...rates.map((value) => html("button", { type: "button", class: "small", value }, format(value))),
    );
  }
  for (const button of all("button", byId("rates"))) button.ariaPressed = Number(button.value) === state.rate;
  slider.min = Math.floor(Math.log10(terrains.get(false).bowl.largestStableRate)) - 2;
  slider.ariaValueText = format(state.rate);
  const stable =
    (Math.log10(terrains.get(state.scaled).bowl.largestStableRate) - slider.min) / (slider.max - slider.min);
  slider.style.setProperty("--stable", stable);
}

export function drawDescend() {
  const { data } = training();
  setText(byId("run"), state.motion ? "Pause" : "Run");
  setText(byId("reset"), `Reset to (${data.start.w}, ${data.start.b})`);
  verdict(byId("descend-verdict"), ...progress());
  drawRates(data);
  drawChallenges();
  byId("descend-map").hidden = state.solid;
  byId("descend-surface").hidden = !state.solid;
  if (state.solid) surface.draw(state.scaled);
  else drawMap(state.scaled);
  drawLine();
  drawError();
}
