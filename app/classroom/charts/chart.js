// Axes and marks for the flat charts. They are drawn at their real size, so text is legible on any screen.

import { html, rem, svg } from "lesson/dom.js";
import { clamp, format, ticks } from "lesson/numbers.js";

const FAR = 1e6; // pixels: a diverging line goes further than a browser can draw

function scale([low, high], [from, to]) {
  const pixel = (value) => clamp(from + ((value - low) / (high - low)) * (to - from), -FAR, FAR);
  return Object.assign(pixel, {
    invert: (at) => low + ((at - from) / (to - from)) * (high - low),
    range: [low, high],
  });
}

export const segment = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });
export const label = (x, y, text, kind = "") => svg("text", { x, y, class: kind }, text);
export const polyline = (points, kind) => svg("polyline", { points: points.join(" "), class: kind });
export const dot = (cx, cy, kind, size = 0.3) => svg("circle", { cx, cy, r: `${size}em`, class: kind });

export function cross(x, y, arm) {
  return svg("path", {
    d: `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`,
    class: "cross",
  });
}

export function star(x, y, radius, kind, tips = 5) {
  const corners = Array.from({ length: 2 * tips }, (_, index) => {
    const [reach, angle] = [index % 2 ? 0.48 * radius : radius, (index * Math.PI) / tips];
    return [x + reach * Math.sin(angle), y - reach * Math.cos(angle)];
  });
  return svg("polygon", { points: corners.join(" "), class: kind });
}

/** A range that holds zero and all the values, with a little room to spare. */
export function padded(values, room = 0.08) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const spare = room * (high - low) || 1;
  return [low < 0 ? low - spare : 0, high + spare];
}

/** At most about `most` indices of a long path: all the early ones, where it moves, and the last. */
export function thinned(length, most = 400) {
  const stride = 2 * Math.floor(length / most) + 1; // odd, so that a zigzag keeps both its sides
  return [...Array(length).keys()].filter(
    (index) => index < most / 2 || index % stride === 0 || index === length - 1,
  );
}

export class Chart {
  constructor(element) {
    this.element = element;
    this.picture = element.appendChild(svg("svg", { role: "img" }));
  }

  /** The plotting area in pixels, leaving room for `digits` characters beside the vertical axis. */
  area(digits = 4) {
    const unit = rem();
    const [left, top] = [(1.9 + 0.5 * digits) * unit, 0.6 * unit];
    const [right, bottom] = [this.element.clientWidth - 0.9 * unit, this.element.clientHeight - 2.7 * unit];
    return { unit, left, top, right, bottom, width: right - left, height: bottom - top };
  }

  /** Draw the axes, then what `marks(x, y, area)` returns. An axis has a `range`, a `title`, and maybe `ticks` and `text`. */
  draw(across, up, description, marks) {
    const { unit, width: room, height: headroom } = this.area();
    const xTicks = across.ticks ?? ticks(across.range, Math.max(3, room / (3.6 * unit)), across.finest);
    const yTicks = up.ticks ?? ticks(up.range, Math.max(4, headroom / (2.6 * unit)));
    const yText = up.text ?? format;
    const area = this.area(Math.max(4, ...yTicks.map((tick) => yText(tick).length)));
    const { left, top, right, bottom, width, height } = area;
    const [x, y] = [scale(across.range, [left, right]), scale(up.range, [bottom, top])];
    Object.assign(this, { x, y });
    const plot = svg(
      "svg",
      { x: left, y: top, width, height, viewBox: `${left} ${top} ${width} ${height}` },
      ...marks(x, y, area),
    );
    this.plot = plot;
    this.picture.ariaLabel = description;
    this.picture.replaceChildren(
      ...xTicks.flatMap((tick) => [
        segment(x(tick), top, x(tick), bottom, "grid"),
        label(x(tick), bottom + 1.15 * unit, format(tick, 6), "tick"),
      ]),
      ...yTicks.flatMap((tick) => [
        segment(left, y(tick), right, y(tick), "grid"),
        label(left - 0.4 * unit, y(tick) + 0.3 * unit, yText(tick), "tick end"),
      ]),
      polyline(
        [
          [left, top],
          [left, bottom],
          [right, bottom],
        ],
        "axis",
      ),
      label((left + right) / 2, bottom + 2.4 * unit, across.title),
      svg("text", { transform: `translate(${0.85 * unit} ${(top + bottom) / 2}) rotate(-90)` }, up.title),
      plot,
    );
  }

  /** Where a pointer is, in the chart's own units. */
  locate({ clientX, clientY }) {
    const corner = this.element.getBoundingClientRect();
    return [
      clamp(this.x.invert(clientX - corner.left), ...this.x.range),
      clamp(this.y.invert(clientY - corner.top), ...this.y.range),
    ];
  }

  /** Add a grip that a pointer or the arrow keys `move(x, y, gesture)`. Return a function that places it. */
  grip(name, move) {
    const button = this.element.appendChild(
      html("button", { type: "button", class: "grip", "aria-label": `${name}: drag, or use the arrow keys` }),
    );
    let place;
    button.addEventListener("pointerdown", (event) => button.setPointerCapture(event.pointerId));
    button.addEventListener("pointermove", (event) => {
      if (button.hasPointerCapture(event.pointerId)) move(...this.locate(event), button);
    });
    button.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[
        event.key
      ];
      if (!direction) return;
      event.preventDefault();
      move(
        ...[this.x, this.y].map(
          ({ range }, axis) => place[axis] + (direction[axis] * (range[1] - range[0])) / 200,
        ),
        button,
      );
    });
    return (x, y) => {
      place = [clamp(x, ...this.x.range), clamp(y, ...this.y.range)];
      button.classList.toggle("outside", place[0] !== x || place[1] !== y);
      Object.assign(button.style, { left: `${this.x(place[0])}px`, top: `${this.y(place[1])}px` });
    };
  }
}
