// The tabs of the screens, Undo, Redo and Start again.

import { all, announce, byId } from "lesson/dom.js";
import { defaults } from "lesson/model/fields.js";
import { stopTyping } from "lesson/controls/inputs.js";
import { canRedo, canUndo, redo, state, undo, update } from "lesson/model/state.js";

for (const button of all("[data-go]"))
  button.addEventListener("click", () => update({ screen: button.dataset.go }));

byId("undo").addEventListener("click", undo);
byId("redo").addEventListener("click", redo);
byId("start-again").addEventListener("click", () => {
  update(defaults());
  announce("The lesson starts again. If that was a slip, press Undo.");
});

// The browser's own shortcuts would act on one text box, and not on the page's history.
addEventListener("keydown", (event) => {
  const move = { z: event.shiftKey ? redo : undo, y: redo }[event.key?.toLowerCase()];
  if (!move || !(event.ctrlKey || event.metaKey) || event.altKey || byId("share").open) return;
  event.preventDefault();
  stopTyping();
  move();
});

export function drawTopBar() {
  for (const tab of all("nav [data-go]")) tab.ariaCurrent = tab.dataset.go === state.screen ? "step" : null;
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
}
