// Screen 5: the line, or the safe policy, chooses the speed.

import { againstRival, isEntry, nearRival, wins } from "lesson/model/challenges.js";
import { byId, show, verdict } from "lesson/dom.js";
import { lineSliders } from "lesson/controls/line-sliders.js";
import { format, metres, metresPerSecond } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { replay } from "lesson/model/replay.js";
import { boardIsFull, driven, results, rival, scoreboard, watchedDrive } from "lesson/model/runs.js";
import { describe, Scene } from "lesson/charts/scene.js";
import { drawScoreboard, driverName } from "lesson/controls/scoreboard.js";
import { state, update } from "lesson/model/state.js";
import { tradeOff } from "lesson/charts/trade-off.js";
import { flaw, training } from "lesson/model/training.js";
import { wallsChart } from "lesson/charts/walls-chart.js";

const { episodes, speeds, risk, measured, proven } = page.robot;
const span = Math.max(...episodes.map(({ free }) => free));
const scene = new Scene(byId("drive-scene"));
const drawWalls = wallsChart(byId("drive-chart"));
const drawTradeOff = tradeOff(byId("trade-chart"));
const fitSliders = lineSliders(byId("drive"), 2); // the wet floor needs a line far from the best one

function drive(everything) {
  const changes = driven(everything);
  const run = results(changes.runs[changes.watched[0][0] - 1]);
  const zoom = run.complete ? isEntry(run) && nearRival(run) : state.zoom;
  update({ ...changes, zoom, motion: "braking" });
  scene.play(watchedDrive(scoreboard().find(({ watched }) => watched)), span);
}

byId("drive-once").addEventListener("click", () => drive(false));
byId("drive-all").addEventListener("click", () => drive(true));
byId("measure-again").addEventListener("click", () => update({ learned: state.floor }));

/** Why the chosen driver may not drive, if there is a reason. */
function objection() {
  if (boardIsFull()) return "The scoreboard is full. Clear it to try more drivers.";
  if (state.driver !== "line") return "";
  if (!training().data.robot) return "This line is not about the robot. Press Train fully for one that is.";
  return flaw() ? `This line ${flaw().full}, so it may not drive. Train it.` : "";
}

/** What to wonder about a line that has not driven yet. */
function question() {
  const { steps } = training();
  if (state.floor === "wet") return "Will it stop in time on the wet floor?";
  if (steps === 0) return "Or press Reset, and train a new one.";
  return steps === 1 ? "Is one step enough training?" : "Has it trained enough?";
}

/** What the chosen driver's run shows, and what to try next. */
function advice(run) {
  const { driver, learned, floor } = state;
  if (!run && driver === "safe") return "Drive 100 with the policy, on the dry floor and on the wet one.";
  if (!run) return `Drive 100 with this line. ${question()}`;
  const { complete, crashes, meanSpeed } = run;
  const cases = [
    [
      wins(run),
      `You beat the safe policy, at ${metresPerSecond(meanSpeed)}! Would your line hold on new walls?`,
    ],
    [!crashes && !complete, "So far, so good. But a few drives prove little: try 100."],
    [!crashes && meanSpeed < speeds.at(-1) / 10, "No crashes, but it hardly moves. It should be quick too."],
    [!crashes && floor === "dry", "No crashes. What if the floor gets wet?"],
    [!crashes && isEntry(run), "No crashes, but no faster than the safe policy. Try a lower intercept."],
    [!crashes, "No crashes: it slows down enough for this floor."],
    [driver === "safe" && learned === floor, "A small risk is not no risk."],
    [driver === "safe", "Its promise holds only for the floor it measured. Measure again."],
    [floor === "wet" && training().steps, "It learned from dry stops. Does the safe policy do better?"],
    [floor === "wet", "Wet stops are longer. Try a steeper line, or more margin."],
    [training().converged, "Even the best line is too short for some stops. Add margin."],
    [true, "It expects shorter stops than the robot makes. Train it more."],
  ];
  return cases.find(([applies]) => applies)[1];
}

/** The words about the chosen driver. */
function driverTexts() {
  if (state.driver === "line") {
    return {
      heading: "Now your line drives",
      rule: `It picks the fastest speed whose predicted stop leaves ${format(state.margin)} m to spare. Would you ride with it?`,
    };
  }
  const estimate = proven[state.learned]
    ? ""
    : " That is an estimate: too few stops stand behind it for a proof.";
  return {
    heading: "Now the safe policy drives",
    rule: "It picks the fastest speed at which even a rare, long slide ends before the wall. Would you ride with it?",
    policy: `It allows for the longest slides among ${format(measured)} stops on the ${state.learned} floor, to keep its risk under ${format(100 * risk)}%.${estimate}`,
  };
}

/** The drive on show. Its verdict stays until the next drive, whatever is chosen meanwhile. */
function drawStage(run) {
  const status = byId("drive-verdict");
  show(byId("drive"), {
    tally: `● ${run?.safe ?? 0} stopped   ✕ ${run?.crashes ?? 0} crashed`,
    watched: run ? `${driverName(run)}, ${run.floor} floor` : "",
    wallsKey: run?.floor === "wet" ? "gold: safe policy" : "",
  });
  if (state.motion === "braking") return verdict(status, "plain", "Braking…");
  const shown = run && watchedDrive(run);
  if (shown?.floor === state.floor) scene.draw(shown, span, 1);
  else scene.draw(replay(state.floor, 0, 0, episodes[0].free), span, 0);
  if (!shown)
    return verdict(
      status,
      "plain",
      "Each drive has a new wall. The driver knows only what the sensor reads.",
    );
  const which = shown.wall
    ? `Wall ${shown.wall}`
    : `${run.crashes ? "Worst" : "Closest"} of ${episodes.length}`;
  const capped = shown.allowed > shown.speed ? ", its top speed" : "";
  const choice = `${which}: it read ${metres(shown.reading)} (truly ${metres(shown.free)}) and chose ${metresPerSecond(shown.speed)}${capped}.`;
  verdict(status, shown.outcome === "safe" ? "good" : "bad", `${choice} ${describe(shown)}`);
}

export function drawDrive() {
  const runs = scoreboard();
  const watched = runs.find((run) => run.watched);
  const crashes = rival.crashes ? `at most ${rival.crashes} crashing` : "no crash";
  show(byId("drive"), {
    ...driverTexts(),
    rival: `over ${metresPerSecond(rival.meanSpeed)} with ${crashes}`,
  });
  byId("line-options").hidden = state.driver !== "line";
  byId("safe-options").hidden = state.driver !== "safe";
  byId("line-settings").disabled = !training().data.robot;
  byId("drive-once").disabled = byId("drive-all").disabled = Boolean(objection());
  const own = runs.find(({ chosen }) => chosen);
  const won = !objection() && own && wins(own);
  verdict(byId("drive-advice"), won ? "good" : "plain", objection() || advice(own));
  verdict(byId("challenge-wet"), ...againstRival());
  fitSliders();
  drawScoreboard(runs);
  drawStage(watched);
  drawTradeOff(runs, state.zoom);
  drawWalls(watched);
}
