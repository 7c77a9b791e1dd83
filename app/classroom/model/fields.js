// Every field of the page's state: what it starts as, what it may hold, and whether it is the pupil's work.

import { datasetOf } from "lesson/model/datasets.js";
import { format, readNumber } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";
import { parseGrid } from "lesson/grid/code.js";

export const MAX_STEPS = 20000;
export const MAX_ROWS = 200;
export const USUAL_MARGIN = 0.2;
const { episodes, speeds, walls } = page.robot;

// Each reader turns text into a value, or throws a RangeError that says what it should be.
function checked(value, good, wanted) {
  if (!good) throw new RangeError(`It should be ${wanted}.`);
  return value;
}
const oneOf = (options) => (text) => {
  const meant = (option) => String(option) === text.toLowerCase() || option === readNumber(text);
  const list = options.length > 6 ? [options[0], `${options[1]} … ${options.at(-1)}`] : options;
  return checked(options.find(meant), options.some(meant), `one of ${list.join(", ")}`);
};
const between =
  (low, high, wanted = `a number from ${format(low)} to ${format(high)}`) =>
  (text) => {
    const value = readNumber(text);
    return checked(value, value >= low && value <= high, wanted);
  };
const whole = (low, high) => (text) => {
  const wanted = `a whole number from ${low} to ${high}`;
  return checked(between(low, high, wanted)(text), Number.isInteger(readNumber(text)), wanted);
};
const rows =
  (...readers) =>
  (text) => {
    const table = (text ? text.split("*") : []).map((row) => row.split("_"));
    const fits = table.length <= MAX_ROWS && table.every((row) => row.length <= readers.length);
    checked(table, fits, `at most ${MAX_ROWS} rows of ${readers.length} values`);
    return table.map((row) => readers.map((read, column) => read(row[column] ?? "")));
  };

const flag = oneOf([false, true]);
const PLAIN = "a number such as 0.5, with no unit";
const parameter = between(-1e100, 1e100, PLAIN); // room for a line that has blown up
const rate = between(1e-15, 100, "a number above 0, up to 100");
const margin = between(0, 100);
const speed = oneOf(speeds.slice(1));
const wall = oneOf(walls);
const floor = oneOf(["dry", "wet"]);
const driver = oneOf(["line", "safe"]);
const rolls = (text) => text && parseGrid(text);

// name: [start, reader]. A start of null comes from the data set.
// The set-up is what is chosen now. A code replaces it.
const SET_UP = {
  screen: [
    page.opening === "ramp" ? "fit" : "crash",
    oneOf(["crash", "fit", "bowl", "descend", "drive", "recap", "rolls"]),
  ],
  data: [page.opening, oneOf([...Object.keys(page.datasets), "shared"])],
  ask: [null, between(-1e18, 1e18, PLAIN)],
  // The line as it was last set, and the descent since: [learning rate, scaled, steps] for each leg.
  w: [null, parameter],
  b: [null, parameter],
  legs: [[], rows(rate, flag, whole(1, MAX_STEPS))],
  helped: [false, flag], // whether descent or the map brought the line to where it is
  rate: [null, rate],
  scaled: [false, flag],
  solid: [false, flag],
  squares: [true, flag],
  best: [false, flag],
  speed: [speeds[Math.floor(0.75 * speeds.length)], speed],
  wall: [walls[1], wall],
  guess: [false, flag],
  driver: ["line", driver],
  margin: [USUAL_MARGIN, margin],
  floor: ["dry", floor],
  learned: ["dry", floor],
  zoom: [false, flag],
};

// The work is what the pupil has entered and achieved. A code only adds to it, as work.js says.
const WORK = {
  rolls: ["", rolls], // a grid, once the pupil has changed it
  shared: ["", rolls], // somebody else's rolls, from a code
  tries: [[], rows(speed, wall)],
  beaten: [false, flag],
  exploded: [false, flag],
  counted: [0, whole(0, MAX_STEPS)],
  // The scoreboard: [driver, floor it learned on, w, b, floor, drives, margin] for each row.
  runs: [
    [],
    rows(driver, floor, parameter, parameter, floor, whole(1, episodes.length), (text) =>
      text ? margin(text) : USUAL_MARGIN,
    ),
  ],
  // The drive on show: one [row, wall], both counted from 1. Wall 0 is the one most worth seeing.
  watched: [[], rows(whole(1, MAX_ROWS), whole(0, episodes.length))],
  answers: [[], rows(whole(0, 9), whole(0, 9))],
};

const FIELDS = { ...SET_UP, ...WORK };
export const [setUpFields, workFields, fields] = [SET_UP, WORK, FIELDS].map(Object.keys);

/** The value of one field. If the text is no good, throw a RangeError that says why. */
export const readField = (name, text) => FIELDS[name][1](text);

/** All the fields as a fresh page has them, with the line and the rate that suit the chosen data. */
export function defaults(chosen = {}) {
  const fixed = Object.fromEntries(fields.map((name) => [name, FIELDS[name][0]]));
  return { ...fixed, ...datasetOf({ ...fixed, ...chosen }).fresh };
}

export const only = (names, values) => Object.fromEntries(names.map((name) => [name, values[name]]));
