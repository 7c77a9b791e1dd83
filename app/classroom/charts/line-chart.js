// The data, the learner's line, and each miss as a line and as a square.

import { predict } from "lesson/model/least-squares.js";
import { Chart, dot, label, padded, segment } from "lesson/charts/chart.js";
import { svg } from "lesson/dom.js";
import { format, rounded } from "lesson/numbers.js";
import { state } from "lesson/model/state.js";
import { setByHand, training } from "lesson/model/training.js";

// Each end swings the line about the other, and the middle lifts it.
const GRIPS = [
  { name: "Left end of the line", at: 0.05, pivot: 0.95 },
  { name: "Middle of the line", at: 0.5 },
  { name: "Right end of the line", at: 0.95, pivot: 0.05 },
];

/** Return a function that draws the chart. A `detailed` one can be dragged, and can show the best line. */
export function lineChart(element, detailed = false) {
  const chart = new Chart(element);
  const along = (share) => chart.x.range[0] + share * (chart.x.range[1] - chart.x.range[0]);
  const grips = (detailed ? GRIPS : []).map(({ name, at, pivot }) => {
    const place = chart.grip(name, (_, height, gesture) => {
      const { line } = training();
      const w = pivot ? (height - predict(line, along(pivot))) / (along(at) - along(pivot)) : line.w;
      setByHand({ w: rounded(w, 4), b: rounded(height - w * along(at), 4) }, gesture);
    });
    return (line) => place(along(at), predict(line, along(at)));
  });

  return (squared = false) => {
    const { data, line, mse } = training();
    const across = {
      range: padded(
        data.points.map(([x]) => x),
        0.15,
      ),
      title: data.labels[0],
    };
    const up = {
      range: padded(
        data.points.map(([, y]) => y),
        0.25,
      ),
      title: data.labels[1],
    };
    const description = `${data.points.length} points, and your line with slope ${format(line.w)} and intercept ${format(line.b)}. Its MSE is ${format(mse)}.`;
    chart.draw(across, up, description, (x, y, { unit, left, top }) => {
      const drawn = (which, kind) =>
        segment(...x.range.flatMap((end) => [x(end), y(predict(which, end))]), kind);
      const misses = data.points.map(([input, output]) => [x(input), y(output), y(predict(line, input))]);
      const squares = misses.map(([at, from, to]) => {
        const side = Math.abs(to - from);
        // On the side away from the line, so that the line does not cut through it.
        return svg("rect", {
          x: to < from === line.w > 0 ? at : at - side,
          y: Math.min(from, to),
          width: side,
          height: side,
          class: "square",
        });
      });
      const best = [
        drawn(data.bowl.best, "best-line"),
        label(
          left + unit,
          top + unit,
          `╌ best line: w ${format(data.bowl.best.w)}, b ${format(data.bowl.best.b)}`,
          "start good",
        ),
      ];
      return [
        ...(squared ? squares : []),
        ...misses.map(([at, from, to]) => segment(at, from, at, to, "miss")),
        drawn(line, "your-line"),
        ...(detailed && state.best ? best : []),
        ...misses.map(([at, from]) => dot(at, from, "point", detailed ? 0.34 : 0.26)),
      ];
    });
    for (const place of grips) place(line);
  };
}
