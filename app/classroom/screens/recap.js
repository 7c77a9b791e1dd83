// The last screen: a self-check in which every answer, right or wrong, gets its reason.

import { byId, html, show, verdict } from "lesson/dom.js";
import { follow } from "lesson/controls/inputs.js";
import { state, update } from "lesson/model/state.js";

// [question, index of the right choice, [choice, reason]...]
const QUESTIONS = [
  [
    "A line has w = 2 and b = 1. What does it predict at speed 3?",
    1,
    ["5", "It is w that multiplies the speed."],
    ["7", "2 × 3 + 1 = 7."],
    ["8", "Multiply first, then add b."],
  ],
  [
    "Why square the misses?",
    0,
    ["So they cannot cancel", "A miss above the line and a miss below both count."],
    ["To make them smaller", "Squaring makes a big miss count even more."],
  ],
  [
    "The gradient for w is negative. What does the next step do to w?",
    1,
    ["Lowers it", "That way is uphill: the error falls as w grows."],
    ["Raises it", "Subtracting a negative number raises w."],
  ],
  [
    "The error grows at every step. What should you change?",
    2,
    ["Take more steps", "Each one would land higher still."],
    ["Raise the rate", "The steps already overshoot the valley."],
    ["Lower the rate", "Shorter steps stop overshooting."],
  ],
  [
    "Why did the trained line crash on the wet floor?",
    1,
    ["Too few steps", "It was already at the bottom of its bowl."],
    ["Its data were all dry", "A model knows only the world it measured."],
  ],
];

const chosen = (number) => new Map(state.answers).get(number);

const notes = QUESTIONS.map(([question, , ...choices], number) => {
  const options = choices.map(([text], value) => {
    const radio = html("input", { type: "radio", name: `question-${number}`, value });
    radio.addEventListener("input", () =>
      update({ answers: [...new Map(state.answers).set(number, value)] }),
    );
    follow(radio, () => String(chosen(number)));
    return html("label", { class: "choice" }, radio, text);
  });
  const note = html("p", { role: "status" });
  byId("quiz").append(html("fieldset", {}, html("legend", {}, question), ...options, note));
  return note;
});

export function drawRecap() {
  const marks = QUESTIONS.map(([, right, ...choices], number) => {
    const reason = choices[chosen(number)]?.[1] ?? "";
    const correct = chosen(number) === right;
    verdict(notes[number], reason && (correct ? "good" : "bad"), reason);
    return correct;
  });
  show(byId("recap"), { quiz: `${marks.filter(Boolean).length} of ${marks.length} right` });
}
