// The error against the step, on a scale where each line is ten times the last.

import { Chart, dot, label, polyline, segment, thinned } from "lesson/charts/chart.js";
import { format, powerOfTen, ticks } from "lesson/numbers.js";
import { training } from "lesson/model/training.js";

/** Return a function that draws the chart. */
export function errorChart(element) {
  const chart = new Chart(element);
  return () => {
    const { data, path, steps, mse, diverging } = training();
    const power = (error) => Math.log10(Math.max(error, 1e-9 * data.reach ** 2)); // a perfect fit has no logarithm
    const curve = thinned(path.length).map((step) => [step, power(data.bowl.mse(path[step]))]);
    const lowest = power(data.bowl.lowest);
    const highest = Math.max(power(data.bowl.mse(data.start)), ...curve.map(([, height]) => height));
    const top = Math.ceil(highest + 0.1);
    const range = [lowest - 0.22 * (top - lowest), top];
    const text = (tick) => (Math.abs(tick) > 4 ? powerOfTen(tick) : format(10 ** tick));
    const across = { range: [0, Math.max(10, 1.06 * steps)], title: "step", finest: 1 };
    const up = { range, title: "MSE (log scale)", ticks: ticks(range, 6, 1), text };
    chart.draw(
      across,
      up,
      `The error against the step. After ${steps} steps it is ${format(mse)}.`,
      (x, y, area) => [
        segment(area.left, y(lowest), area.right, y(lowest), "best-line"),
        label(
          area.left + 0.4 * area.unit,
          y(lowest) + 0.95 * area.unit,
          "lowest possible",
          "start good halo",
        ),
        polyline(
          curve.map(([step, height]) => [x(step), y(height)]),
          diverging ? "your-line bad" : "your-line",
        ),
        dot(x(steps), y(power(mse)), "point"),
      ],
    );
  };
}
