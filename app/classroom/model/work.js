// Keeps the pupil's work: a code only adds to it, and whatever replaces or clears something can be undone.

import { defaults, fields, MAX_ROWS, only, setUpFields, workFields } from "lesson/model/fields.js";
import { written } from "lesson/model/link.js";
import { DRIVES, sameRun } from "lesson/model/runs.js";
import { PASSING, state, update } from "lesson/model/state.js";

const either = (mine, theirs) => mine || theirs;

/** My rows, then those of theirs for which I have no match. */
function joined(mine, theirs, match) {
  const unmatched = [...mine];
  const extra = theirs.filter((row) => {
    const index = unmatched.findIndex((own) => match(own, row));
    if (index >= 0) unmatched.splice(index, 1);
    return index < 0;
  });
  return [...mine, ...extra].slice(0, MAX_ROWS);
}

// How each field of work is combined with another version of it.
const MERGES = {
  rolls: either,
  shared: (mine, theirs) => theirs || mine,
  tries: (mine, theirs) => joined(mine, theirs, (own, row) => String(own) === String(row)),
  beaten: either,
  exploded: either,
  counted: either,
  runs: (mine, theirs) =>
    joined(mine, theirs, sameRun).map(
      (own) => theirs.find((row) => sameRun(own, row) && row[DRIVES] > own[DRIVES]) ?? own,
    ),
  watched: (mine, theirs) => (mine.length ? mine : theirs),
  answers: (mine, theirs) => joined(mine, theirs, ([own], [question]) => own === question),
};

const same = (name, one, other) => written(one[name]) === written(other[name]);

/** Make changes that `undo` can take back. `what` names them, as in "clearing your tries". */
export function replace(what, changes) {
  const [before, after] = [only(fields, state), only(fields, { ...state, ...changes })];
  const lost = !fields.every((name) => name === "screen" || same(name, before, after));
  update({ ...changes, undos: lost ? [...state.undos, { what, before, after }] : state.undos });
}

/** Take back the last `replace`, and return its name. Work that was done since is kept. */
export function undo() {
  const { what, before, after } = state.undos.at(-1);
  const changed = (name) => !same(name, before, after);
  const restored = (name) =>
    same(name, state, after) ? before[name] : MERGES[name](state[name], before[name]);
  update({
    ...only(setUpFields.some(changed) ? setUpFields : ["screen"], before),
    ...Object.fromEntries(workFields.filter(changed).map((name) => [name, restored(name)])),
    undos: state.undos.slice(0, -1),
  });
  return what;
}

/** The fields after opening a code that has these `given` ones: its set-up, and its work added to the pupil's. */
export function opened(given) {
  const theirs = { ...defaults(given), ...given };
  // Their rolls go beside the pupil's own, as a data set of their own.
  if (state.rolls && theirs.rolls && theirs.rolls !== state.rolls && theirs.data !== "shared")
    Object.assign(theirs, { shared: theirs.rolls, data: theirs.data === "ramp" ? "shared" : theirs.data });
  const work = Object.fromEntries(workFields.map((name) => [name, MERGES[name](state[name], theirs[name])]));
  return { ...defaults({ ...work, data: theirs.data }), ...given, data: theirs.data, ...work };
}

/** The state as a teacher hands it out: no work but the rolls that are in use. */
export function withoutWork() {
  const inUse = { ramp: ["rolls"], shared: ["shared"] }[state.data] ?? [];
  return { ...defaults(), ...only([...setUpFields, ...inUse], state) };
}

export const startAgain = () => replace("starting again", { ...defaults(), ...PASSING });
