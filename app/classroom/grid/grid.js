// The grid of rolls: the raw text of its `cells`, the `roles` and `units` of its columns, and its `skipped` rows.
// Skipped rows at the top are its headings. A column whose role is "" waits for the pupil to choose one.

import { readCell, readHeading } from "lesson/grid/cells.js";
import { page } from "lesson/model/page-data.js";

export const ROLES = ["input", "roll", "unused"];
export const MAX_COLUMNS = 26; // one for each letter
const MAX_CELLS = 6 * page.rolls.limits.points;

export const BLANK = {
  cells: [["Books", "Roll 1", "Roll 2", "Roll 3"]],
  roles: ["input", "roll", "roll", "roll"],
  units: ["", "cm", "cm", "cm"],
  skipped: [0],
};

export const letter = (column) => String.fromCharCode(65 + column);
export const filled = (text) => text.trim() !== "";
const padded = (texts, length) => Array.from({ length }, (_, index) => texts[index] ?? "");

/** Make a grid rectangular, with no empty rows at its foot. Throw a RangeError if it is too large to draw. */
export function squared({ cells, roles = [], units = [], skipped = [] }) {
  const rows = cells.slice(0, cells.findLastIndex((row) => row.some(Boolean)) + 1);
  const width = rows.reduce((most, row) => Math.max(most, row.length), Math.max(roles.length, 2));
  if (width > MAX_COLUMNS || width * rows.length > MAX_CELLS)
    throw new RangeError(`The grid takes at most ${MAX_COLUMNS} columns and ${MAX_CELLS} cells.`);
  return {
    cells: rows.map((row) => padded(row, width)),
    roles: padded(roles, width),
    units: padded(units, width),
    skipped,
  };
}

/** The grid with a block of texts written over it, from the cell at `top` and `left`. */
export function withBlock(grid, top, left, block) {
  const length = Math.max(grid.cells.length, top + block.length);
  const cells = Array.from({ length }, (_, row) => [...(grid.cells[row] ?? [])]);
  block.forEach((texts, row) => texts.forEach((text, column) => (cells[top + row][left + column] = text)));
  return squared({ ...grid, cells });
}

/** There is one input, so the column that had that role must be given another. */
export function withRole(grid, column, role) {
  const others = grid.roles.map((other) => (other === "input" && role === "input" ? "" : other));
  return { ...grid, roles: others.with(column, role) };
}

export const transposed = (cells) =>
  squared({ cells }).roles.map((_, column) => cells.map((row) => row[column] ?? ""));

/** What is written above a column, the nearest heading first. The numbers of an unticked row are no headings. */
export function headingsOf({ cells, skipped }, column) {
  const firstUsed = cells.findIndex((_, row) => !skipped.includes(row));
  const above = firstUsed < 0 ? cells : cells.slice(0, firstUsed);
  return above
    .map((row) => row[column].trim())
    .filter((text) => text && !readCell(text))
    .reverse();
}

/** The unit that a column's headings state, if any. */
export const headedUnit = (grid, column) =>
  headingsOf(grid, column)
    .map((text) => readHeading(text).unit)
    .find(Boolean);
