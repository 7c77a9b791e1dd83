// Screen 5: the line, or the safe policy, chooses the speed.

import { Chart, cross, dot, padded } from "lesson/charts/chart.js";
import { byId, html, setText, show, verdict } from "lesson/dom.js";
import { MAX_STEPS } from "lesson/model/link.js";
import { format, metres, metresPerSecond } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { lineText } from "lesson/controls/readouts.js";
import { replay } from "lesson/model/replay.js";
import { driven, results } from "lesson/model/runs.js";
import { describe, Scene } from "lesson/charts/scene.js";
import { state, update } from "lesson/model/state.js";
import { chooseData, dataset, descend, training } from "lesson/model/training.js";

const { episodes, speeds, risk, measured, proven } = page.robot;
const span = Math.max(...episodes.map(({ free }) => free));
const scene = new Scene(byId("drive-scene"));
const chart = new Chart(byId("drive-chart"));

/** The drive worth watching: the latest, or of a whole run the hardest crash, or else the closest call. */
function featured({ drives }) {
  const danger = ({ crashed, end, free }) => (crashed ? 1 + end.speed : end.position - free);
  return drives.length < episodes.length
    ? drives.at(-1)
    : drives.reduce((worst, next) => (danger(next) > danger(worst) ? next : worst));
}

function drive(everything) {
  scene.finish?.();
  const runs = driven(everything);
  verdict(byId("drive-verdict"), "plain", "Braking…");
  scene.play(featured(results(runs.at(-1))), span, () => update({ runs }));
}

function train(steps) {
  chooseData(dataset().robot ? state.data : page.robot.data, { w: 0, b: 0, scaled: false });
  descend(steps, ({ converged }) => converged);
}

byId("drive-once").addEventListener("click", () => drive(false));
byId("drive-all").addEventListener("click", () => drive(true));
byId("half-train").addEventListener("click", () => train(1));
byId("train").addEventListener("click", () => train(MAX_STEPS));
byId("measure-again").addEventListener("click", () => update({ learned: state.floor }));
byId("clear-runs").addEventListener("click", () => update({ runs: [] }));

/** Why the learner's line may not drive, if there is a reason. */
function objection() {
  const { data, line, diverging } = training();
  if (state.driver !== "line") return "";
  if (!data.robot) return "This line is not about the robot. Train one on its stops.";
  const unusable = diverging || Math.hypot(line.w, line.b) > 1e9;
  return unusable ? "This line diverged, so it is no model and may not drive. Train a new one." : "";
}

/** What the run shows, and what to try next. */
function advice(run) {
  if (!run) return "Try a line trained for 1 step, then a fully trained one. Then wet the floor.";
  const { drives, crashes, meanSpeed, driver, learned, floor } = run;
  const cases = [
    [!crashes && drives.length < episodes.length, "So far, so good. But a few drives prove little: try 100."],
    [!crashes && meanSpeed < speeds.at(-1) / 10, "No crashes, but it hardly moves. It should be quick too."],
    [!crashes && floor === "dry", "No crashes. What if the floor gets wet?"],
    [!crashes, "No crashes: it slows down enough for this floor."],
    [driver === "safe" && learned === floor, "A small risk is not no risk."],
    [driver === "safe", "Its promise holds only for the floor it measured. Measure again."],
    [floor === "wet", "The line has never seen a wet floor. Does the safe policy do better?"],
    [training().converged, "Even the best line is too short for some stops. Try the safe policy."],
    [true, "This line expects shorter stops than the robot makes. Train it more."],
  ];
  return cases.find(([applies]) => applies)[1];
}

function drawScoreboard(runs) {
  const row = ({ driver, learned, line, floor, safe, crashes, meanSpeed, current }) => {
    const name = driver === "line" ? lineText(line, "v", 2).replace(" × ", "") : `Safe, learned ${learned}`;
    const cells = [
      html("td", {}, floor),
      html("td", {}, safe),
      html("td", crashes ? { class: "limit" } : {}, crashes),
      html("td", {}, meanSpeed.toFixed(2)),
    ];
    return html("tr", current ? { class: "found" } : {}, html("th", { scope: "row" }, name), ...cells);
  };
  byId("scoreboard").replaceChildren(...runs.toReversed().map(row));
}

function drawDrives(run) {
  const tally = `● ${run?.safe ?? 0} safe   ✕ ${run?.crashes ?? 0} crashed`;
  show(byId("drive"), { tally });
  const across = { range: padded([span]), title: "True distance to the wall (m)" };
  const up = { range: padded(speeds, 0.1), title: "Speed (m/s)" };
  chart.draw(across, up, `The speed chosen for each wall: ${tally}.`, (x, y, { unit }) =>
    (run?.drives ?? []).map(({ free, speed, crashed }) =>
      crashed ? cross(x(free), y(speed), 0.24 * unit) : dot(x(free), y(speed), "safe"),
    ),
  );
}

function drawScene(run) {
  if (!run) {
    verdict(
      byId("drive-verdict"),
      "plain",
      "Each drive has a wall at a new distance. The driver knows only what the sensor reads.",
    );
    scene.draw(replay(state.floor, 0, 0, episodes[0].free), span, 0);
    return;
  }
  const shown = featured(run);
  const which =
    run.drives.length < episodes.length ? "" : `${run.crashes ? "Worst" : "Closest"} of ${episodes.length}: `;
  const capped = shown.allowed > shown.speed ? ", its top speed" : "";
  const choice = `${which}${which ? "it" : "It"} read ${metres(shown.reading)} and chose ${metresPerSecond(shown.speed)}${capped}.`;
  verdict(byId("drive-verdict"), shown.outcome === "safe" ? "good" : "bad", `${choice} ${describe(shown)}`);
  scene.draw(shown, span, 1);
}

export function drawDrive() {
  const runs = state.runs.map(results);
  const run = runs.find(({ current }) => current);
  const { line, steps } = training();
  const driver = {
    line: `distance = ${lineText(line, "speed", 3)}, ${steps ? `after ${format(steps, 9)} step${steps > 1 ? "s" : ""}` : "set by hand"}.`,
    safe: `Allows for the longest slides among ${format(measured)} stops on the ${state.learned} floor, to keep its risk under ${format(100 * risk)}%.${proven[state.learned] ? "" : " That is an estimate: too few stops stand behind it for a proof."}`,
  }[state.driver];
  show(byId("drive"), { driver: objection() || driver });
  byId("line-options").hidden = state.driver !== "line";
  byId("safe-options").hidden = state.driver !== "safe";
  byId("drive-once").disabled = byId("drive-all").disabled = Boolean(objection());
  setText(byId("drive-advice"), advice(run));
  drawScoreboard(runs);
  drawDrives(run);
  if (!scene.finish) drawScene(run);
}
