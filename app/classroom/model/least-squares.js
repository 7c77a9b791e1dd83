// The mathematics of fitting y = w x + b. Tests hold it to the Python functions of the lesson.

import { mean } from "lesson/numbers.js";

export const predict = ({ w, b }, x) => w * x + b;

/** The fastest of 0, 0.05 ... 3.00 m/s whose predicted stop, plus the margin, fits. Else 0. */
export function maxSafeSpeed(line, freeDistance, margin) {
  for (let step = 60; step > 0; step--) {
    if (predict(line, step / 20) + margin <= freeDistance + 1e-9) return step / 20;
  }
  return 0;
}

/** The error of every line on some points. Five numbers describe it, so a step costs the same for any data. */
export class Bowl {
  constructor(points) {
    this.points = points;
    this.centre = mean(points.map(([x]) => x));
    this.spread = Math.sqrt(mean(points.map(([x]) => (x - this.centre) ** 2)));
    const level = mean(points.map(([, y]) => y));
    const w = mean(points.map(([x, y]) => (x - this.centre) * (y - level))) / this.spread ** 2;
    this.best = { w, b: level - w * this.centre };
    this.lowest = mean(points.map(([x, y]) => (predict(this.best, x) - y) ** 2));
  }

  /** The root mean square of x: how much more a change of w moves the predictions than a change of b. */
  get leverage() {
    return Math.hypot(this.centre, this.spread);
  }

  /** The learning rate above which each step overshoots the valley by more than it gained. */
  get largestStableRate() {
    const square = this.leverage ** 2;
    return 1 / ((square + 1) / 2 + Math.hypot((square - 1) / 2, this.centre));
  }

  meanMiss(line) {
    return predict(line, this.centre) - predict(this.best, this.centre);
  }

  /** How far a line's MSE is above the lowest. */
  excess(line) {
    return ((line.w - this.best.w) * this.spread) ** 2 + this.meanMiss(line) ** 2;
  }

  mse(line) {
    return this.lowest + this.excess(line);
  }

  gradients(line) {
    const db = 2 * this.meanMiss(line);
    return { dw: 2 * (line.w - this.best.w) * this.spread ** 2 + db * this.centre, db };
  }

  step(line, rate) {
    const { dw, db } = this.gradients(line);
    return { w: line.w - rate * dw, b: line.b - rate * db };
  }

  /** The line at `angle` around the ring of lines that share this MSE. */
  onRing(mse, angle) {
    const radius = Math.sqrt(mse - this.lowest);
    const dw = (radius * Math.cos(angle)) / this.spread;
    return { w: this.best.w + dw, b: this.best.b + radius * Math.sin(angle) - this.centre * dw };
  }

  ring(mse) {
    return Array.from({ length: 181 }, (_, index) => this.onRing(mse, (index * Math.PI) / 90));
  }
}

/** The bowl that descent walks on, with conversions of a line `into` its coordinates and `back`. */
export function terrain(bowl, scaled) {
  if (!scaled) return { bowl, names: ["slope w", "intercept b"], into: (line) => line, back: (line) => line };
  const { centre, spread } = bowl;
  return {
    bowl: new Bowl(bowl.points.map(([x, y]) => [(x - centre) / spread, y])),
    names: ["scaled w", "scaled b"],
    into: ({ w, b }) => ({ w: w * spread, b: b + w * centre }),
    back: ({ w, b }) => ({ w: w / spread, b: b - (w / spread) * centre }),
  };
}
