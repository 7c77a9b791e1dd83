// Ties inputs to the state. Number boxes are text boxes, since browsers disagree about a decimal comma.

import { all, announce } from "lesson/dom.js";
import { readField } from "lesson/model/fields.js";
import { state, update } from "lesson/model/state.js";

const shown = new Map();

/** Keep `input` showing what `valueOf` returns. */
export const follow = (input, valueOf) => shown.set(input, valueOf);

export function showInputs() {
  for (const [input, valueOf] of shown) {
    if (input.type === "checkbox") input.checked = valueOf();
    else if (input.type === "radio") input.checked = input.value === valueOf();
    else if (input.type !== "text" || input !== document.activeElement) input.value = valueOf();
  }
}

/** Pass on what is entered in `input` if it is a good value for the field. Else flag it, and say why on leaving. */
export function onEntry(input, field, use, ifBlank = "") {
  let problem = "";
  input.addEventListener("input", () => {
    const text = input.type === "checkbox" ? String(input.checked) : input.value.trim() || ifBlank;
    try {
      const value = readField(field, text);
      problem = "";
      use(value);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      problem = `“${text.slice(0, 20)}” was not used. ${error.message}`;
    }
    input.ariaInvalid = Boolean(problem);
  });
  if (input.type !== "text") return;
  input.addEventListener("blur", () => {
    if (problem) announce(problem);
    [problem, input.ariaInvalid] = ["", false];
    showInputs();
  });
}

/** Tie each input that has a `data-key` to that field. */
export function bindInputs() {
  for (const input of all("[data-key]")) {
    const field = input.dataset.key;
    onEntry(input, field, (value) => update({ [field]: value }));
    follow(input, () => state[field]);
  }
}
