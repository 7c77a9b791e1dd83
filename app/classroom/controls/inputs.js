// Ties inputs to the state. Number boxes are text boxes, since browsers disagree about a decimal comma.

import { all, announce } from "lesson/dom.js";
import { format } from "lesson/numbers.js";
import { readField } from "lesson/model/fields.js";
import { cancelGesture, endGesture, state, update } from "lesson/model/state.js";

const shown = new Map();
let typing; // the number box whose text is the pupil's, and does not follow the state

/** Keep `input` showing what `valueOf` returns. */
export const follow = (input, valueOf) => shown.set(input, valueOf);

function showNumber(box, value) {
  const text = String(value).includes("e") ? format(value) : String(value);
  if (box.value !== text) box.value = text;
}

export function showInputs() {
  for (const [input, valueOf] of shown) {
    if (input.type === "checkbox") input.checked = valueOf();
    else if (input.type === "radio") input.checked = input.value === valueOf();
    else if (input.type !== "text") input.value = valueOf();
    else if (input !== typing) showNumber(input, valueOf());
  }
}

/** End an edit of a number box. If its text was refused, say why, and show the value that is in use. */
export function stopTyping() {
  if (!typing) return;
  if (typing.title) announce(typing.title);
  Object.assign(typing, { title: "", ariaInvalid: false });
  typing = undefined;
  endGesture();
  showInputs();
}

/** Call `use(value, gesture)` with what is entered in `input`, if it is a good value for the field. */
export function onEntry(input, field, use, ifBlank = "") {
  input.addEventListener("input", () => {
    const text = input.type === "checkbox" ? String(input.checked) : input.value.trim() || ifBlank;
    if (input.type !== "text") return use(readField(field, text), input.type === "range" && input);
    typing = input;
    cancelGesture(input); // only the whole text counts: “25cm” must not leave 25 behind
    try {
      use(readField(field, text), input);
      input.title = "";
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      input.title = `${text ? `“${text.slice(0, 20)}”` : "A blank"} was not used. ${error.message}`;
    }
    input.ariaInvalid = Boolean(input.title);
  });
  if (input.type !== "text") return;
  input.addEventListener("blur", stopTyping);
  input.addEventListener("keydown", ({ key }) => key === "Enter" && stopTyping());
}

/** A drag is one gesture, and so is a key for as long as it is held. A text box ends its own. */
function delimitGestures() {
  let keyHeld = false;
  for (const type of ["keydown", "keyup", "pointerdown", "change"]) {
    const listener = ({ target }) => {
      if (type !== "change") keyHeld = type === "keydown";
      if (keyHeld || target.type === "text") return;
      if (type === "pointerdown") stopTyping(); // a finger on a slider leaves the focus in the box
      endGesture();
    };
    addEventListener(type, listener, { capture: true });
  }
}

/** Tie each input that has a `data-key` to that field. */
export function bindInputs() {
  delimitGestures();
  for (const input of all("[data-key]")) {
    const field = input.dataset.key;
    onEntry(input, field, (value, gesture) => update({ [field]: value }, gesture));
    follow(input, () => state[field]);
  }
}
