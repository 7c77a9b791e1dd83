// The bowl from above: rings of equal error, the bottom, the learner's line and the path of descent.

import { Chart, dot, label, polyline, star, thinned } from "lesson/charts/chart.js";
import { colour, svg } from "lesson/dom.js";
import { clamp, format, rounded, roundUp } from "lesson/numbers.js";
import { update } from "lesson/model/state.js";
import { lineAt, training } from "lesson/model/training.js";

const RINGS = 12;

/** Round values of the MSE, from the outermost ring inward. */
export function levels(bowl, reach) {
  const found = [roundUp(bowl.lowest + 3 * reach ** 2)];
  while (found.length < RINGS) found.push(roundUp(found.at(-1) / 2.6));
  return found.filter((level) => level > bowl.lowest);
}

/** Label the rings up the steep side of the valley, skipping any that would touch the last. */
function ringLabels(bowl, rings, pixels, { unit, top, right }) {
  const angle = Math.atan2(1 + bowl.centre / bowl.leverage, bowl.spread / bowl.leverage);
  let last = pixels(bowl.best);
  return rings.toReversed().flatMap((level) => {
    const at = pixels(bowl.onRing(level, angle));
    const crowded = Math.hypot(at[0] - last[0], at[1] - last[1]) < 1.7 * unit;
    if (crowded || at[0] > right - 1.8 * unit || at[1] < top + unit) return [];
    last = at;
    return [label(...at, format(level), "tick halo")];
  });
}

/** Return a function that draws the map, of the scaled bowl or the plain one. A click moves the line if `clickable`. */
export function contourMap(element, clickable = false) {
  const chart = new Chart(element);
  let ground;
  // The map shows where the bottom is, so a line that is placed on it was not fitted by hand.
  const move = (w, b, gesture) =>
    update({ ...lineAt(ground.back({ w: rounded(w, 4), b: rounded(b, 4) })), helped: true }, gesture);
  const place = chart.grip("Your line", move);
  chart.picture.addEventListener("click", (event) => {
    if (clickable && chart.plot.contains(event.target)) move(...chart.locate(event));
  });

  return (scaled) => {
    const { data, path, line, mse, diverging } = training();
    ground = data.terrains.get(scaled);
    const { bowl, into, names } = ground;
    // Step back from a diverging path, so that its zigzag stays in view for a while.
    const reach = diverging
      ? clamp(1.3 * Math.sqrt(data.bowl.excess(line)), data.reach, 50 * data.reach)
      : data.reach;
    // Widen one axis to the panel's shape, so that a round bowl looks round.
    const { width, height } = chart.area();
    const around = (centre, half, size) =>
      [-1, 1].map((side) => centre + (side * half * size) / Math.min(width, height));
    const across = { range: around(bowl.best.w, reach / bowl.leverage, width), title: names[0] };
    const up = { range: around(bowl.best.b, reach, height), title: names[1] };
    const description = `Map of the bowl, which is ${scaled ? "round" : "a long, narrow valley"}. Your line has MSE ${format(mse)}. The bottom has ${format(bowl.lowest)}.`;
    chart.draw(across, up, description, (x, y, area) => {
      const pixels = ({ w, b }) => [x(w), y(b)];
      const rings = levels(bowl, reach);
      const [rim, floor] = [colour("rim"), colour("floor")];
      const trail = thinned(path.length).map((index) => pixels(into(path[index])));
      return [
        svg("rect", { x: area.left, y: area.top, width: area.width, height: area.height, fill: rim }),
        ...rings.map((level, index) => {
          const fill = `color-mix(in srgb, ${floor} ${(100 * (index + 1)) / rings.length}%, ${rim})`;
          return svg("polygon", { points: bowl.ring(level).map(pixels).join(" "), class: "ring", fill });
        }),
        ...ringLabels(bowl, rings, pixels, area),
        polyline(trail, "trail"),
        ...trail.slice(0, 40).map((at) => dot(...at, "footstep", 0.2)),
        star(...pixels(bowl.best), 0.75 * area.unit, "bottom"),
      ];
    });
    place(into(line).w, into(line).b);
  };
}
