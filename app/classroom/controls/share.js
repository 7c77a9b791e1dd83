// Handing a set-up to someone else, as a link or a code.

import { all, announce, byId, verdict } from "lesson/dom.js";
import { decode, encode } from "lesson/model/link.js";
import { amend, state, update } from "lesson/model/state.js";
import { opened, withoutWork } from "lesson/model/work.js";

function report(tone, text) {
  verdict(byId("share-status"), tone, text);
  byId("share-status").scrollIntoView({ block: "nearest" }); // the dialog is taller than a small phone
}

function showCode() {
  const code = encode(byId("share-work").checked ? state : withoutWork());
  byId("share-code").value = code;
  byId("share-link").value = new URL(`#${code}`, location);
}

function openDialog(pasted = "") {
  showCode();
  byId("share-paste").value = pasted;
  report("plain", "");
  byId("share").showModal();
}

/** Open a code or a link, or else say what is wrong with it. On a page that is `fresh` there is nothing to undo. */
export function openCode(code, fresh = false) {
  let given;
  try {
    given = decode(code);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    if (!byId("share").open) openDialog(location.hash.slice(1));
    report("bad", `That code was not opened, and nothing has changed. ${error.message}`);
    return;
  }
  byId("share").close();
  if (fresh) return amend(opened(given));
  update(opened(given));
  announce("Code opened. Your work is kept, and Undo brings back your line.");
}

byId("share-open").addEventListener("click", () => openDialog());
byId("share-work").addEventListener("input", showCode);

byId("share-load").addEventListener("submit", (event) => {
  event.preventDefault();
  openCode(byId("share-paste").value);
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
