// What a code does to the pupil's work: it only adds to it.

import { defaults, MAX_ROWS, only, setUpFields, workFields } from "lesson/model/fields.js";
import { writeGrid } from "lesson/grid/code.js";
import { DRIVES, sameRun } from "lesson/model/runs.js";
import { state } from "lesson/model/state.js";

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

/** The fields after opening a code that has these `given` ones: its set-up, and its work added to the pupil's. */
export function opened(given) {
  const theirs = { ...defaults(given), ...given };
  // Their rolls go beside the pupil's own, as a data set of their own.
  const differ = state.rolls && theirs.rolls && writeGrid(theirs.rolls) !== writeGrid(state.rolls);
  if (differ && theirs.data !== "shared")
    Object.assign(theirs, { shared: theirs.rolls, data: theirs.data === "ramp" ? "shared" : theirs.data });
  const work = Object.fromEntries(workFields.map((name) => [name, MERGES[name](state[name], theirs[name])]));
  return { ...defaults({ ...work, data: theirs.data }), ...given, data: theirs.data, ...work };
}

/** The state as a teacher hands it out: no work but the rolls that are in use. */
export function withoutWork() {
  const inUse = { ramp: ["rolls"], shared: ["shared"] }[state.data] ?? [];
  return { ...defaults(), ...only([...setUpFields, ...inUse], state) };
}
