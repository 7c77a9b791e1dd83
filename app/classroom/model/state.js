// The one state of the page. Controls change it through `update`, and all that is shown is drawn from it.
// A result enters it at once. An animation only shows what is already there, so ending one loses nothing.

import { defaults } from "lesson/model/fields.js";

/** What the state holds besides the fields, and no code carries. */
export const PASSING = {
  motion: null, // "descent" or "braking", while one is on show
  draft: null, // rolls that are being typed
};

// A motion ends when anything that it is about is changed.
const ENDED_BY = {
  descent: ["screen", "data", "w", "b"],
  braking: ["screen", "tries", "runs", "watched"],
};

export const state = { ...defaults(), ...PASSING, undos: [] };
const listeners = [];

export const subscribe = (listener) => listeners.push(listener);

export function update(changes = {}) {
  if (ENDED_BY[state.motion]?.some((name) => name in changes)) state.motion = null;
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}
