// The points in a grid. A number that gives no point has a fault, or lies in a column or a row that is seen to be out.

import { LENGTHS, readCell, readHeading } from "lesson/grid/cells.js";
import { filled, headedUnit, headingsOf, letter } from "lesson/grid/grid.js";
import { rounded } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";

const { limits } = page.rolls;
const COULD_BE_THOUSANDS = /^\s*[+−-]?[1-9]\d{0,2},\d{3}(?!\d)/;

/** A cell's `value` in the unit of its axis, or else its `fault`. */
function measure(text, [columnUnit, headingUnit], axisUnit) {
  const cell = readCell(text);
  if (!cell) return { fault: "is not one number" };
  if (COULD_BE_THOUSANDS.test(text))
    return { fault: "has a comma that could mark thousands. Remove it, or use a point" };
  if (!cell.unit && columnUnit && LENGTHS.has(headingUnit) && headingUnit !== columnUnit)
    return { fault: `has ${headingUnit} in its heading, but its column's unit is ${columnUnit}` };
  const unit = cell.unit || columnUnit;
  const same = unit.toLowerCase() === axisUnit.toLowerCase() || (!axisUnit && /^books?$/.test(unit));
  const value = same ? cell.value : rounded((cell.value * LENGTHS.get(unit)) / LENGTHS.get(axisUnit), 15);
  if (!same && cell.unit && !LENGTHS.has(cell.unit))
    return { fault: "is not one number in its column's unit" };
  if (Number.isNaN(value))
    return {
      fault: `has ${unit || "no unit"} where its axis has ${axisUnit || "none"}. Check the columns' units`,
    };
  return Math.abs(value) > limits.size ? { fault: `is above ${limits.size}. Use a larger unit` } : { value };
}

/**
 * Return the `points` and their `labels`, whether they give a line (`fits`), the `faults` by the cell's name, and
 * the columns with something in them that are `unused` or `undecided`.
 */
export function readGrid(grid) {
  const { cells, roles, units, skipped } = grid;
  const rows = [...cells.keys()].filter((row) => !skipped.includes(row));
  const having = (role) =>
    [...roles.keys()].filter(
      (column) => roles[column] === role && rows.some((row) => filled(cells[row][column])),
    );
  const [x, ys] = [roles.indexOf("input"), having("roll")];
  const [xUnit, yUnit] = [units[x] ?? "", units[ys[0] ?? roles.indexOf("roll")] ?? ""];
  const stated = units.map((unit, column) => [unit, headedUnit(grid, column)]);
  const [points, faults] = [[], new Map()];
  for (const row of x < 0 ? [] : rows) {
    const flag = (column, fault) =>
      faults.set(`${letter(column)}${row + 1}`, `“${cells[row][column].trim().slice(0, 20)}” ${fault}.`);
    const input = measure(cells[row][x], stated[x], xUnit);
    if (input.fault && filled(cells[row][x])) flag(x, input.fault);
    for (const y of ys.filter((column) => filled(cells[row][column]))) {
      const { value, fault } = measure(cells[row][y], stated[y], yUnit);
      if (fault) flag(y, fault);
      else if (input.fault) flag(y, `needs a number in ${letter(x)}${row + 1}`);
      else if (points.length === limits.points) flag(y, `is beyond the ${limits.points} rolls that fit`);
      else points.push([input.value, value]);
    }
  }
  const label = (column, otherwise, unit) => {
    const name = column >= 0 && readHeading(headingsOf(grid, column)[0] ?? "").name.slice(0, 60);
    return `${name || otherwise}${unit && ` (${unit})`}`;
  };
  return {
    points,
    labels: [label(x, "Input", xUnit), label(ys.length === 1 ? ys[0] : -1, "Distance", yUnit)],
    fits: points.some(([input]) => Math.abs(input - points[0][0]) >= limits.spread),
    faults,
    unused: having("unused"),
    undecided: having(""),
  };
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A sentence on all that a grid's points leave out, or "". */
export function leftOut(grid) {
  const { faults, unused, undecided } = readGrid(grid);
  const named = (column) => headingsOf(grid, column)[0]?.slice(0, 20) ?? `column ${letter(column)}`;
  const rows = grid.skipped.filter((row) => grid.cells[row]?.some(readCell));
  const parts = [
    ...undecided.map((column) => `${named(column)} (no role yet)`),
    ...unused.map(named),
    rows.length && counted(rows.length, "unticked row"),
    faults.size && counted(faults.size, "marked cell"),
  ].filter(Boolean);
  return parts.length ? `Left out: ${parts.join(", ")}.` : "";
}
