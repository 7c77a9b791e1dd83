// Screen 3: every line is a point on a bowl.

import { contourMap } from "lesson/charts/contour-map.js";
import { all, byId } from "lesson/dom.js";
import { lineChart } from "lesson/charts/line-chart.js";
import { lineSliders } from "lesson/controls/line-sliders.js";
import { Surface } from "lesson/charts/surface.js";

const surface = new Surface(byId("bowl-surface"));
const drawMap = contourMap(byId("bowl-map"), true);
const drawChart = lineChart(byId("bowl-chart"));
const fitSliders = lineSliders(byId("bowl"));

for (const button of all("[data-turn]")) {
  button.addEventListener("click", () => surface.turn((button.dataset.turn * Math.PI) / 8));
}

export function drawBowl() {
  surface.draw(false);
  drawMap(false);
  drawChart(true);
  fitSliders();
}
