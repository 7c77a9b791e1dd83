// The state's fields, and how they are written into the link. Anyone can edit a link, so all are checked.

import { loadDataset } from "lesson/model/datasets.js";
import { page } from "lesson/model/page-data.js";
import { readRolls } from "lesson/model/rolls.js";

export const MAX_STEPS = 20000;
export const MAX_ROWS = 200;

// Each reader turns text into a value, or throws a RangeError.
function checked(value, good) {
  if (!good) throw new RangeError("Out of range");
  return value;
}
const oneOf =
  (...options) =>
  (text) => {
    const option = options.find((candidate) => String(candidate) === text);
    return checked(option, option !== undefined);
  };
const between = (low, high) => (text) => checked(Number(text), text !== "" && text >= low && text <= high);
const whole = (low, high) => (text) => checked(between(low, high)(text), Number.isInteger(Number(text)));
const rows =
  (...readers) =>
  (text) => {
    const cells = (text ? text.split("*") : []).map((row) => row.split("_"));
    checked(cells, cells.length <= MAX_ROWS && cells.every((row) => row.length === readers.length));
    return cells.map((row) => row.map((cell, column) => readers[column](cell)));
  };

const flag = oneOf(false, true);
const parameter = between(-1e18, 1e18);
const rate = between(1e-15, 100);
const speed = oneOf(...page.robot.speeds.slice(1));
const wall = oneOf(...page.robot.walls);
const floor = oneOf("dry", "wet");
const driver = oneOf("line", "safe");

// name: [default, reader]. A default of null comes from the data set.
const FIELDS = {
  screen: [
    page.opening === "ramp" ? "fit" : "crash",
    oneOf("crash", "fit", "bowl", "descend", "drive", "recap"),
  ],
  data: [page.opening, oneOf(...Object.keys(page.datasets))],
  rolls: ["", (text) => checked(text, readRolls(text))],
  ask: [null, parameter],
  // The line as it was last set, and the descent since: [learning rate, scaled, steps] for each leg.
  w: [null, parameter],
  b: [null, parameter],
  legs: [[], rows(rate, flag, whole(1, MAX_STEPS))],
  rate: [null, rate],
  scaled: [false, flag],
  solid: [false, flag],
  squares: [true, flag],
  best: [false, flag],
  speed: [page.robot.speeds[Math.floor(0.75 * page.robot.speeds.length)], speed],
  wall: [page.robot.walls[1], wall],
  tries: [[], rows(speed, wall)],
  guess: [false, flag],
  helped: [false, flag],
  beaten: [false, flag],
  exploded: [false, flag],
  counted: [0, whole(0, MAX_STEPS)],
  driver: ["line", driver],
  floor: ["dry", floor],
  learned: ["dry", floor],
  // [driver, floor it learned on, w, b, floor, drives] for each row of the scoreboard.
  runs: [[], rows(driver, floor, parameter, parameter, floor, whole(1, page.robot.episodes.length))],
  answers: [[], rows(whole(0, 9), whole(0, 9))],
};

const written = (value) =>
  Array.isArray(value) ? value.map((row) => row.join("_")).join("*") : String(value);

export function defaults({ data = page.opening, rolls = "" } = {}) {
  const fixed = Object.entries(FIELDS).map(([name, [value]]) => [name, value]);
  return { ...Object.fromEntries(fixed), ...loadDataset(data, rolls).fresh };
}

/** The value of one field, or undefined if the text is no good. */
export function readField(name, text) {
  try {
    return Object.hasOwn(FIELDS, name) ? FIELDS[name][1](text) : undefined;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The screen, and whatever else differs from a fresh page. */
export function encode(state) {
  const usual = defaults(state);
  const fields = Object.entries(state).map(([name, value]) => [name, written(value)]);
  return String(
    new URLSearchParams(fields.filter(([name, text]) => name === "screen" || text !== written(usual[name]))),
  );
}

/** The `state` in a code or a whole link, and the names of the fields that were `unreadable`. */
export function decode(code) {
  const given = {};
  const unreadable = [];
  for (const [name, text] of new URLSearchParams(code.trim().split("#").at(-1))) {
    const value = readField(name, text);
    if (value === undefined) unreadable.push(name);
    else given[name] = value;
  }
  return { state: { ...defaults(given), ...given }, unreadable };
}
