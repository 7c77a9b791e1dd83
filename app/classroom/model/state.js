// The one state of the page. Controls update it, screens draw it, and the link follows it.

import { all } from "lesson/dom.js";
import { defaults, encode, readField } from "lesson/model/link.js";

export const state = defaults();
const listeners = [];
let linkTimer;

export const subscribe = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
  // Browsers limit how often the address may change, and a run changes the state on every frame.
  clearTimeout(linkTimer);
  linkTimer = setTimeout(() => history.replaceState(null, "", `#${encode(state)}`), 150);
}

/** Pass on what is entered in `input` if it is a good value for the field. Else flag it, and revert on leaving. */
export function onEntry(input, field, use) {
  input.addEventListener("input", () => {
    const value = readField(field, input.type === "checkbox" ? String(input.checked) : input.value);
    input.ariaInvalid = value === undefined;
    if (value !== undefined) use(value);
  });
  if (input.type !== "number") return;
  input.addEventListener("blur", () => {
    input.ariaInvalid = false;
    showInputs();
  });
}

const shown = new Map();

/** Keep `input` showing what `valueOf` returns. */
export const follow = (input, valueOf) => shown.set(input, valueOf);

export function showInputs() {
  for (const [input, valueOf] of shown) {
    if (input.type === "checkbox") input.checked = valueOf();
    else if (input.type === "radio") input.checked = input.value === valueOf();
    else if (input.type !== "number" || input !== document.activeElement) input.value = valueOf();
  }
}

/** Tie each input that has a `data-key` to that field. */
export function bindInputs() {
  for (const input of all("[data-key]")) {
    const field = input.dataset.key;
    onEntry(input, field, (value) => update({ [field]: value }));
    follow(input, () => state[field]);
  }
}
