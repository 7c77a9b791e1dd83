// Versions 0.1 and 0.2 had a text box in place of the grid, and their codes carry its text.

import { LENGTHS, readCell, readHeading } from "lesson/grid/cells.js";
import { headingsOf, transposed } from "lesson/grid/grid.js";
import { proposed } from "lesson/grid/pasting.js";

// The first separator that a line has wins, so that `2; 31,5` and `2 31,5` keep their decimal commas.
const SEPARATORS = [
  /\t/,
  /(?<=^\d.*)(?:[:–—-] |=|->|→)|;|,\s|\s,/,
  /(?<=^\d[^,]*|^\d.*\d)\s+(?=\d)/,
  /,(?=(?:[^"]*"[^"]*")*[^"]*$)/,
  /\s+(?![\d(])/,
];
const COUNTER = /^(trial|run|try|team|group|no|#|)$/i;

function split(line) {
  const bare = line.replace(/^ +| +$/g, "").replace(/^\((\d.*)\)[,;]?$/, "$1");
  return bare
    .split(SEPARATORS.find((separator) => separator.test(bare)))
    .flatMap((part) => (/^[\d\s.,]+$/.test(part) ? part.trim().split(/ +/) : part))
    .map((part) => part.trim().replace(/^"(.*)"$|^[–—-]$/, "$1"));
}

/** The grid for that text, with the roles that those pages gave its columns. */
export function fromTextBox(text) {
  const lines = text.split(/\r\n?|\n/).map((line) => split(line.slice(0, 1000)));
  const rows = lines.filter((row) => row.some(Boolean));
  const top = rows.findIndex((row) => row.filter(readCell).length > 1);
  if (top < 0) return proposed(rows);
  const across = /^\D*(book|height|speed)/i.test(rows[top][0]);
  const headed = rows[top - 1]?.length > 1 && !rows[top - 1].some((cell) => /^\d[\d.,]*$/.test(cell));
  const grid = proposed(across ? transposed(rows.slice(top)) : rows.slice(headed ? top - 1 : top));
  const { roles, cells } = grid;
  const stated = (column) =>
    cells.map((row) => readCell(row[column])?.unit).find((unit) => LENGTHS.has(unit));
  grid.units = grid.units.map((unit, column) => unit || (stated(column) ?? ""));
  const name = (column) => readHeading(headingsOf(grid, column)[0] ?? "").name;
  const numeric = [...roles.keys()].filter((column) => cells.some((row) => readCell(row[column])));
  const spare = headed && numeric.length > 2 && numeric.slice(1).some((column) => roles[column] !== "roll");
  if (spare && COUNTER.test(name(numeric[0]))) roles[numeric.shift()] = "unused";
  const first = numeric[/rolled$/i.test(name(numeric[0])) ? 1 : 0];
  const input = roles.includes("input") ? roles.indexOf("input") : first;
  const asked = numeric.length > 2 && roles.includes("roll"); // beside named rolls, another column may be anything
  for (const column of numeric) roles[column] = column === input ? "input" : asked ? roles[column] : "roll";
  return grid;
}
