// The address follows the state. Back and Forward change only the screen, so they never bring back older work.

import { all } from "lesson/dom.js";
import { defaults } from "lesson/model/fields.js";
import { decode, encode } from "lesson/model/link.js";
import { openCode } from "lesson/controls/share.js";
import { state, subscribe, update } from "lesson/model/state.js";

// Marks this visit's entries in the browser's history. An entry without a mark is a link that was just opened.
const visit = history.state?.visit ?? `brakelab-${Date.now()}-${Math.random()}`;
let [timer, arriving] = [null, false];

function record(method = "replaceState") {
  clearTimeout(timer);
  const code = encode(state);
  try {
    history[method]({ visit, screen: state.screen }, "", `#${code}`);
    sessionStorage.setItem(visit, code);
  } catch {
    // A browser may refuse storage, or too many changes of address. The lesson goes on without them.
  }
}

/** The latest state of this visit. The address of an earlier screen may be older. */
function latest() {
  try {
    const given = decode(sessionStorage.getItem(visit));
    return { ...defaults(given), ...given };
  } catch {
    return undefined;
  }
}

/** Act on the entry of the history that the browser has come to. */
function arrive(act) {
  for (const dialog of all("dialog[open]")) dialog.close();
  document.activeElement?.blur(); // a box that is being typed in does not follow the state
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
  };
  addEventListener("popstate", onMove);
  addEventListener("hashchange", onMove);
  addEventListener("pagehide", () => record());
  arrive(() => {
    const kept = history.state && latest();
    if (kept) update({ ...kept, screen: history.state.screen });
    else if (location.hash) openCode(location.href, true);
    update();
  });
}
