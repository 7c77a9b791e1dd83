// The tabs of the screens, Undo and Start again.

import { all, announce, byId } from "lesson/dom.js";
import { state, update } from "lesson/model/state.js";
import { startAgain, undo } from "lesson/model/work.js";

for (const button of all("[data-go]"))
  button.addEventListener("click", () => update({ screen: button.dataset.go }));

byId("undo").addEventListener("click", () => announce(`Undone: ${undo()}.`));
byId("start-again").addEventListener("click", () => {
  startAgain();
  announce("The lesson starts again. If that was a slip, press Undo.");
});

export function drawTopBar() {
  for (const tab of all("nav [data-go]")) tab.ariaCurrent = tab.dataset.go === state.screen ? "step" : null;
  const last = state.undos.at(-1);
  Object.assign(byId("undo"), { disabled: !last, title: last ? `Undo ${last.what}` : "" });
}
