// Reads the class's own measurements from typed or pasted text.

import { page } from "lesson/page-data.js";

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const COULD_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
// The first separator that a line has wins, so that `2; 31,5` and `2 31,5` keep their decimal commas.
const SEPARATORS = [/\t/, /;/, /,\s|\s,/, /(?<=\d)\s+(?=[\d+-])/, /,/, /\s+/];

function cellsOf(line) {
  const separator = SEPARATORS.find((pattern) => pattern.test(line));
  return line
    .split(separator)
    .map((cell) => cell.trim())
    .filter(Boolean);
}

function pointOf(cells, place) {
  if (cells.length !== 2 || !cells.every((cell) => NUMBER.test(cell))) {
    throw new RangeError(`${place} is not two numbers. Write one roll a line, like this: 2, 61.5`);
  }
  if (cells.some((cell) => COULD_BE_THOUSANDS.test(cell))) {
    throw new RangeError(
      `${place} has a comma that could mark thousands or decimals. Remove it, or use a point.`,
    );
  }
  const point = cells.map((cell) => Number(cell.replace(",", ".")));
  if (point.some((value) => Math.abs(value) > page.limits.size)) {
    throw new RangeError(`${place} has a number above ${page.limits.size}. Use a larger unit.`);
  }
  return point;
}

/** Return the `labels` (if the first line has any) and the `points`, or throw a RangeError that says why not. */
export function readRolls(text) {
  const rows = text
    .split(/\r\n?|\n/)
    .map((line, index) => ({
      cells: cellsOf(line.trim()),
      place: `Line ${index + 1}, “${line.slice(0, 40)}”,`,
    }))
    .filter(({ cells }) => cells.length);
  const named = rows[0]?.cells.length === 2 && !rows[0].cells.some((cell) => NUMBER.test(cell));
  const labels = named ? rows.shift().cells : null;
  if (rows.length > page.limits.points)
    throw new RangeError(`The page takes at most ${page.limits.points} rolls.`);
  const points = rows.map(({ cells, place }) => pointOf(cells, place));
  if (!points.some(([x]) => Math.abs(x - points[0][0]) >= page.limits.spread)) {
    throw new RangeError("A line needs rolls from at least two different heights.");
  }
  return { labels, points };
}

export const writeRolls = ({ labels, points }) => [labels, ...points].map((row) => row.join("\t")).join("\n");
