// The address follows the state, and the tab stores its history for a reload.
// Back and Forward change only the screen, so they never bring back older work.

import { all } from "lesson/dom.js";
import { stopTyping } from "lesson/controls/inputs.js";
import { encode } from "lesson/model/link.js";
import { openCode } from "lesson/controls/share.js";
import { page } from "lesson/model/page-data.js";
import { amend, restore, saved, state, subscribe, update } from "lesson/model/state.js";

// Marks this visit's entries in the browser's history. An entry without a mark is a link that was just opened.
const visit = history.state?.visit ?? `brakelab-${Date.now()}-${Math.random()}`;
const key = `${visit}-${page.world}`;
let [timer, arriving] = [null, false];

/** A browser may refuse storage, or too many changes of address. The lesson goes on without them. */
function attempt(act) {
  try {
    act();
    return true;
  } catch {
    return false;
  }
}

function record(method = "replaceState") {
  clearTimeout(timer);
  attempt(() => history[method]({ visit, screen: state.screen }, "", `#${encode(state)}`));
  // Without the older history, a reload reads the address.
  if (!attempt(() => sessionStorage.setItem(key, saved()))) attempt(() => sessionStorage.removeItem(key));
}

/** Act on the entry of the history that the browser has come to. */
function arrive(act) {
  for (const dialog of all("dialog[open]")) dialog.close();
  stopTyping();
  arriving = true;
  act();
  arriving = false;
  record();
}

export function followAddress() {
  history.scrollRestoration = "manual";
  subscribe(() => {
    if (arriving) return;
    if (state.screen !== history.state?.screen) return record("pushState");
    // Browsers limit how often the address may change, and a run changes the state on every frame.
    clearTimeout(timer);
    timer = setTimeout(record, 150);
  });
  const onMove = () => {
    if (!history.state) arrive(() => openCode(location.href));
    else if (history.state.screen !== state.screen) arrive(() => update({ screen: history.state.screen }));
    else record(); // the entry still has the address that it was left with
  };
  addEventListener("popstate", onMove);
  addEventListener("hashchange", onMove);
  addEventListener("pagehide", () => record());
  arrive(() => {
    const restored = history.state && attempt(() => restore(sessionStorage.getItem(key)));
    if (restored) update({ screen: history.state.screen });
    else if (location.hash) openCode(location.href, true);
    amend({});
  });
}
