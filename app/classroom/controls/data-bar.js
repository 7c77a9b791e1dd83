// The choice of data on screens 2 to 4, and the box for the class's own rolls.

import { byId, html, setText } from "lesson/dom.js";
import { follow } from "lesson/controls/inputs.js";
import { page } from "lesson/model/page-data.js";
import { checkCommas, readRolls, writeRolls } from "lesson/pasting/rolls.js";
import { state, update } from "lesson/model/state.js";
import { freshOn } from "lesson/model/training.js";
import { replace } from "lesson/model/work.js";

const [bar, picker, box] = ["data-bar", "dataset", "rolls-text"].map(byId);

const shared = html("option", { value: "shared" }, "Rolls from a code");
picker.append(...Object.entries(page.datasets).map(([value, { name }]) => html("option", { value }, name)));
picker.addEventListener("input", () => replace("changing the data", freshOn(picker.value)));
follow(picker, () => state.data);

// Made-up rolls stay out of the box, where they would get mixed with real ones.
const fromFile = page.opening === "ramp" ? writeRolls(page.datasets.ramp) : "";

byId("rolls-open").addEventListener("click", () => {
  const rolls = state.rolls || fromFile;
  box.value = state.draft ?? (rolls && `${rolls}\n`);
  setText(byId("rolls-error"), "");
  byId("rolls").showModal();
});

// Closing the box by accident loses no typing.
box.addEventListener("input", () => update({ draft: box.value }));

byId("rolls-use").addEventListener("click", () => {
  const rolls = box.value.replace(/[\n ]+$/, ""); // a last tab stands for an empty cell
  try {
    checkCommas(rolls);
    readRolls(rolls);
  } catch (error) {
    setText(byId("rolls-error"), error.message);
    return;
  }
  byId("rolls").close();
  replace("entering rolls", { ...freshOn("ramp", rolls === fromFile ? "" : rolls), draft: null });
});

/** Put the bar under the heading of the screen, if that screen fits lines. */
export function placeDataBar(screen) {
  if (!state.shared) shared.remove();
  else if (!shared.isConnected) picker.append(shared);
  if (["fit", "bowl", "descend"].includes(screen.id) && !screen.contains(bar))
    screen.querySelector("header").after(bar);
}
