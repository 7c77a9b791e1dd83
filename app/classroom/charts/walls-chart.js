// The speed that a run chose at each wall, and what came of it.

import { Chart, cross, dot, padded, polyline } from "lesson/charts/chart.js";
import { page } from "lesson/model/page-data.js";
import { rival } from "lesson/model/runs.js";

const { episodes, speeds } = page.robot;
const rivalByWall = [...rival.drives].sort((one, other) => one.free - other.free);

/** Return a function that draws a run, if there is one. On the wet floor, the safe policy's speeds lie behind it. */
export function wallsChart(element) {
  const chart = new Chart(element);
  return (run) => {
    const across = {
      range: padded(episodes.map(({ free }) => free)),
      title: "True distance to the wall (m)",
    };
    const up = { range: padded(speeds, 0.1), title: "m/s" };
    const description = `The speed chosen for each wall: ${run?.safe ?? 0} stopped in time, ${run?.crashes ?? 0} crashed.`;
    chart.draw(across, up, description, (x, y, { unit }) => {
      const at = ({ free, speed }) => [x(free), y(speed)];
      return [
        ...(run?.floor === "wet" ? [polyline(rivalByWall.map(at), "rival")] : []),
        ...(run?.drives ?? []).map((drive) =>
          drive.crashed ? cross(...at(drive), 0.2 * unit) : dot(...at(drive), "safe", 0.22),
        ),
      ];
    });
  };
}
