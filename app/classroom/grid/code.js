// A grid as text for a code, and back.

import { ROLES, squared } from "lesson/grid/grid.js";
import { fromTextBox } from "lesson/grid/text-box.js";

const MARK = "grid:";

export const writeGrid = ({ cells, roles, units, skipped }) =>
  MARK + [roles, units, skipped, ...cells].map((row) => row.join("\t")).join("\n");

/** The grid that `writeGrid` or an earlier page wrote. Throw a RangeError if it is damaged. */
export function parseGrid(text) {
  if (!text.startsWith(MARK)) return fromTextBox(text);
  const [roles, units, rows, ...cells] = text
    .slice(MARK.length)
    .split("\n")
    .map((line) => line.split("\t"));
  const sound =
    rows?.every((row) => /^\d*$/.test(row)) &&
    roles.every((role) => !role || ROLES.includes(role)) &&
    roles.indexOf("input") === roles.lastIndexOf("input");
  if (!sound) throw new RangeError("Its grid is damaged.");
  return squared({ cells, roles, units, skipped: rows.filter(Boolean).map(Number) });
}
