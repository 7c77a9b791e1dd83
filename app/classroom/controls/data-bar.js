// The choice of data on screens 2 to 4.

import { byId, html, setText } from "lesson/dom.js";
import { follow } from "lesson/controls/inputs.js";
import { page } from "lesson/model/page-data.js";
import { state, update } from "lesson/model/state.js";
import { dataset, freshOn } from "lesson/model/training.js";

const [bar, picker] = ["data-bar", "dataset"].map(byId);

const shared = html("option", { value: "shared" }, "Rolls from a code");
picker.append(...Object.entries(page.datasets).map(([value, { name }]) => html("option", { value }, name)));
picker.addEventListener("input", () => update(freshOn(picker.value)));
follow(picker, () => state.data);

/** Put the bar under the heading of the screen, if that screen fits lines. */
export function placeDataBar(screen) {
  if (!state.shared) shared.remove();
  else if (!shared.isConnected) picker.append(shared);
  setText(byId("rolls-open"), state.data === "shared" ? "See these rolls" : "Enter your own");
  byId("source").className = dataset().unfinished ? "limit" : "muted";
  if (["fit", "bowl", "descend"].includes(screen.id) && !screen.contains(bar))
    screen.querySelector("header").after(bar);
}
