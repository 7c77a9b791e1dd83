// A run is one driver on one floor. Every run meets the same walls in the same order, so runs compare fairly.

import { maxSafeSpeed } from "lesson/model/least-squares.js";
import { mean } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { replay } from "lesson/model/replay.js";
import { state } from "lesson/model/state.js";
import { training } from "lesson/model/training.js";

const { episodes, speeds } = page.robot;
const MOST_RUNS = 5;

/** The row of `state.runs` for the driver and floor now chosen, but for its count of drives. */
function chosen() {
  const { w, b } = training().line;
  return state.driver === "line"
    ? ["line", "dry", w, b, state.floor]
    : ["safe", state.learned, 0, 0, state.floor];
}

const isChosen = (row) => chosen().every((value, column) => value === row[column]);

/** The drives of a row of `state.runs`, and their totals. A driver knows only the sensor's reading. */
export function results(row) {
  const [driver, learned, w, b, floor, count] = row;
  const drives = episodes.slice(0, count).map(({ free, reading, safe }, number) => {
    const allowed = driver === "line" ? maxSafeSpeed({ w, b }, reading) : safe[learned];
    return { ...replay(floor, number, Math.min(allowed, speeds.at(-1)), free), reading, allowed };
  });
  return {
    driver,
    learned,
    line: { w, b },
    floor,
    drives,
    current: isChosen(row),
    safe: drives.filter(({ outcome }) => outcome === "safe").length,
    crashes: drives.filter(({ crashed }) => crashed).length,
    meanSpeed: mean(drives.map(({ speed }) => speed)),
  };
}

/** `state.runs` after one more drive (or all of them) by the chosen driver. After the last, it starts again. */
export function driven(everything) {
  const done = state.runs.find(isChosen)?.at(-1) ?? 0;
  const row = [...chosen(), everything ? episodes.length : (done % episodes.length) + 1];
  return [...state.runs.filter((other) => !isChosen(other)), row].slice(-MOST_RUNS);
}
