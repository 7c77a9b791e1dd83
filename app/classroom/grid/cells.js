// The number and the unit in a cell, and the name and the unit in a heading.

import { readNumber } from "lesson/numbers.js";
import { page } from "lesson/model/page-data.js";

export const LENGTHS = new Map(Object.entries(page.rolls.lengths)); // each unit's size in metres
const UNIT_IN_HEADING = new RegExp(
  `[([](?:in )?(.+?)[)\\]]|(?:^|(?: in)?[ _./]+)(${[...LENGTHS.keys()].join("|")})$`,
  "i",
);

/** The `value` in a cell such as "34,5 cm", and its `unit` or "". Undefined for any other text. */
export function readCell(text) {
  const [, digits = "", unit] = text.trim().match(/^([^\s\p{L}]+(?:e[+-]?\d+)?)\s*([\p{L}/]*)$/iu) ?? [];
  const value = readNumber(digits);
  return Number.isNaN(value) ? undefined : { value, unit: unit.toLowerCase() };
}

/** Split a heading such as "Roll 1 (cm)" or "distance_cm" into its `name` and its `unit`. */
export function readHeading(text) {
  const [, bracketed, last = ""] = text.match(UNIT_IN_HEADING) ?? [];
  const unit = bracketed?.trim() ?? last;
  return {
    name: text.replace(UNIT_IN_HEADING, "").replace(/\s+/g, " ").trim(),
    unit: LENGTHS.has(unit.toLowerCase()) ? unit.toLowerCase() : unit,
  };
}
