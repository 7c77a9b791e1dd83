// Reads the class's own measurements from typed or pasted text.

import { page } from "lesson/model/page-data.js";

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const COULD_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
// The first separator that a line has wins, so that `2; 31,5` and `2 31,5` keep their decimal commas.
const SEPARATORS = [/\t/, /;/, /,\s|\s,/, /(?<=\d)\s+(?=[\d+-])/, /,/, /\s+/];
const REPEAT = /^(roll|try|trial|run|test|attempt|distance)[ _#]*\d/i;
const FORMS =
  "Write one roll a line, with no units: 2, 61.5. For several a line, start with: Books, Roll 1, Roll 2";

function cellsOf(line) {
  const separator = SEPARATORS.find((pattern) => pattern.test(line.trim())) ?? /\t/;
  return line.split(separator).map((cell) => cell.trim());
}

/** Turn a table headed `Books, Roll 1, Roll 2` into two columns, with a row for each roll. */
function stacked(rows) {
  const [head, ...body] = rows;
  const repeats = head?.cells.flatMap((name, column) => (REPEAT.test(name) ? [column] : [])) ?? [];
  if (repeats.length < 2 || repeats[0] === 0) return rows;
  const [input, unit] = [repeats[0] - 1, head.cells[repeats[0]].match(/ ?\(.+\)/)?.[0] ?? ""];
  const rollsOf = ({ cells, place }) => {
    if (cells.length === 1 || cells.slice(head.cells.length).some(Boolean))
      throw new RangeError(`${place} does not match the columns of the first line.`);
    return repeats
      .filter((column) => cells[column])
      .map((column) => ({ cells: [cells[input], cells[column]], place }));
  };
  return [{ ...head, cells: [head.cells[input] || "Books", `Distance${unit}`] }, ...body.flatMap(rollsOf)];
}

function pointOf(cells, place) {
  if (cells.length !== 2 || !cells.every((cell) => NUMBER.test(cell))) {
    throw new RangeError(`${place} is not two numbers. ${FORMS}`);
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
  const lines = text
    .split(/\r\n?|\n/)
    .map((line, index) => ({
      cells: cellsOf(line.replace(/^ +| +$/g, "")),
      place: `Line ${index + 1}, “${line.slice(0, 40)}”,`,
    }))
    .filter(({ cells }) => cells.some(Boolean));
  const rows = stacked(lines).map(({ cells, place }) => ({ cells: cells.filter(Boolean), place }));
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
