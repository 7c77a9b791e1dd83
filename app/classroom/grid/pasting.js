// Turns a spreadsheet's clipboard into a grid. A role is proposed only where a heading leaves no doubt.

import { LENGTHS, readCell, readHeading } from "lesson/grid/cells.js";
import { filled, headedUnit, headingsOf, squared, withBlock, withRole } from "lesson/grid/grid.js";
import { page } from "lesson/model/page-data.js";

const MAX_CHARACTERS = 200000;
// A spreadsheet quotes a cell that holds a tab or a line end, and doubles the quotation marks in it.
// It may leave a ditto or an inch mark bare, so quoted text cannot start with a separator, or hold both kinds.
const CELL = /(?:"(?![\t\n])((?:[^"\t]|"")*|(?:[^"\n]|"")*)"|([^\t\n]*))(\t|\n|$)/g;
const [INPUT, ROLL] = ["input", "roll"].map((role) => new RegExp(page.rolls.headings[role], "i"));

/** The rows of texts in a clipboard, which is cut at tabs and line ends, and nowhere else. */
export function splitCells(text) {
  if (text.length > MAX_CHARACTERS) throw new RangeError(`It has over ${MAX_CHARACTERS} characters.`);
  const rows = [[]];
  for (const [, quoted, plain, end] of text.replace(/\r\n?/g, "\n").replace(/\n$/, "").matchAll(CELL)) {
    rows.at(-1).push(plain ?? quoted.replaceAll('""', '"').replace(/[\t\n]/g, " "));
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}

/** A row with a number in it, even a mistyped one. A title such as "2 May" has none, nor has "1st try". */
function holdsNumber(row) {
  const texts = row.filter(filled);
  if (texts.length === 1) return readCell(texts[0])?.unit === "";
  return texts.some((text) => /^\s*[+−.,-]?\d+(?!\d|(st|nd|rd|th)\b)/i.test(text));
}

/** A grid of these cells, in which the rows above the first number are headings. */
export function proposed(block) {
  const { cells, roles, units } = squared({ cells: block });
  const top = Math.max(cells.findIndex(holdsNumber), 0);
  const grid = { cells, roles, units, skipped: [...Array(top).keys()] };
  const columns = roles.map((_, column) => {
    const [name, above] = headingsOf(grid, column).map((text) =>
      readHeading(text).name.replace(/[ _.]+/g, " "),
    );
    const texts = cells.slice(top).map((row) => row[column]);
    // One "1.2 m" says nothing about the bare numbers beside it.
    const stated = texts.flatMap((text) => readCell(text)?.unit ?? []);
    const common = stated.every((unit) => LENGTHS.has(unit)) ? stated[0] : "";
    return {
      name,
      above,
      unit: headedUnit(grid, column) ?? common ?? "",
      numeric: texts.some((text) => /\d/.test(text)),
      empty: !texts.some(filled),
    };
  });
  const numeric = columns.filter((column) => column.numeric);
  const inputs = numeric.filter(({ name = "" }) => INPUT.test(name));
  const barePair = numeric.length === 2 && numeric.every(({ name }) => name === undefined);
  let group; // an upper heading, such as "Time" over "Try 1" and "Try 2"
  columns.forEach((column, index) => {
    group = inputs.includes(column) ? "" : (column.above ?? group);
    const named = ROLL.test(column.name ?? "") && (!group || ROLL.test(group));
    const afterRoll = roles[index - 1] === "roll";
    // A merged heading is copied into its first column alone.
    const merged = afterRoll && column.name === undefined && !/\d/.test(columns[index - 1].name ?? "");
    if (barePair && column.numeric) roles[index] = column === numeric[0] ? "input" : "roll";
    else if (inputs.length === 1 && column === inputs[0]) roles[index] = "input";
    else if (named || (merged && column.numeric)) roles[index] = "roll";
    else if (!column.numeric && !column.empty) roles[index] = "unused";
    units[index] = column.unit || (afterRoll && roles[index] !== "input" ? units[index - 1] : "");
  });
  return grid;
}

/** The grid with a block pasted into it. A column that gets a new heading does not keep its role and its unit. */
export function withPasted(old, top, left, block) {
  let grid = withBlock(old, top, left, block);
  const { roles, units } = proposed(grid.cells);
  roles.forEach((role, column) => {
    const [heading] = headingsOf(grid, column);
    if (!heading || (column < old.roles.length && heading === headingsOf(old, column)[0])) return;
    grid = { ...withRole(grid, column, role), units: grid.units.with(column, units[column]) };
  });
  return grid;
}
