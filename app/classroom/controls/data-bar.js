// The choice of data on screens 2 to 4, and the box for the class's own rolls.

import { remembered } from "lesson/model/datasets.js";
import { byId, html, setText } from "lesson/dom.js";
import { page } from "lesson/model/page-data.js";
import { readRolls, writeRolls } from "lesson/model/rolls.js";
import { follow, state } from "lesson/model/state.js";
import { chooseData } from "lesson/model/training.js";

const [bar, picker] = [byId("data-bar"), byId("dataset")];

picker.append(...Object.entries(page.datasets).map(([value, { name }]) => html("option", { value }, name)));
picker.addEventListener("input", () => chooseData(picker.value));
follow(picker, () => state.data);

// Made-up rolls stay out of the box, where they would get mixed with real ones.
const fromFile = page.opening === "ramp" ? writeRolls(page.datasets.ramp) : "";
// Only new rolls refill the box, so that closing it by accident loses no typing.
const fillBox = remembered((rolls) => (byId("rolls-text").value = rolls && `${rolls}\n`));

byId("rolls-open").addEventListener("click", () => {
  fillBox(state.rolls || fromFile);
  setText(byId("rolls-error"), "");
  byId("rolls").showModal();
});

byId("rolls-use").addEventListener("click", () => {
  const rolls = byId("rolls-text").value.trimEnd();
  try {
    readRolls(rolls);
  } catch (error) {
    setText(byId("rolls-error"), error.message);
    return;
  }
  byId("rolls").close();
  chooseData("ramp", { rolls: rolls === fromFile ? "" : rolls });
});

/** Put the bar under the heading of the screen, if that screen fits lines. */
export function placeDataBar(screen) {
  if (["fit", "bowl", "descend"].includes(screen.id) && !screen.contains(bar))
    screen.querySelector("header").after(bar);
}
