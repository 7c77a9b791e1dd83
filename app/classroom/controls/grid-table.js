// Draws a grid as a table of text boxes, and moves through it as a spreadsheet does.

import { html } from "lesson/dom.js";
import { headingsOf, letter, ROLES } from "lesson/grid/grid.js";

const USUAL_UNITS = ["", "mm", "cm", "m", "in", "ft"];
const FEWEST_ROWS = 7;
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Enter: [1, 0] };

/** The [row, column] of a control in the table. The headers are row −1 and column −1. */
export const placeOf = (control) => [
  control.closest("tr").rowIndex - 1,
  control.closest("td, th").cellIndex - 1,
];

/** Give `parent` so many children. Those that stay are not made again, which would lose the keyboard's place. */
function resize(parent, count, make) {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(make(parent.children.length));
  return [...parent.children];
}

function columnHeader(column) {
  const name = `Column ${letter(column)}`;
  const choice = (value) =>
    html("label", {}, html("input", { type: "radio", name: `role-${column}`, value }), value);
  return html(
    "th",
    { scope: "col" },
    html(
      "fieldset",
      { "aria-label": `${name}: role` },
      html("legend", {}, letter(column)),
      ...ROLES.map(choice),
    ),
    html("select", { "aria-label": `${name}: unit` }),
  );
}

function rowHeader(row) {
  // The arrow keys reach it. Tab passes it by, so that one row can be typed straight after another.
  const tick = html("input", { type: "checkbox", tabindex: -1, "aria-label": `Use row ${row + 1}` });
  return html("tr", {}, html("th", { scope: "row" }, html("label", {}, tick, row + 1)));
}

const cell = () =>
  html(
    "td",
    {},
    html("input", { type: "text", size: 1, autocomplete: "off", enterkeyhint: "next", maxlength: 200 }),
  );

export function drawGrid(table, grid, { faults, undecided }) {
  const { cells, roles, units, skipped } = grid;
  const headers = resize(table.rows[0], roles.length + 1, (index) => columnHeader(index - 1)).slice(1);
  const kinds = roles.map((role, column) => (undecided.includes(column) ? "undecided" : role));
  headers.forEach((header, column) => {
    header.className = kinds[column];
    header.style.minWidth = `${Math.min(headingsOf(grid, column)[0]?.length ?? 0, 20) + 2}ch`;
    for (const radio of header.querySelectorAll("input")) radio.checked = radio.value === roles[column];
    const [picker, choices] = [header.lastChild, [...new Set([...USUAL_UNITS, ...units])]];
    resize(picker, choices.length, () => html("option")).forEach((option, index) =>
      Object.assign(option, { value: choices[index], text: choices[index] || "none" }),
    );
    picker.value = units[column];
  });
  resize(table.tBodies[0], Math.max(cells.length + 1, FEWEST_ROWS), rowHeader).forEach((line, row) => {
    const [tick, ...boxes] = resize(line, roles.length + 1, cell).map((part) => part.querySelector("input"));
    tick.checked = !skipped.includes(row);
    boxes.forEach((box, column) => {
      const name = `${letter(column)}${row + 1}`;
      const wanted = {
        value: cells[row]?.[column] ?? "",
        className: tick.checked ? kinds[column] : "skipped",
        inputMode: tick.checked ? "decimal" : "text",
        title: faults.get(name) ?? "",
        ariaInvalid: String(faults.has(name)),
        ariaLabel: `${name}, ${tick.checked ? roles[column] || "no role yet" : "heading or unused row"}`,
      };
      for (const [key, value] of Object.entries(wanted)) if (box[key] !== value) box[key] = value;
    });
  });
}

export function moveWithKeys(table) {
  let home; // the column where a row of Tabs began, to which Enter returns
  table.addEventListener("pointerdown", () => (home = undefined));
  table.tBodies[0].addEventListener("keydown", (event) => {
    const { key, target, shiftKey } = event;
    const [row, column] = placeOf(target);
    if (key === "Tab") home ??= column;
    if (!MOVES[key] || shiftKey || event.isComposing) return;
    const [down, right] = MOVES[key];
    const caretMoves = right > 0 ? target.selectionEnd < target.value.length : target.selectionStart > 0;
    if (right && target.type === "text" && caretMoves) return;
    event.preventDefault();
    const to = key === "Enter" ? (home ?? column) : column + right;
    const next = table.tBodies[0].rows[row + down]?.cells[to + 1]?.querySelector("input");
    home = undefined;
    next?.focus();
    next?.select();
  });
}
