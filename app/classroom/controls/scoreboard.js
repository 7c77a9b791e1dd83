// The scoreboard. A row's button chooses its driver and floor again.

import { byId, html } from "lesson/dom.js";
import { USUAL_MARGIN } from "lesson/model/fields.js";
import { format } from "lesson/numbers.js";
import { lineText } from "lesson/controls/readouts.js";
import { onRobotData } from "lesson/controls/trainer.js";
import { scoreboard } from "lesson/model/runs.js";
import { state, update } from "lesson/model/state.js";
import { lineAt } from "lesson/model/training.js";

const table = byId("scoreboard");
let drawn; // the rows as they are shown, since drawing them again would take the keyboard's place away

byId("clear-runs").addEventListener("click", () => update({ runs: [], watched: [] }));

table.addEventListener("click", ({ target }) => {
  if (!target.value) return;
  const { driver, learned, line, margin, floor, number } = scoreboard()[target.value - 1];
  const own = driver === "line" ? { ...onRobotData(), ...lineAt(line), helped: true, margin } : { learned };
  update({ driver, floor, ...own, watched: [[number, 0]] });
});

export function driverName({ driver, learned, line, margin }) {
  if (driver === "safe") return `Safe policy, learned ${learned}`;
  return (
    lineText(line, "v", 3).replace(" × ", "") +
    (margin === USUAL_MARGIN ? "" : `, margin ${format(margin, 3)}`)
  );
}

function tableRow(run) {
  const { number, floor, safe, crashes, meanSpeed } = run;
  const button = html("button", { type: "button", class: "link", value: number }, driverName(run));
  return html(
    "tr",
    { "data-number": number },
    html("th", { scope: "row" }, html("b", {}, `${number}: `), button),
    html("td", {}, floor),
    html("td", {}, safe),
    html("td", crashes ? { class: "limit" } : {}, crashes),
    html("td", {}, meanSpeed.toFixed(2)),
  );
}

export function drawScoreboard(runs) {
  const changed = drawn !== state.runs;
  if (changed) table.replaceChildren(...runs.map(tableRow).reverse());
  drawn = state.runs;
  for (const row of table.rows) {
    const { watched } = runs[row.dataset.number - 1];
    row.classList.toggle("found", watched);
    if (watched && changed) table.closest(".scrolls").scrollTop = row.offsetTop - table.offsetTop;
  }
}
