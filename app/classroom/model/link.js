// The state as a code: the part of the link after "#". People mistype codes, so every part is checked.

import { defaults, fields, readField } from "lesson/model/fields.js";
import { writeGrid } from "lesson/grid/code.js";
import { page } from "lesson/model/page-data.js";

const FREE_TEXT = ["rolls", "shared"];
const LOST_POINT = /(^|[_*])-?0\d/; // 05 for 0.5
const CUT_NUMBER = /[.,]$/;

function written(value) {
  if (Array.isArray(value)) return value.map((row) => row.join("_")).join("*");
  return value.cells ? writeGrid(value) : String(value);
}

/** The screen, and whatever else differs from a fresh page. A code that lacks its `end` was cut short. */
export function encode(state) {
  const usual = defaults(state);
  const parts = fields
    .map((name) => [name, written(state[name])])
    .filter(([name, text]) => name === "screen" || text !== written(usual[name]));
  return `${new URLSearchParams([["world", page.world], ...parts])}&end`;
}

function refuse(problem) {
  throw new RangeError(problem);
}

function readPart(name, text) {
  const quoted = `“${`${name}=${text}`.slice(0, 40)}”`;
  if (!fields.includes(name)) refuse(`“${name.slice(0, 40)}” is no part of a code from this lesson.`);
  if (!FREE_TEXT.includes(name) && LOST_POINT.test(text)) refuse(`${quoted} seems to lack a decimal point.`);
  if (!text || (!FREE_TEXT.includes(name) && CUT_NUMBER.test(text))) refuse(`It is cut short at ${quoted}.`);
  try {
    return readField(name, text);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return refuse(`${quoted} is wrong. ${error.message}`);
  }
}

/** The fields that a code or a whole link gives. If any part is bad, throw a RangeError that says which. */
export function decode(link) {
  // A code that is copied out of a message may bring its quotation marks, or the sentence's full stop.
  const bare = link
    .trim()
    .replace(/^["'“‘`](.*)["'”’`]\.?$/s, "$1")
    .replace(/(?<=&end)[.,!]$/i, "");
  const code = bare.replace(/^[^#=]*#|^\w+:\/\/[^#]*#?/, "");
  if (!code) refuse("It is empty. A code is the part of a link after “#”.");
  if (code.includes("#")) refuse("It has a stray “#”.");
  // Phones capitalise what is typed.
  const parts = [...new URLSearchParams(code)].map(([name, text]) => [name.trim().toLowerCase(), text]);
  const given = new Map(parts);
  if (given.size < parts.length) {
    const [twice] = parts.find(([name], index) => parts.findIndex(([other]) => other === name) < index);
    refuse(`It has “${twice.slice(0, 40)}” twice.`);
  }
  if (given.has("world") ? !given.has("end") : code.endsWith("&"))
    refuse("It is cut short: its end is missing.");
  if (given.has("world") && given.get("world").toLowerCase() !== page.world)
    refuse("It was made for another world, or for other data. Open it in the file that it came from.");
  const values = Object.fromEntries(
    parts
      .filter(([name]) => !["world", "end"].includes(name))
      .map(([name, text]) => [name, readPart(name, FREE_TEXT.includes(name) ? text : text.trim())]),
  );
  if (!Object.keys(values).length) refuse("It holds no set-up.");
  if (values.data === "shared" && !values.shared) refuse("It names shared rolls, but holds none.");
  return values;
}
