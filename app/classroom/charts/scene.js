// The robot, the floor and the wall from the side. Distances are true ones, to the front of the bumper.

import { label, segment, star } from "lesson/charts/chart.js";
import { reducedMotion, rem, svg } from "lesson/dom.js";
import { format, metres, metresPerSecond, ticks } from "lesson/numbers.js";
import { amend, state } from "lesson/model/state.js";

const LONGEST_SHOW = 4; // seconds: a longer slide is shown speeded up
const box = (x, y, width, height, kind, rx = 0) => svg("rect", { x, y, width, height, rx, class: kind });

/** What happened, in words. */
export function describe({ outcome, end, free }) {
  return {
    safe: `Stopped in time. It slid ${metres(end.position)}, with ${metres(free - end.position)} to spare.`,
    crash: `Crash! It hit the wall at ${metresPerSecond(end.speed)}.`,
    tipped: "Crash! It tipped over.",
    timeout: "It was still moving when the recording ended.",
  }[outcome];
}

/** The robot, 100 units long, with its bumper at x = 0 and the floor at y = 0. */
function robot({ wheel, speed }, crashed) {
  const wheelAt = (x) =>
    svg(
      "g",
      { transform: `translate(${x} -15) rotate(${(wheel * 180) / Math.PI})` },
      svg("circle", { r: 15, class: "tyre" }),
      svg("circle", { r: 9, class: "hub" }),
      svg("path", { d: "M-9 0H9M0-9V9", class: "spokes" }),
      svg("circle", { cx: 12, r: 1.8, class: "hub" }),
    );
  const eye = (x) =>
    crashed
      ? svg("path", { d: `M${x - 3}-65l6 6m0-6l-6 6`, class: "eye" })
      : svg("path", { d: `M${x}-64v4`, class: "eye open" });
  return [
    ...[-26, -36, -46].map((y, index) => segment(-106, y, -106 - speed * (index === 1 ? 22 : 14), y, "wind")),
    svg("path", { d: "M-42-74v-9", class: "spokes" }),
    svg("circle", { cx: -42, cy: -85, r: 3.5, class: "lamp" }),
    box(-60, -76, 46, 32, "body", 9),
    box(-49, -70, 31, 16, "tyre", 6),
    eye(-39),
    eye(-27),
    box(-100, -48, 95, 32, "body", 8),
    box(-101, -42, 6, 10, "lamp", 2),
    box(-8, -38, 8, 20, "tyre", 3),
    wheelAt(-76),
    wheelAt(-29),
  ];
}

export class Scene {
  constructor(element) {
    this.element = element;
    this.picture = element.appendChild(svg("svg", { role: "img" }));
  }

  /** Play a stop in real time, for as long as the state's motion is "braking". */
  play(stop, span) {
    this.element.closest(".card").scrollIntoView({ block: "nearest" }); // with its verdict
    const began = performance.now();
    const seconds = reducedMotion() ? 0 : Math.min(stop.end.time, LONGEST_SHOW);
    const tick = () => {
      if (state.motion !== "braking") return;
      const elapsed = (performance.now() - began) / 1000;
      if (elapsed >= seconds) return amend({ motion: null });
      this.draw(stop, span, elapsed / seconds);
      this.request = requestAnimationFrame(tick);
    };
    cancelAnimationFrame(this.request);
    tick();
  }

  /** Draw a stop at a `share` of its way, on a floor that shows `span` metres. */
  draw(stop, span, share) {
    const [unit, width, height] = [rem(), this.element.clientWidth, this.element.clientHeight];
    const ground = height - 2.2 * unit;
    const size = Math.min(0.0021 * width, ground / 135);
    const start = 135 * size;
    const x = (distance) => start + (distance / span) * (width - start - 45 * size);
    const frame = stop.at(share);
    const crashed = share === 1 && stop.crashed;
    const [wall, bumper, wallTop] = [x(stop.free), x(frame.position), 0.14 * ground];
    const bricks = Array.from({ length: 7 }, (_, row) =>
      box(wall, wallTop + (row * (ground - wallTop)) / 7, 20 * size, (ground - wallTop) / 7, "brick"),
    );
    const puddles = Array.from({ length: 9 }, (_, index) =>
      svg("ellipse", {
        cx: ((index + 0.4) * width) / 9,
        cy: ground,
        rx: width / (22 + 9 * (index % 3)),
        ry: 0.22 * unit,
        class: "puddle",
      }),
    );
    this.picture.ariaLabel = `A robot on a ${stop.floor} floor, ${metres(stop.free - frame.position)} from a wall.`;
    this.picture.replaceChildren(
      box(0, ground, width, height - ground, `ground ${stop.floor}`),
      ...(stop.floor === "wet" ? puddles : []),
      ...ticks([0, span], width / (5.5 * unit)).flatMap((tick) => [
        segment(x(tick), ground, x(tick), ground + 0.6 * unit, "axis"),
        label(x(tick), ground + 1.6 * unit, tick ? `${format(tick)} m` : "brakes here", "tick"),
      ]),
      segment(start, 0.6 * unit, start, ground, "brake-line"),
      segment(start, ground, bumper, ground, "slide"),
      ...bricks,
      ...(share === 1 && stop.outcome === "safe"
        ? [segment(bumper, ground - 28 * size, wall, ground - 28 * size, "best-line")]
        : []),
      ...(crashed ? [star(bumper, ground - 38 * size, 38 * size, "burst", 9)] : []),
      svg("g", { transform: `translate(${bumper} ${ground}) scale(${size})` }, ...robot(frame, crashed)),
      label(bumper - 6 * size, ground - 94 * size, metresPerSecond(frame.speed), "speed end halo"),
    );
  }
}
