// A history of whole states: the `past`, oldest first, the `present`, and the `future`, nearest first.

const MAX_CHARACTERS = 1e6; // when packed: a fifth of what a browser stores for one tab

/** The fields of `to` that are not those of `from`. */
export const difference = (from, to) =>
  Object.fromEntries(
    Object.entries(to).filter(
      ([name, value]) => value !== from[name] && JSON.stringify(value) !== JSON.stringify(from[name]),
    ),
  );

/** The history after a step to `next`. A look at another screen changes nothing else, so Redo outlives it. */
export function stepped(history, next) {
  const { past, present, future } = history;
  const changed = Object.keys(difference(present, next));
  if (!changed.length) return history;
  return { past: [...past, present], present: next, future: String(changed) === "screen" ? future : [] };
}

export const undone = ({ past, present, future }) => ({
  past: past.slice(0, -1),
  present: past.at(-1),
  future: [present, ...future],
});

export const redone = ({ past, present, future: [next, ...future] }) => ({
  past: [...past, present],
  present: next,
  future,
});

/** How many cells of rolls a step overwrote or cleared. */
function cellsLost(from, to) {
  const lostFrom = (name) =>
    from[name].cells.flatMap((texts, row) =>
      texts.filter((text, column) => text && text !== to[name].cells?.[row]?.[column]),
    );
  return ["rolls", "shared"].filter((name) => from[name] && from[name] !== to[name]).flatMap(lostFrom).length;
}

/** Forget a quarter of the past, oldest first. The first state stays, and any that last held some rolls go last. */
function thinned(history) {
  const { past, present } = history;
  // One lost cell is a correction.
  const worth = past.map((state, index) => Math.max(cellsLost(state, past[index + 1] ?? present), 1));
  const order = [...past.keys()].slice(1).sort((one, other) => worth[one] - worth[other]);
  const forgotten = new Set(order.slice(0, Math.ceil(order.length / 4)));
  return { ...history, past: past.filter((_, index) => !forgotten.has(index)) };
}

/** Return the history as `text` of a bounded length, and the `history` that this text holds. */
export function packed(history) {
  const { past, present, future } = history;
  const steps = [...past, present, ...future].map((state, index, all) =>
    difference(all[index - 1] ?? {}, state),
  );
  const text = JSON.stringify({ at: past.length, steps });
  return text.length > MAX_CHARACTERS && past.length > 1 ? packed(thinned(history)) : { text, history };
}

/** The history in a packed text. A field that it lacks is taken from the `fresh` state. */
export function unpacked(text, fresh) {
  const { at, steps } = JSON.parse(text);
  let state = fresh;
  const states = steps.map((step) => (state = { ...state, ...step }));
  return { past: states.slice(0, at), present: states[at], future: states.slice(at + 1) };
}
