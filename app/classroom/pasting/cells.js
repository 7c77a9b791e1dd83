// Cuts typed or pasted text into cells, and reads a number and its unit from a cell.

import { readNumber } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";

const LONGEST_LINE = 1000;
const MOST_LINES = 3 * page.rolls.limits.points; // blank ones included
const COULD_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}(?!\d)/;
const OTHER_UNITS = ["book", "books", "s", "min", "m/s"];

// The first separator that a line has wins, so that `2; 31,5` and `2 31,5` keep their decimal commas.
const SEPARATORS = {
  tab: /\t/,
  semicolon: /;/,
  spacedComma: /,\s|\s,/,
  space: /(?<=^[\d+-][^,]*|\d)(?<!^\p{L}.*)\s+(?=[\d+-])/u,
  comma: /,/,
  words: /\s+(?![\s\d(])/, // "Roll 1" and "Distance (cm)" stay whole
};

// Without its space, a colon or a dash may be a time or a date in a title, and `34,36` may be two rolls.
const JOTTED = /^(?!.*\d,\d\d)(\d[\d.]* *[a-z]*) *(?:[:–—-] |=|->|→) *(\d.*)$/i;
const BRACKETED = /^\((\d[^()]*)\)[,;]?$/;
const DASH = /^[–—-]$/; // stands for a roll that was not made

/** The pairs of cells in a note such as "2 books: 68, 70", or undefined for any other line. */
function jottedRolls(text) {
  const [, height, rolls] = text.match(JOTTED) ?? [];
  const pairs = rolls?.split(/[,;]?\s+(?=\d)/).map((roll) => [height.trim(), roll]);
  return pairs?.flat().every(readCell) ? pairs : undefined;
}

function split(text, separator) {
  const outsideQuotes = new RegExp(`(?:${SEPARATORS[separator].source})(?=(?:[^"]*"[^"]*")*[^"]*$)`, "u");
  return text.split(outsideQuotes).map((cell) =>
    cell
      .trim()
      .replace(/^"(.*)"$/, "$1")
      .replace(DASH, ""),
  );
}

/** Each line that is not blank: its `text`, its `cells`, their `separator`, and its `place` for a message. */
export function readLines(text) {
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^ +| +$/g, "").replace(BRACKETED, "$1"));
  if (lines.length > MOST_LINES)
    throw new RangeError(`The page takes at most ${page.rolls.limits.points} rolls.`);
  // In a table from a spreadsheet, a tab beside a lone number stands for an empty cell.
  const tabbed = lines.some((line) => line.trim().includes("\t"));
  return lines
    .flatMap((line, index) => {
      const place = `Line ${index + 1}, “${line.trim().slice(0, 40)}”,`;
      if (line.length > LONGEST_LINE)
        throw new RangeError(`${place} is over ${LONGEST_LINE} characters long.`);
      const jotted = jottedRolls(line);
      if (jotted) return jotted.map((cells) => ({ text: line, cells, separator: "jotted", place }));
      const kept = line.trim().includes("\t") || (tabbed && readCell(line.trim())) ? line : line.trim();
      const separator = Object.keys(SEPARATORS).find((name) => split(kept, name).length > 1) ?? "words";
      return { text: line.trim(), cells: split(kept, separator), separator, place };
    })
    .filter(({ cells }) => cells.some(Boolean));
}

/** The `value` in a cell such as "34,5 cm" and its `unit`, if any. Undefined for any other text. */
export function readCell(cell) {
  const [, digits, unit] = cell.toLowerCase().match(/^(.*?)\s*([a-z/]*)$/s);
  const value = readNumber(digits);
  const known = !unit || Object.hasOwn(page.rolls.lengths, unit) || OTHER_UNITS.includes(unit);
  if (Number.isNaN(value) || !known) return undefined;
  return { value, unit: unit.startsWith("book") ? "" : unit, ambiguous: COULD_BE_THOUSANDS.test(digits) };
}
