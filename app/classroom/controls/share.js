// Handing a set-up to someone else, as a link or a code.

import { all, byId, verdict } from "lesson/dom.js";
import { decode, encode } from "lesson/model/link.js";
import { state, update } from "lesson/model/state.js";

const report = (tone, text) => verdict(byId("share-status"), tone, text);

function openDialog() {
  byId("share-code").value = encode(state);
  byId("share-link").value = new URL(`#${encode(state)}`, location);
  report("plain", "");
  byId("share").showModal();
}

/** Take on the state in a code or a link, and say so if part of it was damaged. */
export function openCode(code) {
  const { state: given, unreadable } = decode(code);
  update(given);
  if (!unreadable.length) return;
  openDialog();
  report("bad", `Part of that link was damaged, and is left out: ${unreadable.join(", ").slice(0, 80)}.`);
}

byId("share-open").addEventListener("click", openDialog);

byId("share-load").addEventListener("submit", (event) => {
  event.preventDefault();
  const code = byId("share-paste").value;
  if (!code.trim() || decode(code).unreadable.length) {
    report("bad", "That is not a whole code from this lesson. Copy it again.");
    return;
  }
  byId("share").close();
  openCode(code);
});

for (const button of all("[data-copy]")) {
  button.addEventListener("click", async () => {
    const field = byId(button.dataset.copy);
    field.select();
    try {
      await navigator.clipboard.writeText(field.value);
      report("good", "Copied.");
    } catch {
      report("plain", "It is selected: press Ctrl+C to copy it.");
    }
  });
}
