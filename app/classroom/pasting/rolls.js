// Reads the class's own measurements from typed or pasted text.

import { readCell, readLines } from "lesson/pasting/cells.js";
import { chooseColumns, namesInput, unitOf } from "lesson/pasting/columns.js";
import { rounded } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";

const { lengths, limits } = page.rolls;
const FORMS =
  "Write one roll as “2, 61.5”, or several from one height as “2: 61.5, 64, 59”, with the spaces.";

const filled = ({ cells }) => cells.filter(Boolean);
const numbersIn = ({ cells }) => cells.filter(readCell).length;

/** Stand a table upright if it runs across the page, with a row such as "Books, 1, 2, 3" over the distances. */
function upright(lines) {
  const top = lines.findIndex((line) => numbersIn(line) > 1);
  const rows = lines.slice(top);
  const across = top >= 0 && rows.length > 1 && namesInput(rows[0].cells[0]);
  if (!across || rows.some(({ cells }) => readCell(cells[0]))) return lines;
  const length = Math.max(...rows.map(({ cells }) => cells.length));
  const columns = Array.from({ length }, (_, index) => {
    const cells = rows.map((row) => row.cells[index] ?? "");
    return { text: cells.join(" "), cells, separator: "tab", place: `Column ${index + 1}` };
  });
  return [...lines.slice(0, top), ...columns.filter((column) => filled(column).length)];
}

/** Part the lines into the `titles`, the `head` that names the columns (if there is one) and the `body`. */
function sections(text) {
  const lines = upright(readLines(text));
  const isRoll = (line) => numbersIn(line) > 1;
  const start = lines.some(isRoll) ? lines.findIndex(isRoll) : lines.length;
  const [above, body] = [lines.slice(0, start), lines.slice(start)];
  // Words with only spaces between them are a title, unless they suit the columns below.
  const widest = Math.max(...body.map((line) => filled(line).length));
  const suits = ({ cells }) => cells.length === widest && (widest > 2 || body[0].separator === "space");
  const isHead = (line) =>
    !numbersIn(line) && (line.separator === "words" ? suits(line) : filled(line).length > 1);
  const at = above.findLastIndex(isHead);
  // A line that has a number, just above the rolls, is more likely a mistyped roll than a title.
  const rest = above.slice(at + 1);
  const mistyped = (line) =>
    numbersIn(line) || (body[0]?.separator === "jotted" && /^\d+ *[:-]/.test(line.text));
  const titles = [...above.slice(0, Math.max(at, 0)), ...rest.filter((line) => !mistyped(line))];
  return { titles, head: above[at], body: [...rest.filter(mistyped), ...body] };
}

/** While its author can still say, refuse a `99,5` that could be one number as well as the roll (99, 5). */
export function checkCommas(text) {
  const { head, body } = sections(text);
  if (head?.separator === "comma") return;
  const decimals = body.some(
    ({ separator, cells }) => ["tab", "semicolon"].includes(separator) || /\d,\d/.test(cells.join(" ")),
  );
  const lone = body.find((line) => line.separator === "comma" && readCell(line.text));
  if (decimals && lone)
    throw new RangeError(
      `${lone.place} has a missing cell. If it is two numbers, put a space after the comma.`,
    );
}

/** The `names` of the two axes, and for each roll its `place` and two [cell, heading of its column] pairs. */
function rollsOf(head, body) {
  // Two plain columns need not line up under their headings.
  const plain = !head || (filled(head).length === 2 && body.every((line) => filled(line).length <= 2));
  const squeeze = plain && !(head && chooseColumns(head.cells)?.ys.length > 1);
  const names = head ? (squeeze ? filled(head) : head.cells) : ["", ""];
  const columns = head ? chooseColumns(names) : { x: 0, ys: [1] };
  if (!columns)
    throw new RangeError(`${head.place} should have one column called Books and one called Distance.`);
  const { x, ys } = columns;
  const rolls = body.flatMap((line) => {
    const [cells, { place }] = [squeeze ? filled(line) : line.cells, line];
    if (cells.slice(names.length).some(Boolean))
      throw new RangeError(
        head ? `${place} does not match the headings.` : `${place} is not two numbers. ${FORMS}`,
      );
    const taken = ys.filter((column) => cells[column]); // a group may roll fewer times at one height
    if (cells.length === 1 || (ys.length === 1 && !taken.length) || (taken.length && !cells[x]))
      throw new RangeError(
        cells.length === 1 && !readCell(cells[0])
          ? `${place} is not two numbers. ${FORMS}`
          : `${place} has a missing cell. Fill it in, or delete the line.`,
      );
    return taken.map((y) => ({ place, pair: [x, y].map((column) => [cells[column], names[column]]) }));
  });
  const unit = ys.map((column) => unitOf(names[column])).find(Boolean);
  return { names: [names[x], ys.length > 1 ? `Distance${unit ? ` (${unit})` : ""}` : names[ys[0]]], rolls };
}

/** The `values` along one axis, all in one `unit`: that of the axis's `name`, or else the first one given. */
function readAxis(rolls, axis, name) {
  const cells = rolls.map(({ place, pair }) => {
    const [text, heading] = pair[axis];
    const cell = readCell(text);
    if (!cell) throw new RangeError(`${place} has “${text.slice(0, 20)}” where a number should be. ${FORMS}`);
    if (cell.ambiguous)
      throw new RangeError(
        `${place} has a comma that could mark thousands or decimals. Remove it, or use a point.`,
      );
    return { place, value: cell.value, unit: cell.unit || unitOf(heading) };
  });
  const units = [...new Set([unitOf(name), ...cells.map(({ unit }) => unit)].filter(Boolean))];
  const size = (unit) => (units.length > 1 ? lengths[unit.toLowerCase()] : 1);
  const values = cells.map(({ place, value, unit }) => {
    const converted = value * (size(unit) / size(units[0]));
    if (Number.isNaN(converted))
      throw new RangeError(`${place} is among ${units.join(" and ")}. Use one unit.`);
    if (Math.abs(converted) > limits.size)
      throw new RangeError(`${place} has a number above ${limits.size}. Use a larger unit.`);
    return rounded(converted, 15);
  });
  return { values, unit: units[0] };
}

/** Return the `labels`, the `points` and the `titles` above them, or throw a RangeError that says why not. */
export function readRolls(text) {
  const { titles, head, body } = sections(text);
  const unread = !body.length && readLines(text).findLast((line) => /^\W*\d/.test(line.text));
  if (unread) throw new RangeError(`${unread.place} is not two numbers. ${FORMS}`);
  const { names, rolls } = rollsOf(head, body);
  if (rolls.length > limits.points) throw new RangeError(`The page takes at most ${limits.points} rolls.`);
  const [x, y] = names.map((name, axis) => readAxis(rolls, axis, name));
  if (!x.values.some((value) => Math.abs(value - x.values[0]) >= limits.spread))
    throw new RangeError("A line needs rolls from at least two different heights.");
  const labels = [x, y].map(({ unit }, axis) => {
    const name = names[axis] || (unit ? ["Height", "Distance"] : page.datasets.ramp.labels)[axis];
    return unit && !unitOf(name) ? `${name} (${unit})` : name;
  });
  const points = x.values.map((value, index) => [value, y.values[index]]);
  return { labels, points, titles: titles.map((line) => line.text) };
}

export const writeRolls = ({ labels, points }) => [labels, ...points].map((row) => row.join("\t")).join("\n");
