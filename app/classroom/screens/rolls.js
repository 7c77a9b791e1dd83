// The class's own rolls: a grid, and its points beside it.

import { Chart, dot, padded } from "lesson/charts/chart.js";
import { writeGrid } from "lesson/grid/code.js";
import { announce, byId, show, verdict } from "lesson/dom.js";
import { BLANK, letter, MAX_COLUMNS, squared, transposed, withBlock, withRole } from "lesson/grid/grid.js";
import { drawGrid, moveWithKeys, placeOf } from "lesson/controls/grid-table.js";
import { page } from "lesson/model/page-data.js";
import { proposed, splitCells, withPasted } from "lesson/grid/pasting.js";
import { counted, leftOut, readGrid } from "lesson/grid/points.js";
import { endGesture, state, update } from "lesson/model/state.js";
import { freshOn, lineAt, training } from "lesson/model/training.js";

const table = byId("grid");
const chart = new Chart(byId("rolls-chart"));

// Made-up rolls stay out of the grid, where they would get mixed with real ones.
function startingGrid() {
  if (page.opening !== "ramp") return BLANK;
  const { labels, points } = page.datasets.ramp;
  const cells = [labels, ...points.map((point) => point.map(String))];
  return { ...proposed(cells), roles: ["input", "roll"], skipped: [0] };
}
const START = startingGrid();

const isShared = () => state.data === "shared";
const grid = () => (isShared() ? state.shared : state.rolls || START);
const same = (one, other) => writeGrid(one) === writeGrid(other);

/** Make the grid that `change` returns the page's data, or say why not. A line that was fitted to it stays. */
function edit(change, gesture) {
  try {
    const next = change(grid());
    const [data, grids] = isShared()
      ? ["shared", { shared: next }]
      : ["ramp", { rolls: same(next, START) ? "" : next }];
    const line = state.data === data ? lineAt(training().line) : {};
    if (!same(next, grid())) update({ ...freshOn(data, grids), ...line }, gesture);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    announce(`That is too much, and nothing has changed. ${error.message}`);
    drawRolls();
  }
}

table.addEventListener("input", ({ target }) => {
  const [row, column] = placeOf(target);
  const { type, value, checked } = target;
  const changes = {
    text: (old) => withBlock(old, row, column, [[value.replaceAll("\t", " ")]]),
    radio: (old) => withRole(old, column, value),
    "select-one": (old) => ({ ...old, units: old.units.with(column, value) }),
    checkbox: (old) => ({
      ...old,
      skipped: checked ? old.skipped.filter((other) => other !== row) : [...old.skipped, row],
    }),
  };
  edit(changes[type], type === "text" && target);
});
table.addEventListener("focusout", endGesture);
moveWithKeys(table);

byId("rolls").addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  const inCell = event.target.type === "text";
  if (!text || (inCell && !/[\t\r\n]/.test(text))) return;
  event.preventDefault();
  const [row, column] = inCell ? placeOf(event.target) : [0, 0];
  edit((old) => {
    const block = splitCells(text);
    const wholeTable = block.length > 1 && block.some((texts) => texts.length > 1);
    const own = wholeTable && column === 0 && proposed(block);
    // A table that brings headings replaces the empty grid's, wherever in column A it is pasted.
    const replaces = own && (row === 0 || (own.skipped.length > 0 && same(old, BLANK)));
    return replaces ? own : withPasted(old, row, column, block);
  });
});

const onPress = (id, change) => byId(id).addEventListener("click", () => edit(change));
onPress("rolls-widen", (old) =>
  squared({ ...old, roles: [...old.roles, "roll"], units: [...old.units, old.units.at(-1)] }),
);
onPress("rolls-swap", ({ cells }) => proposed(transposed(cells)));
onPress("rolls-clear", () => BLANK);
byId("rolls-use").addEventListener("click", () =>
  update({ ...(["ramp", "shared"].includes(state.data) ? {} : freshOn("ramp")), screen: "fit" }),
);

/** The tone and the words for what the grid needs next. */
function advice({ faults, undecided, fits }) {
  const asked = undecided.map(letter).join(", ");
  if (asked)
    return ["bad", `Choose input, roll or unused for column${undecided.length > 1 ? "s" : ""} ${asked}.`];
  if (!grid().roles.includes("input"))
    return ["bad", "Choose the column that is the input, such as the books."];
  const [first] = faults;
  if (first)
    return ["bad", `${first.join(": ")}${faults.size > 1 ? ` ${faults.size - 1} more to mend.` : ""}`];
  return fits ? ["good", "Ready for a line."] : ["plain", "A line needs rolls from two different heights."];
}

export function drawRolls() {
  const reading = readGrid(grid());
  const { points, labels, fits, undecided } = reading;
  const tally = counted(points.length, "point");
  drawGrid(table, grid(), reading);
  show(byId("rolls"), {
    heading: isShared() ? "Rolls from a code" : "Your rolls",
    points: tally,
    left: leftOut(grid()),
  });
  verdict(byId("rolls-verdict"), ...advice(reading));
  byId("rolls-use").disabled = !fits || undecided.length > 0;
  byId("rolls-widen").disabled = grid().roles.length >= MAX_COLUMNS;
  const axes = labels.map((title, axis) => ({ title, range: padded(points.map((point) => point[axis])) }));
  chart.draw(...axes, `${labels[1]} against ${labels[0]}: ${tally}.`, (x, y) =>
    points.map(([input, roll]) => dot(x(input), y(roll), "point")),
  );
}
