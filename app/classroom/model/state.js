// The one state of the page, and its history. Controls change it through `update`, and all is drawn from it.
// A result enters it at once. An animation only shows what is already there, so ending one loses nothing.

import { defaults } from "lesson/model/fields.js";
import { difference, packed, redone, stepped, undone, unpacked } from "lesson/model/history.js";

// A motion ends when anything that it is about is changed.
const ENDED_BY = {
  descent: ["screen", "data", "w", "b"],
  braking: ["screen", "tries", "runs", "watched"],
};

let history = { past: [], present: defaults(), future: [] };
let open; // the `gesture` that is still going on, and the history `before` it
const listeners = [];

/** The present state, and the `motion` on show: "descent", "braking" or null. */
export const state = { ...history.present, motion: null };

export const subscribe = (listener) => listeners.push(listener);

function moveTo(next, motion = null) {
  history = next;
  Object.assign(state, history.present, { motion });
  for (const listener of listeners) listener();
}

const changed = (changes) => ({ ...history.present, ...difference(history.present, changes) });

/** Take one step. Updates in a row that name the same `gesture`, such as the slider being dragged, share a step. */
export function update({ motion, ...changes }, gesture) {
  if (!gesture || gesture !== open?.gesture) open = { gesture, before: history };
  const ended = ENDED_BY[state.motion]?.some((name) => name in changes);
  moveTo(stepped(open.before, changed(changes)), motion === undefined && !ended ? state.motion : motion);
}

/** Change the state within its latest step, as a run does while it goes on. */
export const amend = ({ motion = state.motion, ...changes }) =>
  moveTo({ ...history, present: changed(changes) }, motion);

export const endGesture = () => (open = undefined);

/** Take back all that this gesture has done so far. */
export function cancelGesture(gesture) {
  if (gesture === open?.gesture) moveTo(open.before, state.motion);
}

export const canUndo = () => history.past.length > 0;
export const canRedo = () => history.future.length > 0;

function travel(possible, move) {
  endGesture();
  if (possible) moveTo(move(history));
}
export const undo = () => travel(canUndo(), undone);
export const redo = () => travel(canRedo(), redone);

/** The history as text for `restore`. */
export function saved() {
  const kept = packed(history);
  history = kept.history;
  return kept.text;
}

export const restore = (text) => moveTo(unpacked(text, defaults()));
