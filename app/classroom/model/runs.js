// A run is one driver on one floor. Every run meets the same walls in the same order, so runs compare fairly.

import { MAX_ROWS, USUAL_MARGIN } from "lesson/model/fields.js";
import { maxSafeSpeed } from "lesson/model/least-squares.js";
import { mean } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { replay } from "lesson/model/replay.js";
import { state } from "lesson/model/state.js";
import { training } from "lesson/model/training.js";

const { episodes, speeds } = page.robot;
export const DRIVES = 5; // the column of a row that counts its drives

export const sameRun = (one, other) =>
  one.every((value, column) => column === DRIVES || value === other[column]);

const safeRow = (learned, floor, count) => ["safe", learned, 0, 0, floor, count, USUAL_MARGIN];

/** The row of `state.runs` for so many drives by the driver now chosen, on the floor now chosen. */
export function chosenRow(count = episodes.length) {
  const { w, b } = training().line;
  return state.driver === "line"
    ? ["line", "dry", w, b, state.floor, count, state.margin]
    : safeRow(state.learned, state.floor, count);
}

const known = new WeakMap();

/** The drives of a row, and their totals. A driver knows only the sensor's reading. */
export function results(row) {
  if (known.has(row)) return known.get(row);
  const [driver, learned, w, b, floor, count, margin] = row;
  const drives = episodes.slice(0, count).map(({ free, reading, safe }, number) => {
    const allowed = driver === "line" ? maxSafeSpeed({ w, b }, reading, margin) : safe[learned];
    return { ...replay(floor, number, Math.min(allowed, speeds.at(-1)), free), reading, allowed };
  });
  const totals = {
    complete: count === episodes.length,
    safe: drives.filter(({ outcome }) => outcome === "safe").length,
    crashes: drives.filter(({ crashed }) => crashed).length,
    meanSpeed: Number(mean(drives.map(({ speed }) => speed)).toFixed(2)), // judged as it is shown
  };
  return known.set(row, { driver, learned, line: { w, b }, margin, floor, drives, ...totals }).get(row);
}

/** The safe policy on the wet floor, having learned there. */
export const rival = results(safeRow("wet", "wet", episodes.length));

/** The results of every row, with its `number`, and whether it is the `chosen` driver's or is being `watched`. */
export function scoreboard() {
  const [watched, chosen] = [Math.min(state.watched[0]?.[0] ?? Infinity, state.runs.length), chosenRow()];
  return state.runs.map((row, index) => ({
    ...results(row),
    number: index + 1,
    chosen: sameRun(row, chosen),
    watched: index + 1 === watched,
  }));
}

/** The drive of a run that is on show: the latest, or of a whole run the hardest crash or else the closest call. */
export function watchedDrive({ drives, complete }) {
  const wall = complete ? (state.watched[0]?.[1] ?? 0) : drives.length;
  const danger = ({ crashed, end, free }) => (crashed ? 1 + end.speed : end.position - free);
  const worst = () => drives.reduce((most, next) => (danger(next) > danger(most) ? next : most));
  return { ...(drives[wall - 1] ?? worst()), wall };
}

export const boardIsFull = () => state.runs.length >= MAX_ROWS && !scoreboard().some(({ chosen }) => chosen);

/** The changes for one more drive by the chosen driver, or all of them. A finished row is shown again, wall by wall. */
export function driven(everything) {
  const run = scoreboard().find(({ chosen }) => chosen);
  const [number, done] = run ? [run.number, run.drives.length] : [state.runs.length + 1, 0];
  const last = run?.complete ? (run.watched ? watchedDrive(run).wall % episodes.length : 0) : done;
  const runs = [...state.runs];
  runs[number - 1] = chosenRow(everything ? episodes.length : Math.max(done, last + 1));
  return { runs, watched: [[number, everything ? 0 : last + 1]] };
}
