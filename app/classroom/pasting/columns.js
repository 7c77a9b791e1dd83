// Decides from the headings which column predicts, and which hold the rolls. `rolls.py` does so for files.

import { page } from "lesson/model/page-data.js";

const [INPUT, OUTPUT, ROLLED, REPEAT, COUNTER] = ["input", "output", "rolled", "repeat", "counter"].map(
  (kind) => new RegExp(page.rolls.headings[kind], "i"),
);

/** A heading's words, without its unit. */
const stem = (name) =>
  name
    .replace(/[([].*?[)\]]/g, " ")
    .replace(/[\s._]+/g, " ")
    .trim()
    .replace(new RegExp(`( in)? (${Object.keys(page.rolls.lengths).join("|")})$`, "i"), "");

export const namesInput = (name) => INPUT.test(stem(name));

/** The unit in a heading such as "Roll 1 (cm)" or "distance_cm", or "". */
export function unitOf(name) {
  const last = name
    .toLowerCase()
    .split(/[\s._]+/)
    .at(-1);
  return name.match(/[([](.+?)[)\]]/)?.[1] ?? (Object.hasOwn(page.rolls.lengths, last) ? last : "");
}

/** The numbers of the column `x` and of the columns `ys`, or undefined if the names leave it open. */
export function chooseColumns(names) {
  const stems = names.map(stem);
  const where = (test) => [...names.keys()].filter((column) => test(stems[column]));
  const [inputs, outputs] = [INPUT, OUTPUT].map((pattern) => where((name) => pattern.test(name)));

  // "Distance, Distance 2, Distance 3" are three rolls, but "Trial, Distance 1, Distance 2" are two.
  const numbered = where((name) => REPEAT.test(name)).map((column) => stems[column].toLowerCase());
  const repeats = where((name) => REPEAT.test(name) || numbered.find(Boolean) === `${name.toLowerCase()} 2`);
  if (repeats.length > 1) {
    const x = inputs[0] ?? repeats[0] - 1;
    return x < 0 ? undefined : { x, ys: repeats };
  }

  const named = where(Boolean);
  const measured = named.length > 2 ? named.filter((column) => !COUNTER.test(stems[column])) : named;
  if (measured.length === 2) {
    const [first, second] = measured;
    const backward = !inputs.includes(first) && (inputs.includes(second) || ROLLED.test(stems[first]));
    return backward ? { x: second, ys: [first] } : { x: first, ys: [second] };
  }
  return inputs.length === 1 && outputs.length === 1 ? { x: inputs[0], ys: outputs } : undefined;
}
