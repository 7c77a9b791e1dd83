// Screen 4: gradient descent, a step at a time or running.

import { bindChallenges, drawChallenges, pauseBelow } from "lesson/controls/challenges.js";
import { contourMap } from "lesson/charts/contour-map.js";
import { all, byId, html, reducedMotion, setText, verdict } from "lesson/dom.js";
import { errorChart } from "lesson/charts/error-chart.js";
import { lineChart } from "lesson/charts/line-chart.js";
import { MAX_STEPS } from "lesson/model/link.js";
import { format, rounded } from "lesson/numbers.js";
import { follow, state, update } from "lesson/model/state.js";
import { Surface } from "lesson/charts/surface.js";
import { descend, reset, training } from "lesson/model/training.js";

const drawMap = contourMap(byId("descend-map"));
const surface = new Surface(byId("descend-surface"));
const drawLine = lineChart(byId("descend-chart"));
const drawError = errorChart(byId("error-chart"));
const slider = byId("rate-slider");
let request = null; // of the next frame, while running

function pause() {
  cancelAnimationFrame(request);
  request = null;
}

/** Run slowly at first, when each step is worth seeing, and ever faster along the valley. */
function run() {
  const startedAbove = training().mse >= pauseBelow();
  const done = ({ converged, exploded, diverging, mse }) =>
    converged || (exploded && diverging) || (startedAbove && mse < pauseBelow());
  let [taken, owed, last] = [0, 1, performance.now()];
  const tick = () => {
    const now = performance.now();
    const perSecond = training().diverging ? Math.max(5, taken / 5) : Math.max(4, taken);
    owed += reducedMotion() ? MAX_STEPS : (perSecond * Math.min(now - last, 200)) / 1000;
    const count = Math.floor(owed);
    [taken, owed, last] = [taken + count, owed - count, now];
    request = requestAnimationFrame(tick);
    if (state.screen !== "descend" || (count && descend(count, done))) {
      pause();
      update();
    }
  };
  tick();
}

function onPress(id, action) {
  byId(id).addEventListener("click", () => {
    const wasRunning = request !== null;
    pause();
    action(wasRunning);
    update();
    byId("path").scrollIntoView({ block: "nearest" });
  });
}
onPress("run", (wasRunning) => wasRunning || run());
onPress("step", () => descend(1));
onPress("reset", () => reset());
slider.addEventListener("input", () => update({ rate: rounded(10 ** slider.value, 2) }));
follow(slider, () => Math.log10(state.rate));
byId("rates").addEventListener(
  "click",
  ({ target }) => target.value && update({ rate: Number(target.value) }),
);
bindChallenges(pause);

function progress() {
  const { steps, mse, diverging, converged, exhausted } = training();
  if (diverging)
    return [
      "bad",
      "Diverging! Each step jumps across the valley and lands higher. Reset, and lower the rate.",
    ];
  if (converged) return ["good", "At the bottom. The ground is flat here, so this is the best line."];
  if (exhausted)
    return [
      "bad",
      "That is all the steps this page will take. Reset, then raise the rate or scale the input.",
    ];
  if (request === null && mse < pauseBelow())
    return ["good", `The MSE is under ${pauseBelow()}. How many steps did that take?`];
  if (state.scaled)
    return [
      "plain",
      "Scaled: the input has its mean taken away and is divided by its spread. The bowl is now round.",
    ];
  if (steps) return ["plain", "The path drops into the valley, then crawls along it."];
  return ["plain", "Press Step to take one step downhill from your line, or Reset to start from scratch."];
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
  setText(byId("run"), request === null ? "Run" : "Pause");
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
