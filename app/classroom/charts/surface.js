// The bowl in 3D, drawn by Plotly.

import { thinned } from "lesson/charts/chart.js";
import { levels } from "lesson/charts/contour-map.js";
import { byId, colour, html, rem } from "lesson/dom.js";
import { clamp, format } from "lesson/numbers.js";
import { training } from "lesson/model/training.js";

const GRID = Array.from({ length: 49 }, (_, index) => index / 24 - 1);

/** Plotly takes seconds to start on a slow laptop, so it waits as plain text until a bowl is wanted. */
function startPlotly() {
  if (!window.Plotly) document.head.append(html("script", {}, byId("plotly").textContent));
}

function surfaceTrace(bowl, reach) {
  const x = GRID.map((share) => bowl.best.w + (share * reach) / bowl.leverage);
  const y = GRID.map((share) => bowl.best.b + share * reach);
  const z = y.map((b) => x.map((w) => bowl.mse({ w, b })));
  return {
    type: "surface",
    x,
    y,
    z,
    surfacecolor: z.map((row) => row.map((mse) => (mse - bowl.lowest) ** 0.35)),
    colorscale: [
      [0, colour("floor")],
      [1, colour("rim")],
    ],
    showscale: false,
    hoverinfo: "skip",
    lighting: { ambient: 0.9, diffuse: 0.15, specular: 0 },
    contours: { x: { highlight: false }, y: { highlight: false }, z: { highlight: false } },
  };
}

export class Surface {
  constructor(element) {
    this.element = element;
    this.plot = element.appendChild(html("div", { role: "img", "aria-label": "The bowl in 3D" }));
    this.camera = { eye: { x: 0.75, y: -1.5, z: 1.2 }, center: { x: 0, y: 0, z: -0.12 } };
  }

  /** Walk around the bowl by an angle in radians. */
  turn(angle) {
    const { x, y, z } = this.camera.eye;
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    this.camera = { ...this.camera, eye: { x: x * cos - y * sin, y: x * sin + y * cos, z } };
    this.draw(this.scaled);
  }

  /** Redraw soon. Frames in between are dropped, so a slow graphics chip does not hold the sliders back. */
  draw(scaled) {
    this.scaled = scaled;
    clearTimeout(this.timer);
    const wait = this.freeAt ? this.freeAt - performance.now() : 60; // the first time, let the rest paint
    this.timer = setTimeout(() => {
      const began = performance.now();
      if (this.element.clientWidth) this.drawNow(scaled);
      this.freeAt = performance.now() + 2 * Math.min(performance.now() - began, 100);
    }, wait);
  }

  drawNow(scaled) {
    startPlotly();
    const { data, path, line, mse } = training();
    const { bowl, into, names } = data.terrains.get(scaled);
    if (this.bowl !== bowl) Object.assign(this, { bowl, surface: surfaceTrace(bowl, data.reach) });
    const { x, y, z } = this.surface;
    const [unit, top] = [rem(), Math.max(...z.flat())];
    const height = (point) => point.height ?? bowl.mse(point);
    const trace = (lines, lift, style) => ({
      type: "scatter3d",
      x: lines.map(({ w }) => w),
      y: lines.map(({ b }) => b),
      z: lines.map((point) => height(point) + lift * top), // lifted clear of the surface, which would hide it
      hoverinfo: "skip",
      ...style,
    });
    const marker = (point, symbol, color) =>
      trace([point], 0.02, {
        mode: "markers",
        marker: { symbol, color, size: 0.42 * unit, line: { color: colour("ink"), width: 1 } },
      });
    const tag = (point, text, side) => ({
      x: point.w,
      y: point.b,
      z: height(point) + 0.02 * top,
      text,
      ax: side * 1.5 * unit,
      ay: side * 2.6 * unit,
      arrowhead: 0,
      standoff: 0.4 * unit,
      bgcolor: colour("card"),
      font: { size: unit },
    });
    // A line beyond the rim is shown at the edge, since Plotly draws nothing outside its axes.
    const yours = into(line);
    const shown = {
      w: clamp(yours.w, x[1], x.at(-2)),
      b: clamp(yours.b, y[1], y.at(-2)),
      height: Math.min(mse, 0.97 * top),
    };
    const beyond = shown.w !== yours.w || shown.b !== yours.b;
    const rings = levels(bowl, data.reach).map((level) =>
      trace(bowl.ring(level), 0.004, { mode: "lines", line: { color: colour("card"), width: 2 } }),
    );
    const trail = thinned(path.length)
      .map((index) => into(path[index]))
      .filter((point) => bowl.mse(point) < 100 * top);
    const axis = (text, range) => ({
      title: { text },
      range,
      nticks: 5,
      showspikes: false,
      zeroline: false,
      gridcolor: colour("rule"),
      tickfont: { size: 0.7 * unit },
    });
    const traces = [
      this.surface,
      ...rings,
      trace(trail, 0.015, { mode: "lines", line: { color: colour("ink"), width: 0.3 * unit } }),
      marker(bowl.best, "diamond", colour("gold")),
      marker(shown, "circle", colour("blue")),
    ];
    const fit = Math.min(1.05, (0.72 * this.element.clientWidth) / this.element.clientHeight);
    const layout = {
      width: this.element.clientWidth,
      height: this.element.clientHeight,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      showlegend: false,
      font: { family: getComputedStyle(this.element).fontFamily, size: 0.75 * unit, color: colour("ink") },
      scene: {
        xaxis: axis(names[0], [x[0], x.at(-1)]),
        yaxis: axis(names[1], [y[0], y.at(-1)]),
        zaxis: axis("MSE", [-0.02 * top, 1.03 * top]),
        aspectratio: { x: fit, y: fit, z: 0.75 * fit },
        annotations: [
          tag(bowl.best, "bottom", 1),
          tag(shown, beyond ? "your line: further out" : "your line", -1),
        ],
        camera: this.camera,
        hovermode: false,
      },
    };
    this.plot.ariaLabel = `The bowl in 3D. Your line is at height ${format(mse)}, and the bottom at ${format(bowl.lowest)}.`;
    const fresh = !this.plot.data;
    Plotly.react(this.plot, traces, layout, { displayModeBar: false, scrollZoom: false });
    if (fresh)
      this.plot.on("plotly_relayout", (change) => (this.camera = change["scene.camera"] ?? this.camera));
  }
}
